"""Height above the ground, without knowing which points are ground."""

import numpy as np
from numba import njit

from pointmatch.geometry.tiles import tiles

WINDOWS = (5, 21, 81)  # voxels: wider than a bush, than a car or a tree, and than a building
REACH = max(WINDOWS)  # voxels beyond which no point changes a height
GAP = 32  # voxels of empty height, which cut stray points off from a scan


def floor_of(z: np.ndarray) -> float:  # (S,) of a whole scan, or of a sample
    """What lies deeper is stray: it is under a hundredth of the scan, and cut off from the rest."""
    count = len(z) // 100 + 1
    lowest = np.sort(np.partition(z, count - 1)[:count])
    return float(lowest[np.flatnonzero(np.diff(lowest, prepend=-np.inf) > GAP)[-1]] - GAP)


def heights(points: np.ndarray, floor: float) -> np.ndarray:  # (M, 3) -> (M, len(WINDOWS))
    """Each point's height above the lowest surface, opened with each window.

    A morphological opening removes what is narrower than its window and leaves slopes as they are.
    Points below the floor are no part of that surface, and have height 0.
    """
    result = np.empty((len(points), len(WINDOWS)), np.float32)
    for rows, inner in tiles(points, side=1280, overlap=REACH):
        if inner.all() and len(rows) == len(points):
            return _heights(points, floor)
        result[rows[inner]] = _heights(points.take(rows, axis=0), floor).compress(inner, axis=0)
    return result


@njit(nogil=True, cache=True)
def _heights(points: np.ndarray, floor: float) -> np.ndarray:
    left, front = np.floor(points[:, 0].min()), np.floor(points[:, 1].min())
    x = (np.floor(points[:, 0]) - left).astype(np.uint32)
    y = (np.floor(points[:, 1]) - front).astype(np.uint32)
    lowest = np.full((int(x.max()) + 1, int(y.max()) + 1), np.inf, np.float32)
    for i in range(len(points)):
        if points[i, 2] >= floor:
            lowest[x[i], y[i]] = min(lowest[x[i], y[i]], points[i, 2])
    result = np.zeros((len(points), len(WINDOWS)), np.float32)
    for k, size in enumerate(WINDOWS):
        # Only windows centred on a point count.
        depths = np.where(np.isinf(lowest), lowest, -_least(lowest, size))
        depths = _least(depths, size)
        for i in range(len(points)):
            if points[i, 2] >= floor:
                result[i, k] = points[i, 2] + depths[x[i], y[i]]
    return result


@njit(nogil=True, cache=True)
def _least(image: np.ndarray, size: int) -> np.ndarray:
    """In the square around each pixel. Each pass doubles the reach, on whole vectors."""
    (rows, columns), half = image.shape, size // 2
    padded = np.full((rows + 2 * half, columns + 2 * half), np.inf, np.float32)
    padded[half : half + rows, half : half + columns] = image
    flat, other = padded.reshape(-1), np.full(padded.size, np.inf, np.float32)
    for stride in (1, padded.shape[1]):
        covered = 1
        while covered < size:
            step = min(covered, size - covered)
            further = flat[step * stride :]
            for i in range(len(further)):
                other[i] = flat[i] if flat[i] < further[i] else further[i]
            flat, other, covered = other, flat, covered + step
    return flat.reshape(padded.shape)[:rows, :columns].copy()
