"""What the teacher learns from: the surroundings of clicks, and of points at random."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointmatch.geometry.heights import floor_of, heights
from pointmatch.geometry.tiles import tiles
from pointmatch.supervision.spreading import WeakLabels
from pointmatch.supervision.surroundings import REACH, Surroundings

COMPANIONS = 4  # points that a click spreads to, which together count as much as it does
TILE = 384  # voxels across that are described at once


@dataclass(frozen=True)
class Subject:
    """A scene, as far as the teacher needs it."""

    points: np.ndarray  # (M, 3) in voxels
    looks: np.ndarray  # (M, F) as in `Surroundings`
    superpoints: np.ndarray  # (M,)
    weak: WeakLabels

    @cached_property
    def heights(self) -> np.ndarray:
        return heights(self.points, floor_of(self.points[:, 2]))

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, Surroundings]]:
        """The rows in and around each tile, which of them lie in it, and their surroundings."""
        for rows, inner in tiles(self.points, TILE, REACH):
            own = (each[rows] for each in (self.points, self.heights, self.looks))
            yield rows, inner, Surroundings(*own)

    def describe(self, rows: np.ndarray) -> np.ndarray:  # (K,), at least one -> (K, D)
        parts, order = [], []
        for around, inner, surroundings in self.pieces():
            if len(found := np.flatnonzero(np.isin(rows, around[inner]))):
                parts.append(surroundings.describe(np.searchsorted(around, rows[found])))
                order.append(found)
        return np.vstack(parts)[np.argsort(np.concatenate(order))]


class Examples(NamedTuple):
    descriptions: np.ndarray  # (K, D)
    labels: np.ndarray  # (K,)
    weights: np.ndarray  # (K,)
    sample: np.ndarray  # (R, D) of the points at random


def examples(subject: Subject, clicks: np.ndarray, sample: np.ndarray) -> Examples:
    """These of the scene's clicks, each with its companions, and these rows at random."""
    weak, owners = subject.weak, subject.superpoints
    rows, labels = weak.rows[clicks], weak.labels[clicks]
    reached = np.flatnonzero(weak.spread >= 0)
    reached = reached[np.argsort(owners[reached], kind="stable")]
    low, high = (np.searchsorted(owners[reached], owners[rows] + end) for end in (0, 1))
    others = reached[np.random.default_rng(0).integers(low, high, (COMPANIONS, len(rows)))]
    others = np.where(weak.spread[others] == labels, others, rows)
    weights = np.append(np.ones(len(rows)), np.full(others.size, 1 / COMPANIONS))
    own, rest = np.split(subject.describe(np.concatenate([rows, *others, sample])), [len(weights)])
    return Examples(own, np.tile(labels, 1 + COMPANIONS), weights, rest)
