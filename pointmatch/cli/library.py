"""A config as objects, for Python."""

import inspect
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from pytorch_lightning import Trainer

from pointmatch.cli.lightning import Command
from pointmatch.datasets.module import SceneDataModule
from pointmatch.methods.segmentation import SegmentationModule


class Setup(NamedTuple):
    model: SegmentationModule
    data: SceneDataModule
    trainer: dict[str, Any]  # arguments for `pytorch_lightning.Trainer`


def load_config(
    name: str | os.PathLike[str],
    model: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
) -> Setup:
    """What `pl fit --config NAME` would train, with these arguments changed. It seeds as that does.

    `name` is a shipped config, such as `scans.yaml`, or a file of yours.
    """
    name = os.fspath(name)
    flags = [f"--config={name if name.endswith(('.yaml', '.yml')) else name + '.yaml'}"]
    command = _Changed(flags, model or {}, data or {})
    usual = inspect.signature(Trainer).parameters
    given = vars(command.config_init.trainer).items()
    trainer = {k: value for k, value in given if k in usual and value != usual[k].default}
    return Setup(command.model, command.datamodule, trainer)


class _Changed(Command):
    """Objects cannot pass through flags, so the changes go straight to the two classes."""

    def __init__(self, flags: list[str], model: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        def changed(kind: type, **settings: Any) -> Any:
            return kind(**{**settings, **(model if issubclass(kind, SegmentationModule) else data)})

        self.instantiators = [
            (changed, kind, True) for kind in (SegmentationModule, SceneDataModule)
        ]
        super().__init__(flags)
