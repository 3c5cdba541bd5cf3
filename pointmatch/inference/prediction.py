"""Class probabilities for a whole scene, tile by tile."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from augment import Cloud, Kind
from backbones.keys import MAX_COORDINATE
from pointmatch.datasets.scene import Scene
from pointmatch.geometry.tiles import tiles
from pointmatch.superpoints.vote import superpoint_means

WHOLE = 32_000_000  # points times channels that need no tiles, however far they spread
TILE = 16  # margins across


class Inference(NamedTuple):
    views: int
    vote: float  # the weight of a point's superpoint, against its own voxel
    margin: int  # voxels by which tiles overlap
    width: int  # channels at the network's finest level


def predict_scene(
    logits: Callable[[Cloud], Tensor],  # (n, C), on the CPU
    scene: Scene,
    kinds: tuple[Kind, ...],
    classes: int,
    inference: Inference,
) -> Tensor:  # (M, C)
    views, vote, margin, width = inference
    side = TILE * margin if len(scene.points) * width > WHOLE else 2 * MAX_COORDINATE
    probabilities = torch.empty(len(scene.points), classes)
    for rows, inner in tiles(scene.points, side, margin):
        # Tiles keep the scan's own coordinates, so that all see one grid at every U-Net level.
        points, features = (
            torch.from_numpy(scene.points[rows]),
            torch.from_numpy(scene.features[rows]),
        )
        cloud = Cloud(points, features, kinds)
        answers = [logits(turned(cloud, turns)).softmax(dim=1) for turns in range(views)]
        probabilities[rows[inner]] = torch.stack(answers).mean(dim=0)[inner]
    if not vote:
        return probabilities
    superpoints = torch.tensor(scene.superpoints, dtype=torch.long)
    return probabilities.lerp_(superpoint_means(probabilities, superpoints)[superpoints], vote)


def turned(cloud: Cloud, turns: int) -> Cloud:
    """Quarter turns and whole-voxel shifts: voxels stay whole, but group anew further down."""
    quarter = torch.tensor([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    cloud = cloud.transform(quarter.matrix_power(turns))
    return Cloud(cloud.points + 3 * turns, cloud.features, cloud.kinds)
