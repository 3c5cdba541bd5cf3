"""Loading a model without knowing its method."""

import inspect
from pathlib import Path
from typing import Any

from backbones.engines import EngineName, check_engine
from pointmatch.errors import InputError, damage_named
from pointmatch.io.files import PathLike
from pointmatch.methods.checkpoints import KEY, model_damage, read_checkpoint
from pointmatch.methods.own_parts import Backbone
from pointmatch.methods.pointmatch import PointMatchModule
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.methods.sspc.module import SSPCModule

_METHODS: dict[str, type[SegmentationModule]] = {
    each.method: each for each in (PointMatchModule, SSPCModule)
}


def load_model(
    path: PathLike, engine: EngineName = "auto", backbone: Backbone | None = None
) -> SegmentationModule:
    """The model in a checkpoint, on the CPU, ready to `segment` on any engine.

    One that was trained with a `backbone` of the user's needs it again.
    """
    check_engine(engine)
    checkpoint = read_checkpoint(path := Path(path).expanduser())
    given = {"engine": engine} | ({} if backbone is None else {"backbone": backbone})
    with model_damage(path):
        method = method_of(checkpoint, path)
        model = method(**taken_by(method, checkpoint["hyper_parameters"]) | given)
    return restored(model, checkpoint, path)


def restored(
    model: SegmentationModule, checkpoint: dict[str, Any], path: Path
) -> SegmentationModule:
    """The model, with this checkpoint's input and weights."""
    own = "backbone" in model.parts
    with damage_named(path, "model of that backbone") if own else model_damage(path):
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])
    return model.eval()


def taken_by(method: type, settings: dict[str, Any]) -> dict[str, Any]:
    """Without those that only a subclass has."""
    return {k: value for k, value in settings.items() if k in inspect.signature(method).parameters}


def method_of(checkpoint: dict[str, Any], path: PathLike) -> type[SegmentationModule]:
    """Looked up, never imported by a name from the file."""
    name = checkpoint[KEY]["method"]
    if name not in _METHODS:
        raise InputError(f"{path} holds the method {name!r}, which this release does not know.")
    return _METHODS[name]
