"""Superpoints of a raw point cloud, by merging neighbouring voxels that are alike."""

import numpy as np
from numba import njit

from pointmatch.geometry.shape import Shape
from pointmatch.superpoints.sets import numbered, root

ROUNDS = 12
REACH = 24.0  # voxels apart that count as much as a difference of 1 in a feature


def superpoints(
    shape: Shape,
    appearance: np.ndarray,  # (V, F) further features, in which a difference of 1 is large
    cost: float = 4.0,  # the most that one merge may add to the sum of squared deviations
    regions: np.ndarray | None = None,  # (V,) ids; no superpoint lies in two
) -> np.ndarray:  # (V,) int32 ids from 0
    """Ward's clustering on the graph of touching voxels, by shape, appearance and position."""
    _, planar, scattered = shape.dimensions.T
    columns = [shape.centres / REACH, appearance, 2 * scattered, planar, shape.normals[:, 2]]
    descriptors = np.column_stack(columns)
    # Cheap merges go first. Raising the limit round by round spares the priority queue.
    limits = np.geomspace(cost / 200, cost, ROUNDS)
    a, b = touching(shape.neighbours)
    if regions is not None:
        within = regions[a] == regions[b]
        a, b = a[within], b[within]
    return _merge(descriptors, a, b, limits)


@njit(nogil=True, cache=True)
def touching(neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of touching voxels, once."""
    count = 0
    for row in neighbours[:13].ravel():
        count += row >= 0
    a, b, e = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32), 0
    for i in range(neighbours.shape[1]):
        for k in range(13):
            a[e], b[e] = i, neighbours[k, i]
            e += neighbours[k, i] >= 0
    return a[:count], b[:count]


@njit(nogil=True, cache=True, fastmath=True)
def _merge(means: np.ndarray, a: np.ndarray, b: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Overwrites its first three arguments."""
    parent, sizes = np.arange(len(means), dtype=np.int32), np.ones(len(means), np.float32)
    edges = len(a)
    for limit in limits:
        kept = 0
        for e in range(edges):
            i, j = root(parent, a[e]), root(parent, b[e])
            if i == j or (kept and a[kept - 1] == i and b[kept - 1] == j):
                continue
            distance = np.float32(0)
            for f in range(means.shape[1]):
                distance += (means[i, f] - means[j, f]) ** 2
            share = sizes[j] / (sizes[i] + sizes[j])
            if sizes[i] * share * distance < limit:
                for f in range(means.shape[1]):
                    means[i, f] += share * (means[j, f] - means[i, f])
                parent[j] = i
                sizes[i] += sizes[j]
            else:
                a[kept], b[kept] = i, j
                kept += 1
        edges = kept
    return numbered(parent)
