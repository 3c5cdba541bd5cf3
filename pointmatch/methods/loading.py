"""Loading a model without knowing its method."""

from pathlib import Path
from typing import Any

from backbones.engines import EngineName, check_engine
from pointmatch.errors import InputError
from pointmatch.io.files import PathLike
from pointmatch.methods.checkpoints import KEY, model_damage, read_checkpoint
from pointmatch.methods.pointmatch import PointMatchModule
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.methods.sspc.module import SSPCModule

_METHODS: dict[str, type[SegmentationModule]] = {
    each.method: each for each in (PointMatchModule, SSPCModule)
}


def load_model(path: PathLike, engine: EngineName = "auto") -> SegmentationModule:
    """The model in a checkpoint, on the CPU, ready to `segment` on any engine."""
    check_engine(engine)
    checkpoint = read_checkpoint(path := Path(path).expanduser())
    with model_damage(path):
        model = method_of(checkpoint, path)(**checkpoint["hyper_parameters"] | {"engine": engine})
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])
    return model.eval()


def method_of(checkpoint: dict[str, Any], path: PathLike) -> type[SegmentationModule]:
    """Looked up, never imported by a name from the file."""
    name = checkpoint[KEY]["method"]
    if name not in _METHODS:
        raise InputError(f"{path} holds the method {name!r}, which this release does not know.")
    return _METHODS[name]
