"""A run's settings by the names of their flags, and which of them a resumed run may change."""

from pathlib import Path
from typing import Any

import yaml

from pointmatch.cli.lightning import Command
from pointmatch.errors import InputError
from pointmatch.methods.checkpoints import implied_settings, read_checkpoint

MODEL, LAST, CONFIG = "model.ckpt", "last.ckpt", "config.yaml"
SCORES, REPORT, LOGS = "scores.json", "report.html", "logs"
_HARMLESS = ("val", "test", "root", "num_workers", "prepare_workers", "cache_dir", "engine")
_LENGTH = ("trainer.max_steps", "trainer.max_epochs", "trainer.max_time")


def by_flag(text: str) -> dict[str, Any]:
    """A config as {"model.lr": 0.005, ...}. A part has its class under its own name."""
    config = yaml.safe_load(text)
    flags = {"seed_everything": config["seed_everything"]}
    flags |= _flattened("model", config["model"]) | _flattened("data", config["data"])
    return flags | {f"trainer.{name}": value for name, value in config["trainer"].items()}


def _flattened(flag: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or "class_path" not in value:
        return {flag: value}
    flags = {flag: value["class_path"]}
    for name, own in value.get("init_args", {}).items():
        flags |= _flattened(f"{flag}.{name}", own)
    if "." in flag:  # arguments that no signature names
        flags[f"{flag}.dict_kwargs"] = value.get("dict_kwargs")
    return flags


def require_same_settings(run: Path, command: Command, same_length: bool = False) -> None:
    """The trainer's flags may change, to run longer or elsewhere. What is learnt may not."""

    def learning(text: str) -> dict[str, Any]:
        flags = {}
        for flag, value in by_flag(text).items():
            part, _, name = flag.partition(".")
            if part == "trainer":
                counts = same_length and flag in _LENGTH
            else:  # of a backbone, too, the engine may change
                counts = name not in _HARMLESS and not name.endswith(".engine")
            if counts:
                usual = getattr(command.datamodule, f"usual_{name}", None)
                flags[flag] = usual if value is None else value
        return flags

    before, now = learning((run / CONFIG).read_text(encoding="utf-8")), learning(command.settings)
    if (run / LAST).exists():
        implied = implied_settings(read_checkpoint(run / LAST))
        before |= {f"model.{name}": value for name, value in implied.items()}
    for flag, value in before.items():
        if now.get(flag) != value:
            raise InputError(
                f"{run} holds a run with --{flag} {value}, not {now.get(flag)}."
                " Repeat its command to go on with it, or name another folder."
            )
