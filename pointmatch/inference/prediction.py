"""Class probabilities for a whole scene, tile by tile."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from augment import Cloud
from pointmatch.datasets.scene import Scene
from pointmatch.geometry.tiles import tiles
from pointmatch.superpoints.vote import superpoint_means

WHOLE = 32_000_000  # points times channels that need no tiles, however far they spread
TILE = 24  # margins across


class Inference(NamedTuple):
    views: int
    vote: float  # the weight of a point's superpoint, against its own voxel
    margin: int  # voxels by which tiles overlap
    width: int  # channels at the network's finest level


def predict_scene(
    logits: Callable[[Cloud], Tensor],  # (n, C)
    cloud: Cloud,  # the scene's
    scene: Scene,
    inference: Inference,
) -> Tensor:  # (M, C) on the CPU
    views, vote, margin, width = inference

    def answer(cloud: Cloud) -> Tensor:
        # Along a short last axis, softmax is six times as slow.
        total = sum(logits(turned(cloud, turns)).T.softmax(dim=0) for turns in range(views))
        return torch.div(total, views).T.contiguous().cpu()

    if len(scene.points) * width <= WHOLE:
        probabilities = answer(cloud)
    else:
        answers, order = [], []
        for rows, inner in tiles(scene.points, TILE * margin, margin):
            # Tiles keep the scan's own coordinates, so that all see one grid at every level.
            tile = Cloud(cloud.points[rows], cloud.features[rows], cloud.kinds)
            answers.append(answer(tile)[inner])
            order.append(rows[inner])
        probabilities = torch.cat(answers)[np.concatenate(order).argsort()]
    if not vote:
        return probabilities
    superpoints = torch.tensor(scene.superpoints, dtype=torch.long)
    return probabilities.lerp_(superpoint_means(probabilities, superpoints)[superpoints], vote)


def turned(cloud: Cloud, turns: int) -> Cloud:
    """Quarter turns and whole-voxel shifts: voxels stay whole, but group anew further down."""
    if not turns:
        return cloud
    quarter = torch.tensor([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    cloud = cloud.transform(quarter.matrix_power(turns))
    return Cloud(cloud.points + 3 * turns, cloud.features, cloud.kinds)
