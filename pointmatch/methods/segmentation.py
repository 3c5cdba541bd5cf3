"""What every method shares: its schedule, validation and prediction."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning.callbacks import Timer
from torch import Tensor, nn

from backbones.engines import EngineError, choose_engine
from pointmatch.datasets.parts import Preparation
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.truth import Evaluation
from pointmatch.errors import InputError
from pointmatch.inference.classifying import Prediction, labels_of, point_probabilities
from pointmatch.io.files import as_scan
from pointmatch.io.units import UnitName, metres_in
from pointmatch.methods.devices import taking_turns
from pointmatch.methods.guard import FiniteGuard
from pointmatch.methods.schedules import rate_factor
from pointmatch.methods.stored import StoredModule
from pointmatch.methods.validation import Validation
from pointmatch.ranks import Ranks


class SegmentationModule(StoredModule):
    """A method supplies `build`, `training_step`, `probabilities` and its optimiser's settings."""

    needs_graph: ClassVar[bool] = False

    def probabilities(self, scene: Scene, fast: bool = False) -> Tensor:
        """(M, C) on the CPU, for the thinned points of a whole scene."""
        raise NotImplementedError

    def needs_superpoints(self, fast: bool) -> bool:
        """Whether `probabilities` does."""
        return True

    @property
    def margin(self) -> int:
        """The voxels around a point that its answer depends on, but for a rare few."""
        return 64

    def preparation(self, fast: bool = False, unit: UnitName | None = None) -> Preparation:
        spec = self.known_spec
        own = self.margin, self.needs_superpoints(fast)
        return Preparation(spec, *own, metres_in(unit), spec.classes.noise)

    def segment(self, scan: Any, fast: bool = False, unit: UnitName | None = None) -> np.ndarray:
        """The (N,) class code of each point, in the file's order.

        `scan` may also be a path, or what `make_scan` takes. `fast` is one view and no vote.
        `unit` is the scan's, if its file states none.
        """
        with self.evaluating():  # here, as the threads would end it for each other
            answer = taking_turns([self], fast)
            return Prediction.of(as_scan(scan), self.preparation(fast, unit), answer).codes()

    def predict_proba(
        self, scan: Any, fast: bool = False, unit: UnitName | None = None
    ) -> np.ndarray:
        """As `segment`, but (N, C) probabilities of `classes.names`. Zeros where it passes over."""
        with self.evaluating():
            answer = taking_turns([self], fast)
            return point_probabilities(as_scan(scan), self.preparation(fast, unit), answer)

    def setup(self, stage: str) -> None:
        trainer = self.trainer
        if trainer.precision in ("16-true", "bf16-true"):
            raise InputError(
                f"Precision {trainer.precision} would round the coordinates and the weights."
                " Use bf16-mixed."
            )
        if stage == "fit":
            data, new = getattr(trainer, "datamodule", None), self.spec is None
            if data is None:
                raise InputError("A model is fitted with a data module, such as ScanDataModule.")
            self._adopt(data.spec)
            if new and self.start:
                self.start.load_into(self)
            if trainer.world_size > 1 and trainer.strategy.root_device.type == "cuda":
                nn.SyncBatchNorm.convert_sync_batchnorm(self)

    def on_train_start(self) -> None:
        self._guard = FiniteGuard(self)
        if self.trainer.world_size > 1:
            self._require_one_engine()
        training = getattr(self.trainer.datamodule, "training_set", None)  # type: ignore[attr-defined]
        if training is not None:
            self.log_figures("labels", training.tally.figures())

    def log_figures(self, group: str, figures: dict[str, float]) -> None:
        """At once, whatever the trainer's interval."""
        for logger in self.loggers:
            named = {f"{group}/{name}": value for name, value in figures.items()}
            logger.log_metrics(named, self.global_step)

    def configure_optimizers(self) -> Any:
        own, scheduler = self.parts.get("optimizer"), self.parts.get("scheduler")
        optimizer = own(self.parameters()) if own else self.usual_optimizer()
        if scheduler is None:
            return optimizer
        each_step = {"scheduler": scheduler(optimizer), "interval": "step", "monitor": "train/loss"}
        return {"optimizer": optimizer, "lr_scheduler": each_step}

    def usual_optimizer(self) -> torch.optim.Optimizer:
        settings = self.hparams
        # Lightning cannot clip gradients for the fused one under mixed precision.
        fused = not self.trainer.gradient_clip_val
        return torch.optim.AdamW(
            self.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=fused
        )

    def on_fit_start(self) -> None:
        """Before a resumed run brings back rates that have fallen."""
        if not self.training:  # as `load_model` leaves it, with its norms frozen
            self.train()
        self._rates = [group["lr"] for group in self.trainer.optimizers[0].param_groups]

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        super().backward(self._guard.mark(loss), *args, **kwargs)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self._guard.review(getattr(self.trainer.precision_plugin, "scaler", None) is not None)
        if not self.trainer.lr_scheduler_configs:
            for group, rate in zip(optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * rate_factor(self.hparams.lr_schedule, self.progress)

    def rank_weights(self, *counts: Tensor | int) -> Tensor:
        """Factors that turn this rank's means over so many points into its part of the batch's.

        DDP averages the ranks, however many points or labels each has.
        """
        own = torch.stack([torch.as_tensor(count, device=self.device) for count in counts]).float()
        return own / self.trainer.strategy.reduce(own.clone(), reduce_op="mean").clamp(min=1e-9)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        self.scores = None
        steps = self.trainer.estimated_stepping_batches
        progress = self.global_step / steps if 0 < steps < math.inf else 0.0
        for timer in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(timer, Timer) and (left := timer.time_remaining()) is not None:
                spent = timer.time_elapsed()
                progress = max(progress, self.trainer.strategy.broadcast(spent / (spent + left)))
        self.progress = min(progress, 1.0)

    def on_validation_epoch_start(self) -> None:
        self._validation = Validation(self.known_spec, self.trainer)

    def validation_step(self, batch: Evaluation, batch_idx: int) -> None:
        if batch.counts:
            labels = labels_of(self.probabilities(batch.scene).numpy())
            self._validation.add(batch, labels[batch.scene.rows])

    def on_validation_epoch_end(self) -> None:
        scores = self._validation.scores()
        if self.trainer.sanity_checking or scores is None:
            return
        self.scores, self.scored = scores, "test" if self.trainer.testing else "val"
        figures = scores.overall() | {"superpoint_purity": scores.purity or 0.0}
        for name, value in (figures | {f"iou/{k}": iou for k, iou in scores.iou.items()}).items():
            # Every rank holds the same totals. Saying so spares Lightning's advice to synchronise.
            self.log(
                f"{self.scored}/{name}", value, name == "miou", sync_dist=True, reduce_fx="max"
            )

    on_test_epoch_start, on_test_epoch_end = on_validation_epoch_start, on_validation_epoch_end
    test_step = validation_step

    @property
    def ranks(self) -> Ranks:
        return Ranks.of(self.trainer)

    def _require_one_engine(self) -> None:
        """Engines share a norm's statistics in different ways, and would wait for each other."""
        with self.trainer.precision_plugin.train_step_context(), self.engine_errors():
            own = type(choose_engine(self.hparams.engine, next(self.parameters()))).__name__
        found = self.ranks.gather(own)
        if len(set(found)) > 1:
            raise InputError(
                f"The ranks have different engines: {', '.join(found)}. Mend the machine that"
                " warned of its engine, or train with --model.engine reference."
            )

    @contextmanager
    def engine_errors(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            raise InputError(f"{error} Use engine auto.") from error

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        modes = [(module, module.training) for module in self.modules()]
        try:
            # Full precision: with the statistics of a norm frozen, fp16 can overflow.
            with torch.inference_mode(), torch.autocast(self.device.type, enabled=False):
                self.eval()
                yield
        finally:
            for module, mode in modes:
                module.training = mode
