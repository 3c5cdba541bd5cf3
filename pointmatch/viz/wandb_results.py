"""What Weights & Biases gets beside the numbers that the model logs itself."""

import math
from collections.abc import Iterable

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_warn

from pointmatch.datasets.module import SceneDataModule, Scored
from pointmatch.errors import require_within
from pointmatch.io.classes import UNLABELLED
from pointmatch.methods.probe import probe
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.viz.wandb_media import clouds, confusion_chart


class WandbResults(Callback):
    """Gives the trainer's `WandbLogger` the pseudo-labels' accuracy, confusions and 3D clouds.

    Args:
        points: The most in a cloud. With 0, no point of any scan is logged.
        crops: The training crops whose pseudo-labels are judged after each epoch.
    """

    def __init__(self, points: int = 50_000, crops: int = 4) -> None:
        require_within(0, 300_000, points=points)  # W&B shows no more
        require_within(0, math.inf, crops=crops)
        self.points, self.crops = points, crops
        self._drawn: tuple[int, str] | None = None  # the step and split, at the end of a fit

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if wandb_logger(trainer.loggers) is None:
            rank_zero_warn("WandbResults logs nothing, as the trainer has no WandbLogger.")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, SegmentationModule)
        if logger := _leading_logger(trainer):
            logger.log_hyperparams({"input": pl_module.known_spec.to_dict()})

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, SegmentationModule)
        data = _data_of(trainer)
        if _leading_logger(trainer) and data and (found := self._pseudo_labels(pl_module, data)):
            pl_module.log_figures("pseudo_labels", found)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log_clouds(trainer, pl_module, "val")
        self._drawn = trainer.global_step, "val"

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, SegmentationModule)
        logger, scores = _leading_logger(trainer), pl_module.scores
        if logger and scores and not trainer.sanity_checking:
            split: Scored = "test" if trainer.testing else "val"
            logger.log_metrics({f"{split}/confusion": confusion_chart(scores)}, trainer.global_step)
            if trainer.state.fn != "fit" and self._drawn != (trainer.global_step, split):
                self._log_clouds(trainer, pl_module, split)

    on_test_end = on_validation_end

    def _log_clouds(self, trainer: Trainer, model: LightningModule, split: Scored) -> None:
        """Only for final weights, as they cost a prediction and megabytes."""
        assert isinstance(model, SegmentationModule)
        logger, data = _leading_logger(trainer), _data_of(trainer)
        if logger and data and self.points:
            logger.log_metrics(clouds(model, data, split, self.points), trainer.global_step)

    def _pseudo_labels(self, model: SegmentationModule, data: SceneDataModule) -> dict[str, float]:
        """In percent of the points with a dense label, on the same crops each time."""
        if not data.training_set.tally.known:
            return {}
        probes = (probe(model, data, index) for index in range(self.crops))
        columns = [
            np.stack([each.truth, each.point_labels, each.superpoint_labels])
            for each in probes
            if each is not None and each.truth is not None
        ]
        if not columns:
            return {}
        truth, *kinds = np.hstack(columns)
        figures, known = {}, truth != UNLABELLED
        for kind, labels in zip(("point", "superpoint"), kinds, strict=True):
            passed = known & (labels != UNLABELLED)
            figures[f"{kind}_share"] = float(100 * passed.sum() / max(known.sum(), 1))
            if passed.any():
                figures[f"{kind}_accuracy"] = float(100 * np.mean(labels[passed] == truth[passed]))
        return figures


def wandb_logger(loggers: Iterable[Logger]) -> WandbLogger | None:
    return next((each for each in loggers if isinstance(each, WandbLogger)), None)


def _leading_logger(trainer: Trainer) -> WandbLogger | None:
    return wandb_logger(trainer.loggers) if trainer.is_global_zero else None


def _data_of(trainer: Trainer) -> SceneDataModule | None:
    data = trainer.datamodule  # type: ignore[attr-defined]
    return data if isinstance(data, SceneDataModule) else None
