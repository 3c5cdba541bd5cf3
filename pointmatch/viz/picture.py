"""The picture at the end of a run: input, clicks, prediction and truth."""

from pathlib import Path

from pytorch_lightning import Callback, LightningModule, Trainer

from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.viz.excerpts import excerpts

PICTURE = "result.png"
_PANELS = ("colour", "clicks", "class", "truth")
_TITLES = {"training": "clicked scan", "validation": "unseen scan"}


class ResultPicture(Callback):
    """Saves result.png in the run's folder: a clicked scan, and any one validation scan."""

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, SegmentationModule)
        if not trainer.is_global_zero:
            return
        from pointmatch.viz.figures import Sheet, draw_layers

        shown = excerpts(pl_module, trainer.datamodule)  # type: ignore[attr-defined]
        sheet = Sheet(len(shown), len(_PANELS), side=3.5)
        for axes, (role, layers) in zip(sheet.panels, shown.items(), strict=True):
            draw_layers(axes, layers, _PANELS[: 3 if layers.truth is None else 4], 560)
            axes[0].set_title(_TITLES[role])
        sheet.add_classes(pl_module.known_spec.classes)
        sheet.save(Path(trainer.default_root_dir, PICTURE))
