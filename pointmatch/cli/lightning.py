"""LightningCLI, with shipped configs found by name and flags that count in any order."""

import argparse
import inspect
import json
import logging
import pkgutil
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from pointmatch.cli.configs import Config, class_of, config_chain
from pointmatch.cli.trials import parsable
from pointmatch.datasets.module import SceneDataModule
from pointmatch.errors import InputError
from pointmatch.methods.checkpoints import read_checkpoint
from pointmatch.methods.devices import best_device
from pointmatch.methods.loading import method_of, taken_by
from pointmatch.methods.segmentation import SegmentationModule

_USUAL = {"model": "pointmatch.PointMatchModule", "data": "pointmatch.ScanDataModule"}
_ADVICE_THAT_DOES_NOT_APPLY = (
    r".*does not have many workers",
    r"This DataLoader will create \d+ worker processes",
    r".*has `__len__` defined",
    r".*is smaller than the logging interval",
    r".*Experiment logs directory .* exists",
    r".*isinstance\(treespec, LeafSpec\)",
    r".*GPU available but not used",
    r"Using `DistributedSampler` with the dataloaders",
)


# What jsonargparse says of its own workings, around the cause of an error.
_NOISE = r"Does not validate|Subtypes:|Errors:|Given value( type|: \w*Namespace)|.*'NoneType'>$"


def _brief(message: str) -> InputError:
    lines = (line.strip(" -") for line in message.splitlines())
    return InputError(" ".join(line for line in lines if line and not re.match(_NOISE, line)))


class _Parser(LightningArgumentParser):
    def error(self, message: str, *_: Any, **__: Any) -> Any:
        raise _brief(message)  # without the pages of usage


class Command(LightningCLI):
    """Parses the flags and builds the model and the data, but not yet the trainer."""

    model: SegmentationModule
    datamodule: SceneDataModule
    instantiators: Any = None  # for jsonargparse

    def __init__(self, flags: list[str]) -> None:
        _quiet_lightning()
        self.flags = flags
        if (here := str(Path.cwd())) not in sys.path:  # for the modules that a config names
            sys.path.append(here)
        arguments, sys.argv = sys.argv, sys.argv[:1]  # it warns of arguments from two sources
        try:
            super().__init__(
                SegmentationModule,
                SceneDataModule,
                subclass_mode_model=True,
                subclass_mode_data=True,
                args=_in_order_of_precedence(list(map(parsable, flags))),
                run=False,
                parser_class=_Parser,
                save_config_callback=None,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,  # it would store names of code to import
                seed_everything_default=0,
                trainer_defaults={
                    "accelerator": best_device(),
                    "devices": 1,
                    "enable_checkpointing": False,
                    "enable_model_summary": False,
                    "num_sanity_val_steps": 0,
                    "log_every_n_steps": 10,
                },
            )
        finally:
            sys.argv = arguments

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--ckpt_path", type=str | None, help="To resume from, or to score.")
        parser.add_argument(
            "--wandb",
            type=bool | str | None,
            nargs="?",
            const=True,
            help="Log to Weights & Biases too, in this project if one is named.",
        )

    @property
    def settings(self) -> str:
        """Every one, as YAML that `--config` takes."""
        return self.parser.dump(self.config, skip_unset=False)

    def instantiate_classes(self) -> None:
        try:
            self.config_init = self.parser.instantiate(
                self.config, instantiators=self.instantiators
            )
        except ValueError as error:
            raise _brief(str(error)) from error
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        self.datamodule.serve(self.model)
        if not self.model.start:
            return
        for name, value in self.model.start.shape.items():
            if name in self.config.model.init_args:
                self.config.model.init_args[name] = value
        if self.config.trainer.max_steps > 0 and not _sets_length(self.flags):
            for config in (self.config, self.config_init):
                config.trainer.max_steps //= 4  # a trained model needs no more


def _early(flags: list[str]) -> tuple[list[Config], str | None, list[str]]:
    """The configs with their bases, the checkpoint, and the other flags."""
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("-c", "--config", action="append")
    early.add_argument("--ckpt_path")
    known, rest = early.parse_known_args(flags)
    configs = [each for name in known.config or ["scans.yaml"] for each in config_chain(name)]
    return configs, known.ckpt_path, rest


def _sets_length(flags: list[str]) -> bool:
    """Whether the user does, and not just a shipped config."""
    own = [each.settings for each in _early(flags)[0] if not each.shipped]
    return bool(re.search("max_(steps|epochs|time)", str([flags, own])))


def _in_order_of_precedence(flags: list[str]) -> list[str]:
    """Configs, then a checkpoint's settings, then flags. LightningCLI lets the last word win."""
    configs, ckpt_path, rest = _early(flags)
    # As the parser's defaults, these two would hand their own to any class that replaces them.
    ordered = [f"--{part}={name}" for part, name in _USUAL.items()]
    ordered += [f"--config={config.argument}" for config in configs]
    if ckpt_path is not None:
        model = _stored_model(ckpt_path, class_of("model", configs))
        ordered += [f"--ckpt_path={ckpt_path}", f"--model={json.dumps(model)}"]
    for part, name in _USUAL.items():
        if rest[-1:] == [f"--{part}.help"]:  # else it explains the base class, which has no flags
            rest.append(class_of(part, configs) or name)
    return ordered + rest


def _stored_model(path: str, named: str | None) -> dict[str, Any]:
    """Its class is the checkpoint's method, unless a config names a subclass of that."""
    checkpoint = read_checkpoint(path)
    method = method_of(checkpoint, path)
    # A subclass gets its own from the config: the parser might import what a stored one names.
    settings = taken_by(method, checkpoint["hyper_parameters"]) | {"engine": "auto"}
    if "optimizer_states" not in checkpoint:  # it cannot be trained on, so needs no start
        settings["init_from"] = None
    try:
        own = pkgutil.resolve_name(named) if named else method
    except (ImportError, AttributeError, ValueError):  # the parser will say so
        own = method
    if own is method or not (isinstance(own, type) and issubclass(own, method)):
        return {"class_path": f"pointmatch.{method.__name__}", "init_args": settings}
    if all(each.kind != each.VAR_KEYWORD for each in inspect.signature(own).parameters.values()):
        settings = taken_by(own, settings)
    return {"class_path": named, "init_args": settings}


def _quiet_lightning() -> None:
    for package in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(package).setLevel(logging.WARNING)
    for message in _ADVICE_THAT_DOES_NOT_APPLY:
        warnings.filterwarnings("ignore", message)
