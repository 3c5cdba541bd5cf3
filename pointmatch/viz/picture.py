"""The picture at the end of a run: input, clicks, prediction and truth."""

from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from pointmatch.datasets.features import FEATURES, unit_colours
from pointmatch.datasets.scans import ScanDataModule
from pointmatch.errors import InputError
from pointmatch.io.files import read_scan
from pointmatch.io.folders import find_scans
from pointmatch.io.scan import Scan
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.viz.figures import class_colours, save_with_legend
from pointmatch.viz.render import Camera

PICTURE = "result.png"


class ResultPicture(Callback):
    """Saves result.png in the run's folder: a clicked scan, and any one validation scan."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if not isinstance(trainer.datamodule, ScanDataModule):  # type: ignore[attr-defined]
            raise InputError("ResultPicture draws only the scans of a ScanDataModule.")

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        assert isinstance(pl_module, SegmentationModule)
        if trainer.is_global_zero:
            save_picture(Path(trainer.default_root_dir, PICTURE), pl_module, data)


def save_picture(path: Path, model: SegmentationModule, data: ScanDataModule) -> None:
    from matplotlib import colormaps  # slow to import
    from matplotlib.figure import Figure

    training, spec = data.training_set, data.spec
    number = int(np.argmax([len(weak.rows) for weak in training.labels]))
    scene, weak = training.scenes[number], training.labels[number]
    scans = {"clicked scan": read_scan(training.paths[number])}
    if data.val is not None:
        scans["unseen scan"] = read_scan(next(iter(find_scans(data.val).values())))
    palette = class_colours(spec.classes)

    figure = Figure(figsize=(14, 3.3 * len(scans) + 0.5), layout="constrained")
    for axes, (title, scan) in zip(
        figure.subplots(len(scans), 4, squeeze=False), scans.items(), strict=True
    ):
        camera, unlabelled = Camera(scan.xyz), np.full(len(scan), -1)
        labelled = scan.label_field(data.label_field)
        truth = scan.labels(spec.classes, data.label_field) if labelled else unlabelled
        clicked = title == "clicked scan"
        panels = {
            title: _input_colours(scan, colormaps["viridis"]),
            f"{len(weak.rows):,} clicks" if clicked else "no clicks": palette[unlabelled],
            "prediction": palette[spec.classes.to_labels(model.segment(scan))],
            "truth" if labelled else "no truth": palette[truth],
        }
        for axis, (name, colours) in zip(axes, panels.items(), strict=True):
            axis.imshow(camera.render(colours))
            axis.set_title(name)
            axis.set_axis_off()
        if clicked:
            some = slice(None, None, len(weak.rows) // 1000 + 1)
            stands_for = np.empty(len(scene.points), np.int64)
            stands_for[scene.rows] = scene.indices
            x, y, _ = camera.project(scan.xyz[stands_for[weak.rows[some]]]).T
            axes[1].scatter(x, y, s=70, color=palette[weak.labels[some]], edgecolors="black")

    save_with_legend(path, figure, spec.classes)


def _input_colours(scan: Scan, by_height: Any) -> np.ndarray:
    if FEATURES["colour"].is_in(scan) and np.ptp(colours := unit_colours(scan), axis=0).any():
        return colours
    z = scan.xyz[:, 2]
    return by_height(np.interp(z, np.nanquantile(z, [0.01, 0.99]), [0, 1]))[:, :3]
