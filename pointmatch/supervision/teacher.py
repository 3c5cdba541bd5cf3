"""A forest that learns from the clicks in seconds, and then gives every point a first answer."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from pointmatch.geometry.groups import Groups
from pointmatch.geometry.heights import heights
from pointmatch.geometry.tiles import tiles
from pointmatch.supervision.nearness import nearness
from pointmatch.supervision.spreading import WeakLabels
from pointmatch.supervision.surroundings import RAISED, REACH, Surroundings

TREES = 64
COMPANIONS = 4  # points that a click spreads to, which together count as much as it does
NEAR = 12  # a class is so many times likelier, beside the forest's answer, next to its click
_TILE, _CHUNK = 384, 16_384  # voxels across that are described at once, and points answered


@dataclass(frozen=True)
class Subject:
    """A scene, as far as the teacher needs it."""

    points: np.ndarray  # (M, 3) in voxels
    looks: np.ndarray  # (M, F) as in `Surroundings`
    superpoints: np.ndarray  # (M,)
    weak: WeakLabels

    @cached_property
    def heights(self) -> np.ndarray:
        return heights(self.points)

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, Surroundings]]:
        """The rows in and around each tile, which of them lie in it, and their surroundings."""
        for rows, inner in tiles(self.points, _TILE, REACH):
            own = (each[rows] for each in (self.points, self.heights, self.looks))
            yield rows, inner, Surroundings(*own)


class Examples(NamedTuple):
    descriptions: np.ndarray  # (K, D)
    labels: np.ndarray  # (K,)
    weights: np.ndarray  # (K,)


def examples(subject: Subject, clicks: np.ndarray) -> Examples:
    """These of the scene's clicks, at least one, each with its companions."""
    weak = subject.weak
    rows, labels = weak.rows[clicks], weak.labels[clicks]
    reached = np.flatnonzero(weak.spread >= 0)
    reached = reached[np.argsort(subject.superpoints[reached], kind="stable")]
    low, high = (
        np.searchsorted(subject.superpoints[reached], subject.superpoints[rows], side)
        for side in ("left", "right")
    )
    others = reached[np.random.default_rng(0).integers(low, high, (COMPANIONS, len(rows)))]
    others = np.where(weak.spread[others] == labels, others, rows)
    weights = np.append(np.ones(len(rows)), np.full(others.size, 1 / COMPANIONS))
    rows, labels = np.append(rows, others), np.tile(labels, 1 + COMPANIONS)

    descriptions, order = [], []
    for around, inner, surroundings in subject.pieces():
        if len(found := np.flatnonzero(np.isin(rows, around[inner]))):
            descriptions.append(surroundings.describe(np.searchsorted(around, rows[found])))
            order.extend(found)
    return Examples(np.vstack(descriptions), labels[order], weights[order])


class Teacher:
    def __init__(self, parts: Sequence[Examples], classes: int) -> None:
        from sklearn.ensemble import ExtraTreesClassifier

        self.classes, self.threads = classes, torch.get_num_threads()
        forest = ExtraTreesClassifier(TREES, max_features=0.3, random_state=0, n_jobs=self.threads)
        forest.fit(*map(np.concatenate, zip(*parts, strict=True)))
        self.forest = forest.set_params(n_jobs=1)  # its threads would add the trees in any order

    def answers(self, subject: Subject) -> np.ndarray:  # (M, C) float32
        """Class probabilities, as if the classes were as common as their clicks."""
        result = np.zeros((len(subject.points), self.classes), np.float32)
        for rows, inner, surroundings in subject.pieces():
            own = surroundings.smooth(self._ask(surroundings))
            result[np.ix_(rows[inner], self.forest.classes_)] = own[inner]
        superpoints = Groups.by(subject.superpoints.astype(np.int64))
        votes = superpoints.mean(result)
        result += votes[superpoints.of]
        if subject.looks.size:  # without them, nothing stops a click at the end of its thing
            raised = superpoints.mean(subject.heights[:, 1:2] > RAISED)
            traits = np.hstack([4 * superpoints.mean(subject.looks), 1.5 * raised, np.sqrt(votes)])
            near = nearness(subject.points, superpoints, traits, subject.weak, self.classes)
            result *= 1 + NEAR * near[superpoints.of]
        result[subject.weak.rows] = 0
        result[subject.weak.rows, subject.weak.labels] = 1
        return result / result.sum(axis=1, keepdims=True)

    def _ask(self, surroundings: Surroundings) -> np.ndarray:
        def ask(rows: np.ndarray) -> np.ndarray:
            return self.forest.predict_proba(surroundings.describe(rows)).astype(np.float32)

        count = len(surroundings.points)
        first, *rest = np.split(np.arange(count), range(_CHUNK, count, _CHUNK))
        with ThreadPoolExecutor(self.threads) as pool:  # the first call builds what all share
            return np.vstack([ask(first), *pool.map(ask, rest)])
