"""From points to voxels."""

from typing import NamedTuple

import torch
from torch import Tensor

from backbones.keys import to_coords, to_keys, unique
from backbones.rows import mean_rows


class Voxels(NamedTuple):
    coords: Tensor  # (V, 4) int32 [batch, x, y, z], unique and sorted
    features: Tensor  # (V, F), the mean over each voxel's points
    rows: Tensor  # (N,) the voxel of each point


def voxelise(
    points: Tensor,  # (N, 3) in voxels
    features: Tensor,  # (N, F)
    items: Tensor,  # (N,) the batch item of each point
) -> Voxels:
    """Pool the points that share a unit cube."""
    keys = to_keys(torch.cat([items[None], points.floor().T.long()]).T)  # it reads by columns
    keys, rows = unique(keys)
    return Voxels(to_coords(keys), mean_rows(features, rows, len(keys)), rows)
