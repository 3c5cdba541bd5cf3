"""The checkpoint format: Lightning's, with one entry of our own, and plain values throughout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import torch

from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.files import PathLike
from pointmatch.methods.own_parts import PARTS, OwnCodeError

KEY = "pointmatch"  # holds format, method, spec and progress
FORMAT = 2  # covers the meaning of the features too
# The settings that format 2 brought, as a PointMatch model of format 1 had them.
_BEFORE_2 = {
    "teacher_weight": 0.0,
    "class_balance": 0.0,
    "local_prior": 0.0,
    "nearness": 0.0,
    "point_head": False,
    "optimizer": "adamw",
    "consistency_start": 0.0,
    "jitter": 0.25,
    "soft_labels": False,
}


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """Runs no code from the file."""
    path = Path(path).expanduser()
    if not path.is_file():
        hint = f" Did you mean {path / 'model.ckpt'}?" if path.is_dir() else ""
        raise InputError(f"{path}: no such model file.{hint}")
    with path.open("rb") as file, model_damage(path):
        if ZipFile(file).testzip():  # torch does not look at the checksums
            raise ValueError
        file.seek(0)
        checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        InputSpec.from_dict(own_entry(checkpoint, str(path))["spec"])
        settings = checkpoint["hyper_parameters"] | implied_settings(checkpoint)
        checkpoint["hyper_parameters"] = {k: v for k, v in settings.items() if _is_inert(k, v)}
    return checkpoint


def _is_inert(name: str, value: Any) -> bool:
    """Whether the command's parser would take it without importing or opening anything."""
    if name in (*PARTS, "init_from"):
        return name == "optimizer" and value in ("muon", "adamw")
    return not name.startswith("_") and "." not in name and "class_path" not in repr(value)


@contextmanager
def model_damage(path: PathLike) -> Iterator[None]:
    """The unpickler, and what is built of its values, raise whatever those lead them to."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OwnCodeError) or (
            isinstance(error, InputError) and str(path) in str(error)
        ):
            raise
        raise InputError(f"{path} is truncated, damaged or no pointmatch model.") from error


def implied_settings(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Those that its format did not store, and for which today's defaults would be wrong."""
    entry = checkpoint[KEY]
    return _BEFORE_2 if (entry["format"], entry["method"]) == (1, "pointmatch") else {}


def read_classes(path: PathLike) -> Classes:
    return Classes.parse(read_checkpoint(path)[KEY]["spec"]["classes"])


def own_entry(checkpoint: Any, name: str = "The checkpoint") -> dict[str, Any]:
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise InputError(f"{name} is no pointmatch model.")
    if checkpoint[KEY]["format"] > FORMAT:
        raise InputError(
            f"{name} has format {checkpoint[KEY]['format']}, and this release reads up to {FORMAT}."
            " Upgrade pointmatch."
        )
    return checkpoint[KEY]
