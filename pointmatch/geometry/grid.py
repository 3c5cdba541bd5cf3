"""Thinning: one point for each cell, which is an eighth of a voxel."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from backbones import keys
from pointmatch.geometry.groups import Groups

MAX_REACH = 100_000  # voxels from the origin; leaves room in a key for a view's offset
_BITS, _ORIGIN = keys.BITS, int(keys.pack(0, *np.zeros((3, 1), np.int64))[0])


class Points(NamedTuple):
    places: np.ndarray  # (n, 3) float64, in voxels; what is out of reach is held at its edge
    values: np.ndarray  # (n, K) float32
    parts: np.ndarray | None  # (n,) ids from 0; points of different parts never share a cell
    followed: np.ndarray  # (n,) bool: whose cell is wanted


@dataclass(frozen=True)
class Grid:
    """Sorted by voxel, and so by x first."""

    voxel_keys: np.ndarray  # (M,)
    points: np.ndarray  # (M, 3) float32: the mean of each cell
    means: np.ndarray  # (M, K) float32, of the values
    parts: np.ndarray | None  # (M,)
    rows: np.ndarray  # (N,) int32: the cell of each point that is followed

    @classmethod
    def of(cls, batches: Iterable[Points]) -> Self | None:
        """Memory follows the cells, however many points each has."""
        cell_keys, rows = np.empty(0, np.int64), list[np.ndarray]()
        sums, parts = np.empty((0, 0)), None
        for batch in batches:
            known = len(cell_keys)
            cells = Groups.by(np.concatenate([cell_keys, _cell_keys(batch.places)]))
            cell_keys = cells.keys
            if batch.parts is not None:
                parts = batch.parts if parts is None else np.append(parts, batch.parts)
                cells = Groups.by(cells.of.astype(np.int64) << 32 | parts)
                cell_keys, parts = cell_keys[cells.keys >> 32], cells.keys.astype(np.int32)
            before, now = cells.of[:known], cells.of[known:]
            earlier, sums = sums, np.zeros((len(cells), 4 + batch.values.shape[1]))
            if known:
                sums[before] = earlier
            _add(sums, now, batch.places, batch.values)
            rows = [*(before[each] for each in rows), now[batch.followed]]
        if not rows:
            return None
        points, means = _means(sums, cell_keys)
        return cls(cell_keys >> 3, points, means, parts, np.concatenate(rows))

    def only(self, kept: np.ndarray) -> Self:  # (M,) bool, true for all that is followed
        if kept.all():
            return self
        some, rank = np.flatnonzero(kept), kept.cumsum(dtype=np.int32) - 1
        points, means = (each.take(some, axis=0) for each in (self.points, self.means))
        parts = None if self.parts is None else self.parts[some]
        return type(self)(self.voxel_keys[some], points, means, parts, rank[self.rows])

    @cached_property
    def voxels(self) -> Groups:
        return Groups.of_sorted(self.voxel_keys)


@njit(inline="always")
def _split(place: float) -> tuple[int, np.float32]:
    """Its voxel, and where it lies in that."""
    place = min(max(place, -MAX_REACH), MAX_REACH)
    return int(np.floor(place)), np.float32(place - np.floor(place))


@njit(nogil=True, cache=True)
def _cell_keys(places: np.ndarray) -> np.ndarray:
    result = np.empty(len(places), np.int64)
    for i in range(len(places)):
        key, octant = _ORIGIN, 0
        for axis in range(3):
            voxel, inside = _split(places[i, axis])
            key += voxel << (2 - axis) * _BITS
            octant |= (inside >= 0.5) << axis
        result[i] = key << 3 | octant
    return result


@njit(nogil=True, cache=True)
def _add(sums: np.ndarray, cells: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for i, cell in enumerate(cells):
        sums[cell, 0] += 1
        for axis in range(3):
            sums[cell, 1 + axis] += _split(places[i, axis])[1]
        for k in range(values.shape[1]):
            sums[cell, 4 + k] += values[i, k]


@njit(nogil=True, cache=True)
def _means(sums: np.ndarray, cell_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = np.empty((len(sums), 3), np.float32)
    means = np.empty((len(sums), sums.shape[1] - 4), np.float32)
    for i in range(len(sums)):
        for axis in range(3):
            corner = (cell_keys[i] >> 3 + (2 - axis) * _BITS & (1 << _BITS) - 1) - (1 << _BITS - 1)
            # The margin keeps a point in its voxel through float32's rounding.
            inside = np.float32(sums[i, 1 + axis] / sums[i, 0])
            points[i, axis] = corner + min(max(inside, 1 / 64), 63 / 64)
        for k in range(means.shape[1]):
            means[i, k] = sums[i, 4 + k] / sums[i, 0]
    return points, means
