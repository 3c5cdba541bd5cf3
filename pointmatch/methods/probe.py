"""A look at one training crop: its two views, and the pseudo-labels that they would get."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from pointmatch.datasets.module import SceneDataModule
from pointmatch.methods.inputs import crops_of
from pointmatch.methods.pointmatch import PointMatchModule, with_teacher
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.superpoints.vote import superpoint_means


class Probe(NamedTuple):
    view_a: np.ndarray  # (n, 3) in voxels
    view_b: np.ndarray
    labels: np.ndarray  # (n,) spread clicks; -1 where there is none, as in all that follow
    point_labels: np.ndarray
    superpoint_labels: np.ndarray
    truth: np.ndarray | None


def probe(model: SegmentationModule, data: SceneDataModule, index: int = 0) -> Probe | None:
    """It changes neither the model nor any random stream. None for a method without two views."""
    if not isinstance(model, PointMatchModule):
        return None
    settings, kinds = model.hparams, model.known_spec.kinds
    training = data.training_set_for(model)
    crop = data.samples(0)[index]
    on_device = crop._replace(
        points=crop.points.to(model.device), features=crop.features.to(model.device)
    )
    (cloud,), (generator,) = crops_of(on_device, kinds)
    with model.evaluating():
        a, b = model.view_a(cloud, generator), model.view_b(cloud, generator)
        q_a = with_teacher(model([a]).softmax(dim=1).cpu(), crop)
        votes = superpoint_means(q_a, crop.superpoints)[crop.superpoints]

    assert crop.source is not None
    (number, rows), truth = crop.source, None
    if (dense := training.truths[number]) is not None:
        scene = training.scenes[number]
        of_cells = np.full(len(scene.points), -1, np.int16)
        of_cells[scene.rows] = dense
        truth = of_cells[rows]
    return Probe(
        a.points.cpu().numpy(),
        b.points.cpu().numpy(),
        crop.labels.numpy(),
        _confident(q_a, settings.point_threshold),
        _confident(votes, settings.superpoint_threshold),
        truth,
    )


def _confident(probabilities: Tensor, threshold: float) -> np.ndarray:
    confidence, labels = probabilities.max(dim=1)
    return labels.where(confidence >= threshold, -1).numpy()
