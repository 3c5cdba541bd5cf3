"""How easily each class's clicks reach each superpoint, over surfaces that look alike."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from backbones.engines.cpu.pairs import neighbour_table
from pointmatch.geometry.groups import Groups
from pointmatch.superpoints.merging import touching
from pointmatch.supervision.spreading import WeakLabels

RANGE = 100  # voxels of one even surface, over which nearness falls to 1 / e


def nearness(
    points: np.ndarray,  # (M, 3) in voxels
    superpoints: Groups,
    traits: np.ndarray,  # (S, F): a step between two superpoints costs their squared difference
    weak: WeakLabels,
    classes: int,
) -> np.ndarray:  # (S, C) 1 where the class is clicked, and falling to 0
    voxels = Groups.in_cubes(points)
    owners = np.empty(len(voxels), np.int32)
    owners[voxels.of] = superpoints.of
    a, b = (owners[end] for end in touching(neighbour_table(voxels.keys)))
    pairs = Groups.by(a[a != b].astype(np.int64) << 32 | b[a != b]).keys
    a, b = pairs >> 32, pairs & 0xFFFFFFFF

    centres = superpoints.mean(points)
    costs = np.linalg.norm(centres[a] - centres[b], axis=1) / RANGE + 1e-6  # 0 would be no edge
    costs += ((traits[a] - traits[b]) ** 2).sum(axis=1)
    graph = csr_array((costs, (a, b)), shape=(len(superpoints),) * 2)
    result = np.zeros((len(superpoints), classes), np.float32)
    for label in np.unique(weak.labels):
        clicked = np.unique(superpoints.of[weak.rows[weak.labels == label]])
        result[:, label] = np.exp(-dijkstra(graph, False, clicked, min_only=True))
    return result
