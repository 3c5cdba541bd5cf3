"""A scan as the page holds it: an even sample at once, and later all points by place."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from pointmatch.datasets.records import Sample, records_of
from pointmatch.errors import InputError
from pointmatch.io.files import open_scan

if TYPE_CHECKING:
    from pointmatch.geometry.store import PointStore

RGB = ("red", "green", "blue")
SPAN = 20  # of a scan in the page, whose camera moves and clips as suits that size


class Cloud:
    def __init__(self, path: Path) -> None:
        self.scan, sample = open_scan(path), Sample()
        self._fields = [name for name in (*RGB, "intensity") if name in self.scan]
        for records in records_of(self.scan, self._fields, None):
            sample.add(records)
        if not sample.seen:
            raise InputError(f"{path} is empty: every point is withheld, or has no place.")
        self.sample, self.stride, self.count = sample.records, sample.stride, sample.seen
        self._few = self.sample[:: len(self.sample) // 20_000 + 1]
        low, high = np.quantile(self._few["xyz"], [0.002, 0.998], axis=0)  # without strays
        self.origin, self.scale = (low + high) / 2, float((high - low).max()) / SPAN or 1.0
        self.extent = (high - low) / self.scale
        self.leeway = self.scale * SPAN / 100  # how far a click may lie from its point
        self._store: PointStore | None = None
        self._nearest: dict[tuple[float, ...], np.void | None] = {}

    @property
    def complete(self) -> bool:
        """Whether every point can be had by now."""
        return self.stride == 1 or self._store is not None

    def sort(self) -> None:
        if not self.complete:
            from pointmatch.geometry.store import BUCKET, PointStore  # slow to import

            store = PointStore(self.scale * SPAN / 64 / BUCKET)
            for records in records_of(self.scan, self._fields, None):
                store.add(records)
            self._store = store

    def local(self, xyz: np.ndarray) -> np.ndarray:  # (n, 3) as in the file -> in the page
        return ((xyz - self.origin) / self.scale).astype(np.float32)

    def limits(self, field: str) -> tuple[float, float] | None:
        """Of most of its values, if the scan has it and it varies."""
        known = self._few[field] if field in self._fields else np.empty(0)
        if len(known := known[np.isfinite(known)]) and known.min() < known.max():
            low, high = np.quantile(known, [0.01, 0.99])
            return (low, high) if low < high else (known.min(), known.max())
        return None

    def thinned(self, most: int) -> np.ndarray:
        """At random, as every nth point of a scanner's lines would show stripes."""
        if len(self.sample) <= most:
            return self.sample
        return self.sample[
            np.random.default_rng(0).random(len(self.sample)) < most / len(self.sample)
        ]

    def reach(self, xyz: np.ndarray, points: int) -> float:
        """Half the side of the square around this place that holds about so many points."""
        away = _across(self.sample, xyz)
        rank = min(points // self.stride, len(away) - 1)
        return float(np.partition(away, rank)[rank])

    def around(self, xyz: np.ndarray, reach: float) -> np.ndarray:
        batches: Iterable[np.ndarray] = [self.sample]
        if self._store is not None:
            edge = np.full(2, reach / self._store.voxel_size)
            batches = self._store.around(xyz, -edge, edge)
        return np.concatenate([self.sample[:0], *(b[_across(b, xyz) <= reach] for b in batches)])

    def nearest(self, xyz: tuple[float, ...]) -> np.void | None:
        """The point that a click means, if any is near."""
        if xyz in self._nearest:
            return self._nearest[xyz]
        complete, near = self.complete, self.around(np.array(xyz), self.leeway)
        away = np.linalg.norm(near["xyz"] - xyz, axis=1)
        found = near[away.argmin()].copy() if (away <= self.leeway).any() else None
        if complete:
            self._nearest[xyz] = found
        return found


def outside(records: np.ndarray, xyz: np.ndarray, reach: float) -> np.ndarray:
    return records[_across(records, xyz) > reach]


def spacing(points: np.ndarray) -> float:  # (n, 3) in the page
    """The radius of discs that about close the surfaces."""
    if len(points) < 10:
        return SPAN / 200
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    away = tree.query(points[:: len(points) // 1000 + 1], [5])[0]
    return min(0.75 * float(np.median(away[away > 0])), SPAN / 50) if away.any() else SPAN / 200


def _across(records: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    places = records["xyz"]
    return np.maximum(np.abs(places[:, 0] - xyz[0]), np.abs(places[:, 1] - xyz[1]))
