"""A run and its folder: starting, resuming and finishing it."""

import io
import secrets
import signal
import sys
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from pointmatch.cli.lightning import Command
from pointmatch.cli.settings import CONFIG, LAST, LOGS, MODEL, REPORT, SCORES, require_same_settings
from pointmatch.cli.tracking import Tracking
from pointmatch.cli.trials import trial_id
from pointmatch.datasets.module import Scored
from pointmatch.errors import InputError, message_of
from pointmatch.io.atomic import atomic_write, remove_partials
from pointmatch.methods.checkpoints import read_checkpoint
from pointmatch.viz.report import write_report
from pointmatch.viz.run_progress import RunProgress
from pointmatch.viz.summary import describe_data
from pointmatch.viz.tables import print_clicks, print_scores


def fit(command: Command, run: Path, group: str | None = None) -> None:
    """Under DDP every rank runs this. Only rank 0 writes and speaks."""
    model, data = command.model, command.datamodule
    resume = _checkpoint_to_resume(command, run)
    tracking = Tracking(command, run, resume, group)
    trainer = build_trainer(command, default_root_dir=run, logger=tracking.loggers or False)
    trainer.callbacks.append(_SaveEachEpoch(run / LAST))  # type: ignore[attr-defined]

    data.setup("fit")  # bad input stops the command here, before it leaves a folder behind
    if trainer.is_global_zero:
        print_clicks(data.training_set)
        print(describe_data(data))
        remove_partials(run / name for name in (MODEL, LAST, CONFIG, SCORES, REPORT))
        print(f"Resuming from {resume}" if resume else f"The run's folder is {run}", flush=True)
        with atomic_write(run / CONFIG) as stream:
            stream.write(command.settings.encode())

    with tracking.following(trainer):
        try:
            trainer.fit(model, data, ckpt_path=resume, weights_only=True)
        except SIGTERMException:  # it would exit with 0, as if the run were finished
            print(f"Stopped. Resume with --trainer.default_root_dir {run}", file=sys.stderr)
            raise SystemExit(128 + signal.SIGTERM) from None
        trainer.save_checkpoint(run / MODEL, weights_only=True)
        if model.scores is None and data.evaluations("val", data.spec):
            trainer.validate(model, data, verbose=False)
    if trainer.is_global_zero:
        if model.scores is not None:
            model.scores.save(run / SCORES)
            print_scores(model.scores)
        _report(command, run)
        (run / LAST).unlink(missing_ok=True)
        print("Saved", ", ".join(str(path) for path in sorted(run.iterdir())))


def _checkpoint_to_resume(command: Command, run: Path) -> str | None:
    named = command.config.ckpt_path
    if (run / MODEL).exists() and (named or not (run / LAST).exists()):  # that goes last
        raise InputError(f"{run} holds a finished run, {run / MODEL}. Name another folder.")
    if named is not None and "optimizer_states" not in read_checkpoint(named):
        raise InputError(f"{named} holds only weights. A run resumes from its {LAST}.")
    if named is None and (run / LAST).exists():
        require_same_settings(run, command)
        return str(run / LAST)
    return named


def _report(command: Command, run: Path) -> None:
    try:
        write_report(run / REPORT, command.model, command.datamodule, command.settings, run / LOGS)
    except (InputError, OSError, MemoryError) as error:
        print(f"The model is saved, but has no report. {message_of(error)}", file=sys.stderr)


def evaluate(command: Command, split: Scored, run: Path | None = None) -> None:
    if command.config.ckpt_path is None:
        raise InputError("Name the model with --ckpt_path, such as RUN/model.ckpt.")
    tracking = Tracking(command, None)
    trainer = build_trainer(command, logger=tracking.loggers or bool(command.config.trainer.logger))
    model, checkpoint = command.model, command.config.ckpt_path
    loop = trainer.validate if split == "val" else trainer.test
    with tracking.following(trainer):
        loop(model, command.datamodule, checkpoint, verbose=False, weights_only=True)
    if trainer.is_global_zero and model.scores is not None:
        print_scores(model.scores)
        if run is not None:
            model.scores.save(run / SCORES)


class _SaveEachEpoch(Callback):
    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


class _WholeCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        torch.save(checkpoint, whole := io.BytesIO())  # it would not say that a disk is full
        with atomic_write(Path(path)) as stream:
            stream.write(whole.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path)


def build_trainer(command: Command, **overrides: Any) -> Trainer:
    try:
        trainer = command.instantiate_trainer(**overrides)
    except (ValueError, MisconfigurationException) as error:
        raise InputError(f"--trainer: {error}") from error
    if (strategy := command.config.trainer.strategy) in ("ddp_spawn", "ddp_fork", "ddp_notebook"):
        raise InputError(f"--trainer.strategy {strategy} is for Python. A command takes ddp.")
    trainer.strategy.checkpoint_io = _WholeCheckpoints()
    callbacks, bar = trainer.callbacks, trainer.progress_bar_callback  # type: ignore[attr-defined]
    if bar is not None and "ProgressBar" not in str(command.config.trainer.callbacks):
        callbacks[callbacks.index(bar)] = RunProgress()
    return trainer


def folder_of(command: Command) -> Path:
    """The trials of a sweep have one command, so each takes a folder within the one it names."""
    named = command.config.trainer.default_root_dir
    if trial := trial_id():
        return Path(named or "runs", trial).expanduser()
    new = Path("runs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}")
    return Path(named or new).expanduser()
