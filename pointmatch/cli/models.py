"""The model that a command is given."""

from pathlib import Path

from pointmatch.datasets.module import SceneDataModule
from pointmatch.methods.checkpoints import read_checkpoint
from pointmatch.methods.loading import load_model, restored
from pointmatch.methods.segmentation import SegmentationModule


def named_model(model: str, config: str | None) -> SegmentationModule:
    """With a config, it is built as that says, and so may hold the user's own code."""
    if config is None:
        return load_model(model)
    from pointmatch.cli.lightning import Command

    class WithoutData(Command):
        instantiators = ((lambda *_, **__: SceneDataModule(None, 0, None), SceneDataModule, True),)

    path = Path(model).expanduser()
    command = WithoutData([f"--config={config}", f"--ckpt_path={path}"])
    return restored(command.model, read_checkpoint(path), path)
