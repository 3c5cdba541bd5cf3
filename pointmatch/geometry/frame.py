"""From a file's coordinates to places on the one grid that all parts of a scan share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit

from pointmatch.geometry.blocks import Block, blocks
from pointmatch.geometry.store import BUCKET, PointStore
from pointmatch.geometry.terrain import OVERLAP, Terrain, fit_hills, lowest_points
from pointmatch.threads import in_parallel

WINDOW = 128  # buckets whose hills are fitted at once
# Files round their coordinates. With this shift none lies on a cell's face, where the last bit
# of a float would decide which cell it is in.
_SHIFT = 0.2371530979


@dataclass(frozen=True)
class Frame:
    store: PointStore
    origin: np.ndarray  # (3,) float64
    terrain: Terrain | None = None  # with it, z counts from the hills

    @classmethod
    def of(cls, store: PointStore, sample: np.ndarray, level: bool) -> Self:  # sample: (S, 3)
        middle = np.median(sample[:: len(sample) // 100_000 + 1], axis=0)
        flat = cls(store, middle - _SHIFT * store.voxel_size)
        return replace(flat, terrain=flat._hills()) if level else flat

    def blocks(self, points: float) -> list[Block]:
        """Of about so many points at most, but never less than a square."""
        corners, counts = self.store.buckets(self.origin)
        return blocks(corners, BUCKET, counts, points)

    def within(self, block: Block, every: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Records and their (n, 3) float64 places, in batches. Of one column in `every`."""
        for records in self.store.around(self.origin, *block):
            rows, places = _places(
                records["xyz"], self.origin, self.store.voxel_size, *block, every
            )
            if len(rows):
                if self.terrain is not None:
                    places[:, 2] -= self.terrain.at(places)
                yield records if len(rows) == len(records) else records.take(rows), places

    def _hills(self) -> Terrain:
        def fit(window: Block) -> list:
            lowest = np.empty((0, 3))
            for _, places in self.within(window.grown(OVERLAP)):
                lowest = lowest_points(np.vstack([lowest, lowest_points(places)]))
            return [fit_hills(lowest, window)] if window.holds(lowest).any() else []

        corners, _ = self.store.buckets(self.origin)
        windows = blocks(corners, BUCKET, np.ones(len(corners)), WINDOW)
        return Terrain.joining([each for found in in_parallel(fit, windows) for each in found])


@njit(nogil=True, cache=True)
def _places(
    xyz: np.ndarray, origin: np.ndarray, size: float, low: np.ndarray, high: np.ndarray, every: int
) -> tuple[np.ndarray, np.ndarray]:
    rows, places, n = np.empty(len(xyz), np.int64), np.empty((len(xyz), 3)), 0
    for i in range(len(xyz)):
        x, y = (xyz[i, 0] - origin[0]) / size, (xyz[i, 1] - origin[1]) / size
        if not (low[0] <= x < high[0] and low[1] <= y < high[1]):
            continue
        # The plastic number spreads the chosen columns evenly.
        turns = np.floor(x) * 0.7548776662466927 + np.floor(y) * 0.5698402909980532
        if every == 1 or (turns - np.floor(turns)) * every < 1:
            rows[n], places[n, 0], places[n, 1] = i, x, y
            places[n, 2] = (xyz[i, 2] - origin[2]) / size
            n += 1
    return rows[:n], places[:n]
