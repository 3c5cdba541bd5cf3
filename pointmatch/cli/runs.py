"""A run and its folder: starting, resuming and finishing it."""

import io
import secrets
import signal
import sys
import time
from pathlib import Path
from typing import Any

import torch
import yaml
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from pointmatch.cli.lightning import Command
from pointmatch.datasets.module import Scored
from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write, remove_partials
from pointmatch.methods.checkpoints import implied_settings, read_checkpoint
from pointmatch.viz.run_progress import RunProgress
from pointmatch.viz.summary import describe_data
from pointmatch.viz.tables import print_clicks, print_scores

MODEL, LAST, CONFIG, SCORES = "model.ckpt", "last.ckpt", "config.yaml", "scores.json"
_HARMLESS = ("val", "test", "root", "num_workers", "prepare_workers", "cache_dir", "engine")


def fit(command: Command) -> None:
    """Under DDP every rank runs this. Only rank 0 writes and speaks."""
    model, data = command.model, command.datamodule
    run, resume = folder_of(command), command.config.ckpt_path
    if (run / MODEL).exists() and (resume or not (run / LAST).exists()):  # that goes last
        raise InputError(f"{run} holds a finished run, {run / MODEL}. Name another folder.")
    if resume is not None and "optimizer_states" not in read_checkpoint(resume):
        raise InputError(f"{resume} holds only weights. A run resumes from its {LAST}.")
    if resume is None and (run / LAST).exists():
        require_same_settings(run, command)
        resume = str(run / LAST)
    trainer = build_trainer(command, default_root_dir=run, **_default_logger(command, run))
    trainer.callbacks.append(_SaveEachEpoch(run / LAST))  # type: ignore[attr-defined]

    data.setup("fit")  # bad input stops the command here, before it leaves a folder behind
    if trainer.is_global_zero:
        print_clicks(data.training_set)
        print(describe_data(data))
        remove_partials(run / name for name in (MODEL, LAST, CONFIG, SCORES))
        print(f"Resuming from {resume}" if resume else f"The run's folder is {run}", flush=True)
        with atomic_write(run / CONFIG) as stream:
            stream.write(_settings(command).encode())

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
        (run / LAST).unlink(missing_ok=True)
        print("Saved", ", ".join(str(path) for path in sorted(run.iterdir())))


def evaluate(command: Command, split: Scored, run: Path | None = None) -> None:
    if command.config.ckpt_path is None:
        raise InputError("Name the model with --ckpt_path, such as RUN/model.ckpt.")
    logger = command.config.trainer.logger
    trainer = build_trainer(command, **({"logger": False} if logger is None else {}))
    model, checkpoint = command.model, command.config.ckpt_path
    loop = trainer.validate if split == "val" else trainer.test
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
    trainer.strategy.checkpoint_io = _WholeCheckpoints()
    callbacks, bar = trainer.callbacks, trainer.progress_bar_callback  # type: ignore[attr-defined]
    if bar is not None and "ProgressBar" not in str(command.config.trainer.callbacks):
        callbacks[callbacks.index(bar)] = RunProgress()
    return trainer


def _default_logger(command: Command, run: Path) -> dict[str, Any]:
    """RUN/logs/version_0/metrics.csv, and a further version for each resume."""
    return (
        {"logger": CSVLogger(run, "logs")} if command.config.trainer.logger in (None, True) else {}
    )


def folder_of(command: Command) -> Path:
    new = Path("runs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}")
    return Path(command.config.trainer.default_root_dir or new).expanduser()


def require_same_settings(run: Path, command: Command, same_length: bool = False) -> None:
    """The trainer's flags may change, to run longer or elsewhere. What is learnt may not."""

    def learning(text: str) -> dict[str, Any]:
        config = yaml.safe_load(text)
        flags = {"--seed_everything": config["seed_everything"]}
        for part in ("model", "data"):
            for name, value in config[part]["init_args"].items():
                if name not in _HARMLESS:
                    usual = getattr(command.datamodule, f"usual_{name}", None)
                    flags[f"--{part}.{name}"] = usual if value is None else value
        for name in ("max_steps", "max_epochs", "max_time") if same_length else ():
            flags[f"--trainer.{name}"] = config["trainer"][name]
        return flags

    before, now = learning((run / CONFIG).read_text(encoding="utf-8")), learning(_settings(command))
    if (run / LAST).exists():
        implied = implied_settings(read_checkpoint(run / LAST))
        before |= {f"--model.{name}": value for name, value in implied.items()}
    for flag, value in before.items():
        if now.get(flag) != value:
            raise InputError(
                f"{run} holds a run with {flag} {value}, not {now.get(flag)}."
                " Repeat its command to go on with it, or name another folder."
            )


def _settings(command: Command) -> str:
    return command.parser.dump(command.config, skip_unset=False)
