"""Where a command logs: to CSV, and on request to one run of Weights & Biases."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from pointmatch.cli.lightning import Command
from pointmatch.cli.settings import LOGS, by_flag
from pointmatch.cli.trials import trial_id
from pointmatch.errors import InputError
from pointmatch.methods.checkpoints import read_checkpoint
from pointmatch.viz.wandb_results import WandbResults, wandb_logger

_KEY, _ADDRESS = "wandb_run", ("id", "project", "entity")  # in last.ckpt


class Tracking(Callback):
    """The loggers of one command. As a callback, it notes their W&B run in each checkpoint.

    Args:
        folder: The run's, if it has one.
        resumed: The checkpoint that it goes on from.
        group: Shared by the folds of a cross-validation.
    """

    def __init__(
        self,
        command: Command,
        folder: Path | None,
        resumed: str | None = None,
        group: str | None = None,
    ) -> None:
        noted = read_checkpoint(resumed).get(_KEY, {}) if resumed else {}
        self.address = {name: str(noted[name]) for name in _ADDRESS if name in noted}
        self.settings = by_flag(command.settings)
        del self.settings["trainer.logger"]  # it may hold a password
        own, asked = command.config_init.trainer.logger, command.config.wandb
        self.loggers: list[Logger] = []
        if not isinstance(own, bool | None):
            self.loggers += [own] if isinstance(own, Logger) else own
        if folder is not None:
            self.settings["trainer.default_root_dir"] = str(folder)
            if own is not False and not any(isinstance(each, CSVLogger) for each in self.loggers):
                self.loggers.append(CSVLogger(folder, LOGS))  # a further version for each resume

        self.wandb = wandb_logger(self.loggers)
        if self.wandb is None and (asked or (asked is None and trial_id())):
            project = self.address.get("project") or os.environ.get("WANDB_PROJECT", "pointmatch")
            place = os.environ.get("WANDB_DIR") or folder or "."
            self.wandb = WandbLogger(save_dir=place, project=project)
            self.loggers.append(self.wandb)
        if self.wandb is not None:
            # The user's own logger is built already, and has no public way to take these.
            arguments = self.wandb._wandb_init
            arguments.pop("anonymous", None)  # Lightning always sends it, and W&B warns of that
            if asked and isinstance(asked, str):
                arguments["project"] = asked
            for name, value in (self.address | {"group": group}).items():
                arguments[name] = arguments.get(name) or value

    @contextmanager
    def following(self, trainer: Trainer) -> Iterator[None]:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        callbacks.append(self)
        if self.wandb and not any(isinstance(each, WandbResults) for each in callbacks):
            callbacks.append(WandbResults())
        with self.wandb_run(trainer.is_global_zero):
            yield

    @contextmanager
    def wandb_run(self, leads: bool = True) -> Iterator[None]:
        """Opens it on the rank that leads, and closes it, or the next fit would share it."""
        if self.wandb is None or not leads:
            yield
            return
        import wandb

        ours, status = wandb.run is None, 1
        Path(self.wandb.save_dir or ".").mkdir(parents=True, exist_ok=True)
        try:
            run = self.wandb.experiment
        except wandb.Error as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise InputError(
                f"W&B did not start: {cause}. With WANDB_MODE=offline it needs no login or network."
            ) from error
        try:
            if not run.disabled:
                self.address = {name: getattr(run, name) for name in _ADDRESS}
            swept = run.config.keys() if trial_id() else ()  # W&B warns of setting them again
            self.wandb.log_hyperparams({k: v for k, v in self.settings.items() if k not in swept})
            yield
            status = 0
        finally:
            if ours:
                run.finish(exit_code=status)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if self.address:
            checkpoint[_KEY] = {name: value for name, value in self.address.items() if value}
