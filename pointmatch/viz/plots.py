"""Pictures in one call, for notebooks. Each is a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pointmatch.datasets.given import Clicks
from pointmatch.errors import InputError
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.files import PathLike
from pointmatch.io.units import UnitName
from pointmatch.viz.colours import class_colours
from pointmatch.viz.figures import Sheet, draw, draw_layers
from pointmatch.viz.layers import Layers, Painting, printable
from pointmatch.viz.render import Camera
from pointmatch.viz.viewing import scan_layers

if TYPE_CHECKING:
    from pointmatch.datasets.module import SceneDataModule
    from pointmatch.methods.segmentation import SegmentationModule

_USUAL = ("colour", "class", "confidence", "error")


def plot_scan(
    scan: Any,
    prediction: Any = None,
    *,
    model: "SegmentationModule | None" = None,
    color: str | Sequence[str] = (),
    clicks: PathLike | Clicks | None = None,
    truth: Any = None,
    classes: Classes | Mapping[str, Sequence[int] | int | None] | str | None = None,
    label_field: str | None = None,
    unit: UnitName | None = None,
) -> Sheet:
    """Draw a scan, with one panel for each way to colour it.

    Args:
        scan: A scan, its file, or what `make_scan` takes.
        prediction: A model, or the (N,) codes that `segment` gave. Without one, the classes and
            the confidence are those inside the scan.
        model: It names the classes, and predicts unless codes are given.
        color: Any of colour, height, clicks, class, confidence, truth, error and superpoint.
            By default colour, class, confidence and error, as far as they are known.
        clicks: The scan's click file, the folder that holds it, or rows of (class, x, y, z).
        truth: The same scan with true labels, its file or folder, or (N,) codes. Beside a
            prediction, by default the labels inside the scan.
        classes: Names for the codes where there is no model, as for `ScanDataModule`.
        label_field: Where the true labels are kept.
        unit: The scan's, if its file states none.
    """
    if hasattr(prediction, "known_spec"):
        model, prediction = prediction, None
    if classes is not None and not isinstance(classes, Classes):
        classes = Classes.parse(classes)
    wanted = [color] if isinstance(color, str) else list(color)
    wanted = ["colour" if each == "color" else each for each in wanted]
    rest = clicks, truth, classes, label_field, unit
    return plot_layers(scan_layers(scan, wanted, model, prediction, *rest), wanted)


def plot_layers(layers: Layers, wanted: Sequence[str]) -> Sheet:
    wanted = wanted or [each for each in _USUAL if each in layers.colourings]
    rows = -(-len(wanted) // 3)
    columns = -(-len(wanted) // rows)
    side = {1: 8.0, 2: 5.5}.get(columns, 4.2)
    sheet = Sheet(rows, columns, side)
    draw_layers(list(sheet.panels.flat), layers, wanted, int(100 * side))
    sheet.suptitle(printable(layers.name), parse_math=False, fontweight="bold")
    if len(layers.clicks) or {"class", "truth"} & set(wanted):
        sheet.add_classes(layers.classes)
    return sheet


def plot_views(model: "SegmentationModule", data: "SceneDataModule", index: int = 0) -> Sheet:
    """Draw both views of a training crop, with its clicks and both kinds of pseudo-label.

    Args:
        model: A trained `PointMatchModule`.
        data: The data module that it was trained on.
        index: Which crop.
    """
    from pointmatch.methods.probe import probe

    if (seen := probe(model, data, index)) is None:
        raise InputError(f"{type(model).__name__} has no two views. PointMatchModule has.")
    classes = model.known_spec.classes
    kinds = {
        "spread clicks": seen.labels,
        "point pseudo-labels": seen.point_labels,
        "superpoint pseudo-labels": seen.superpoint_labels,
    }
    if seen.truth is not None and len(np.unique(seen.truth)) > 1:
        kinds["truth"] = seen.truth
    sheet, palette = Sheet(2, len(kinds)), class_colours(classes)
    for axes, view, points in zip(sheet.panels, "AB", (seen.view_a, seen.view_b), strict=True):
        camera = Camera(points, 400)
        for axis, (kind, labels) in zip(axes, kinds.items(), strict=True):
            title = f"view {view}: {kind}\non {np.mean(labels != UNLABELLED):.0%} of the points"
            draw(axis, camera, Painting(title, palette[labels]))
    sheet.add_classes(classes)
    return sheet
