"""A run on one page, which opens offline. It uses no Matplotlib, which would take seconds."""

import base64
import io
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import yaml
from pytorch_lightning.loggers import CSVLogger

from pointmatch.datasets.module import SceneDataModule
from pointmatch.inference.scores import Scores, confusion_matrix
from pointmatch.io.atomic import atomic_write
from pointmatch.io.files import PathLike
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.viz import report_tables as tables
from pointmatch.viz.colours import class_colours, css, ramp
from pointmatch.viz.curves import charts, read_curves
from pointmatch.viz.excerpts import excerpts
from pointmatch.viz.layers import Layers, Painting
from pointmatch.viz.markup import page, swatch, tag
from pointmatch.viz.render import Camera
from pointmatch.viz.summary import describe_data

_SPLITS = {"val": "validation", "test": "test"}


def write_report(
    path: PathLike,
    model: SegmentationModule,
    data: SceneDataModule,
    settings: str | None = None,
    logs: PathLike | None = None,
) -> None:
    """Write one HTML file with a trained model's scores, pictures, clicks, curves and settings.

    Args:
        path: The file, such as report.html.
        model: The trained model.
        data: The data module that it was trained on.
        settings: The text of the run's config.yaml. By default, the model's arguments.
        logs: The folder that holds version_N/metrics.csv. By default, the trainer's CSV log.
    """
    path, shown = Path(path).expanduser(), excerpts(model, data)
    loggers = data.trainer.loggers if data.trainer else []
    logs = logs or next((each.log_dir for each in loggers if isinstance(each, CSVLogger)), None)
    curves = charts(read_curves(Path(logs).expanduser()) if logs else {}, model.known_spec.classes)
    if settings is None:
        plain = bool | int | float | str | list | None
        own = {k: v if isinstance(v, plain) else repr(v) for k, v in model.hparams.items()}
        own |= model.part_names()
        settings = yaml.dump(own, sort_keys=False, default_flow_style=None, allow_unicode=True)
    title = f"{path.absolute().parent.name}: {type(model).__name__.removesuffix('Module')}"
    clicks, facts = tables.clicks_table(data.training_set), tables.facts_table(describe_data(data))
    content = page(
        title,
        tag("h1", title),
        _section("Scores", *_scores(model, shown)),
        _section("Pictures", *(e for role, each in shown.items() for e in _pictures(role, each))),
        _section("Clicks and data", tag("div", clicks, facts, class_="row")),
        _section(
            "Curves",
            tag("p", "By training step." if curves else "No step was logged to a CSV file."),
            tag("div", *curves, class_="grid"),
        ),
        _section("Settings", tag("pre", settings)),
    )
    with atomic_write(path) as stream:
        stream.write(content)


def _section(title: str, *children: Element) -> Element:
    return tag("section", tag("h2", title), *children, id=title.split()[0].lower())


def _scores(model: SegmentationModule, shown: dict[str, Layers]) -> list[Element]:
    classes, scores, source = (
        model.known_spec.classes,
        model.scores,
        f"On the {_SPLITS[model.scored]} scans.",
    )
    for role, each in reversed(shown.items()):
        if scores is None and each.truth is not None and each.labels is not None:
            confusion = confusion_matrix(each.truth, each.labels, len(classes))
            scores = Scores(classes.names, confusion) if confusion.any() else None
            source = (
                f"Only on the thinned points of the {role} scan {each.name}, against the labels"
                " inside it. The command pl validate scores whole scans."
            )
    if scores is None:
        return [tag("p", "There are no true labels. Name scans that have them with --data.val.")]
    figures = {"mIoU": scores.miou, "accuracy": scores.accuracy}
    figures["mean class accuracy"] = scores.class_accuracy
    heads = (tag("p", tag("b", f"{value:.1f}"), name) for name, value in figures.items())
    iou = tag("div", tag("h3", "IoU per class"), tables.iou_table(scores, classes))
    title = tag("h3", "Confusion matrix, in percent of each true class")
    matrix = tag("div", title, tables.confusion_table(scores, classes))
    return [
        tag("p", source),
        tag("div", *heads, class_="row figures"),
        tag("div", iou, matrix, class_="row"),
    ]


def _pictures(role: str, layers: Layers) -> list[Element]:
    camera, palette = Camera(layers.points, 480), class_colours(layers.classes)
    wanted = ["colour", "class", "confidence", "truth", "error"]
    wanted.insert(1, "clicks" if len(layers.clicks) else "superpoint")
    figures = []
    for by in (each for each in wanted if each in layers.colourings):
        painting = layers.paint(by)
        pixels = camera.render(painting.colours)
        image = tag("img", src=_jpeg(pixels), alt=f"{painting.title} of {layers.name}")
        stack = tag("div", image, class_="stack")
        if by == "clicks":
            places, colours = layers.marks()
            marks = (
                tag("circle", cx=f"{x:.0f}", cy=f"{y:.0f}", r=7, fill=css(colour))
                for (x, y), colour in zip(camera.pixels(places), colours, strict=True)
            )
            box = f"0 0 {pixels.shape[1]} {pixels.shape[0]}"
            stack.append(tag("svg", *marks, viewBox=box, stroke="#000"))
        figures.append(tag("figure", _caption(painting), stack))
    return [
        tag("h3", f"The {role} scan ", tag("bdi", layers.name)),
        tag("p", *map(swatch, layers.classes.names, palette), class_="key"),
        tag("div", *figures, class_="grid pictures"),
    ]


def _caption(painting: Painting) -> Element:
    key = tag("small", *(swatch(*each) for each in (painting.key or {}).items()), class_="key")
    if painting.scale:
        stops = ",".join(map(css, ramp(np.linspace(0, 1, 5))))
        bar = tag("i", style=f"width:90px;margin:0 6px;background:linear-gradient(90deg,{stops})")
        key = tag("small", painting.scale[0], bar, painting.scale[1])
    return tag("figcaption", tag("b", painting.title.capitalize()), key)


def _jpeg(pixels: np.ndarray) -> str:  # (H, W, 3) from 0 to 1
    from PIL import Image

    image = Image.fromarray((pixels * 255).astype(np.uint8))
    image.save(stream := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()
