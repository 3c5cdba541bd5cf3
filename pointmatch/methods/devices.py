"""Where a model predicts."""

import copy
from collections.abc import Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING

import numpy as np
import torch

from pointmatch.datasets.scene import Scene
from pointmatch.inference.classifying import Probabilities
from pointmatch.threads import MAX_WORKERS

if TYPE_CHECKING:
    from pointmatch.methods.segmentation import SegmentationModule


def best_device() -> str:
    """Never a Mac's MPS, as there the CPU engine is the fast one."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def on_every_device(model: "SegmentationModule") -> list["SegmentationModule"]:
    """A copy on each visible GPU, or else the model itself."""
    gpus = range(torch.cuda.device_count() if best_device() == "cuda" else 0)
    return [copy.deepcopy(model).to(f"cuda:{number}") for number in gpus] or [model]


def taking_turns(models: Sequence["SegmentationModule"], fast: bool) -> Probabilities:
    """A scene goes to the model that is free. One on the CPU serves all threads at once."""
    free: SimpleQueue[SegmentationModule] = SimpleQueue()
    for model in list(models) * (MAX_WORKERS if models[0].device.type == "cpu" else 1):
        free.put(model)

    def answer(scene: Scene) -> np.ndarray:
        model = free.get()
        try:
            with torch.cuda.device(model.device if model.device.type == "cuda" else -1):
                return model.probabilities(scene, fast).numpy()
        finally:
            free.put(model)

    return answer
