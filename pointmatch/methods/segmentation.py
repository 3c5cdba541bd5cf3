"""What every method shares: its input, its schedule, validation, prediction and checkpoints."""

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.callbacks import Timer
from torch import Tensor, nn

from backbones.engines import EngineError, choose_engine
from pointmatch.datasets.parts import Preparation
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.truth import Evaluation
from pointmatch.errors import InputError
from pointmatch.inference.classifying import Prediction, labels_of, point_probabilities
from pointmatch.inference.scores import Scores, confusion_matrix, right_voxels
from pointmatch.io.classes import Classes
from pointmatch.io.files import PathLike, as_scan
from pointmatch.io.units import UnitName, metres_in
from pointmatch.methods.checkpoints import FORMAT, KEY, implied_settings, own_entry
from pointmatch.methods.devices import taking_turns
from pointmatch.methods.guard import FiniteGuard
from pointmatch.methods.own_parts import name_of, require_named
from pointmatch.methods.schedules import rate_factor
from pointmatch.methods.start import Start
from pointmatch.ranks import Ranks
from pointmatch.superpoints.purity import pure_points


class SegmentationModule(LightningModule):
    """A method supplies `build`, `training_step`, `probabilities` and its optimiser's settings."""

    method: ClassVar[str]  # its name in checkpoints
    needs_graph: ClassVar[bool] = False
    shaping: ClassVar[tuple[str, ...]] = ()  # the settings that decide its layers
    hparams: Any

    def __init__(self) -> None:
        super().__init__()
        self.spec: InputSpec | None = None  # from the data module, or from a checkpoint
        self.progress = 0.0  # of the run, from 0 to 1; every schedule reads it
        self.scores: Scores | None = None  # of the present weights, once they are validated
        self.parts: dict[str, Any] = {}  # the user's own, by their argument
        self.start: Start | None = None
        self._returning = False

    def build(self, spec: InputSpec) -> None:
        """Make the layers, whose sizes depend on the data."""
        raise NotImplementedError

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

    @property
    def known_spec(self) -> InputSpec:
        if self.spec is None:
            raise InputError("The model is untrained. Fit it, or load one with load_model.")
        return self.spec

    @property
    def classes(self) -> Classes:
        return self.known_spec.classes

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
        classes = len(self.known_spec.classes)
        self._confusion = np.zeros((classes, classes + 1), np.int64)
        self._counts = np.zeros(3, np.int64)  # pure points, right voxels, and scored voxels

    def validation_step(self, batch: Evaluation, batch_idx: int) -> None:
        if not batch.counts:
            return
        scene, classes = batch.scene, len(self._confusion)
        predicted = labels_of(self.probabilities(scene).numpy())[scene.rows]
        self._confusion += confusion_matrix(batch.truth, predicted, classes)
        self._counts[0] += pure_points(scene.superpoints[scene.rows], batch.truth, classes)
        if width := getattr(self.trainer.datamodule, "scored_voxel", None):  # type: ignore[attr-defined]
            cells = np.floor(scene.points * (self.known_spec.voxel_size / width)).astype(np.int64)
            self._counts[1:] += right_voxels(cells[scene.rows], batch.truth, predicted)

    def on_validation_epoch_end(self) -> None:
        counts = torch.tensor(np.append(self._confusion, self._counts), device=self.device)
        *flat, pure, right, voxels = self.trainer.strategy.reduce(counts, reduce_op="sum").tolist()
        if self.trainer.sanity_checking or not any(flat):
            return
        purity = 100 * pure / sum(flat)
        scores = self.scores = Scores(
            self.known_spec.classes.names,
            np.reshape(flat, self._confusion.shape),
            purity,
            getattr(self.trainer.datamodule, "scores_every_class", False),  # type: ignore[attr-defined]
            100 * right / voxels if voxels else None,
        )
        split = "test" if self.trainer.testing else "val"
        figures = scores.overall() | {"superpoint_purity": purity}
        for name, value in (figures | {f"iou/{k}": iou for k, iou in scores.iou.items()}).items():
            # Every rank holds the same totals. Saying so spares Lightning's advice to synchronise.
            self.log(f"{split}/{name}", value, name == "miou", sync_dist=True, reduce_fx="max")

    on_test_epoch_start, on_test_epoch_end = on_validation_epoch_start, on_validation_epoch_end
    test_step = validation_step

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = self._entry()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        entry = own_entry(checkpoint)
        self.require_parts(entry, self._trainer is not None and self.trainer.state.fn == "fit")
        if self.spec is None:  # `load_from_checkpoint` reads the file itself
            self.hparams.update(implied_settings(checkpoint))
        self._adopt(InputSpec.from_dict(entry["spec"]))
        self.progress, self.scores = entry["progress"], None
        weights = checkpoint["state_dict"]
        for key in [key for key in weights if key.startswith("extra_loss.")]:
            if "extra_loss" not in self.parts:
                del weights[key]

    def require_parts(self, entry: dict[str, Any], training: bool) -> None:
        """Those of the user's that a checkpoint was made with."""
        require_named(entry.get("parts", {}), self._part_names(), training)

    def teardown(self, stage: str) -> None:
        self._returning = getattr(self.trainer.strategy, "_start_method", "popen") != "popen"

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """It is all that a notebook gets back from its ranks, and its own model has no layers."""
        state = super().state_dict(*args, **kwargs)
        if self._returning:
            state[KEY] = self._entry() | {"scores": self.scores and self.scores.to_json()}
        return state

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        if entry := state_dict.get(KEY):
            self._adopt(InputSpec.from_dict(entry["spec"]))
            self.progress = entry["progress"]
            self.scores = entry["scores"] and Scores.from_json(entry["scores"])
            del state_dict[KEY]
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _entry(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "method": self.method,
            "spec": self.known_spec.to_dict(),
            "progress": self.progress,
            "parts": self._part_names(),
        }

    def _part_names(self) -> dict[str, str]:
        names = {kind: name_of(part) for kind, part in self.parts.items()}
        if "backbone" in names:  # what made it may have no name
            names["backbone"] = name_of(self._modules.get("backbone"))
        methods = (getattr(type(self), name) for name in ("build", "forward", "probabilities"))
        if any(not each.__module__.startswith("pointmatch.") for each in methods):
            names["model"] = name_of(self)  # a subclass that predicts in its own way
        return names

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

    def _adopt(self, spec: InputSpec) -> None:
        if self.spec is None:
            self.spec = spec
            self.build(spec)
            self.to(self.device, self.dtype)
        elif spec != self.spec:
            raise InputError(
                f"The checkpoint was trained on {spec.to_dict()}, but the data now gives"
                f" {self.spec.to_dict()}."
            )

    def keep_settings(self, init_from: PathLike | None, **parts: Any) -> None:
        """For the end of a method's `__init__`. Only plain values go into checkpoints."""
        self.parts = {
            kind: part for kind, part in parts.items() if not isinstance(part, str | None)
        }
        for kind, part in self.parts.items():
            if not callable(part):
                raise InputError(f"{kind} must be a class, a function or a module, not {part!r}.")
        left_out = [kind for kind, part in parts.items() if not isinstance(part, str)]
        frame = inspect.currentframe()
        self.save_hyperparameters(ignore=[*left_out, "init_from"], frame=frame and frame.f_back)
        # NumPy's numbers, as a sweep gives them, would not load with `weights_only=True`.
        self.hparams.update({k: np.asarray(value).tolist() for k, value in self.hparams.items()})
        if init_from is not None:
            self.start = Start(init_from, self)
            self.hparams.update(self.start.shape)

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
