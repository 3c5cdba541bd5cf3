"""Adding up scores over whole scenes, and over ranks."""

from typing import Any

import numpy as np
import torch

from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.truth import Evaluation
from pointmatch.inference.scores import Scores, confusion_matrix, right_voxels
from pointmatch.superpoints.purity import pure_points


class Validation:
    def __init__(self, spec: InputSpec, trainer: Any) -> None:
        self.spec, self.trainer = spec, trainer
        self.confusion = np.zeros((len(spec.classes), len(spec.classes) + 1), np.int64)
        self.counts = np.zeros(3, np.int64)  # pure points, right voxels, and scored voxels

    def add(self, batch: Evaluation, predicted: np.ndarray) -> None:  # (N,) labels
        scene, classes = batch.scene, len(self.confusion)
        self.confusion += confusion_matrix(batch.truth, predicted, classes)
        self.counts[0] += pure_points(scene.superpoints[scene.rows], batch.truth, classes)
        if width := getattr(self.trainer.datamodule, "scored_voxel", None):
            cells = np.floor(scene.points * (self.spec.voxel_size / width)).astype(np.int64)
            self.counts[1:] += right_voxels(cells[scene.rows], batch.truth, predicted)

    def scores(self) -> Scores | None:
        """Every rank must ask, and gets those of all."""
        strategy = self.trainer.strategy
        counts = torch.tensor(np.append(self.confusion, self.counts), device=strategy.root_device)
        *flat, pure, right, voxels = strategy.reduce(counts, reduce_op="sum").tolist()
        if not any(flat):
            return None
        return Scores(
            self.spec.classes.names,
            np.reshape(flat, self.confusion.shape),
            100 * pure / sum(flat),
            getattr(self.trainer.datamodule, "scores_every_class", False),
            100 * right / voxels if voxels else None,
        )
