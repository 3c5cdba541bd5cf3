"""A forest that learns from the clicks in seconds, and then gives every point a first answer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from pointmatch.geometry.groups import Groups
from pointmatch.supervision.examples import Examples, Subject
from pointmatch.supervision.nearness import nearness
from pointmatch.supervision.shares import RAREST, estimate_shares, sharpened, typicality
from pointmatch.supervision.surroundings import RAISED, Cells, Surroundings

TREES = 64
DISTRICT = 32  # voxels: the classes' shares are measured anew in three by three such squares
_CHUNK = 16_384  # points that are answered at once


class Corrections(NamedTuple):
    """What is added to the forest's own answers. `PointMatchModule` explains each."""

    prior_shift: float
    local_prior: float
    nearness: float


class Teacher:
    def __init__(self, parts: Sequence[Examples], classes: int, corrections: Corrections) -> None:
        from sklearn.ensemble import ExtraTreesClassifier

        descriptions, labels, weights, sample = map(np.concatenate, zip(*parts, strict=True))
        self.classes, self.corrections = classes, corrections
        forest = ExtraTreesClassifier(TREES, max_features=0.3, random_state=0)
        self.forest = forest.fit(descriptions, labels, weights)
        clicked = np.bincount(labels, weights, classes) / weights.sum()
        self.shares = estimate_shares(self._votes(sample), clicked)
        own = weights == 1  # the clicks, without their companions
        shift = corrections.prior_shift * typicality(descriptions[own], labels[own], sample)
        self.factors = ((self.shares + RAREST) / (clicked + RAREST)) ** shift

    def answers(self, subject: Subject) -> np.ndarray:  # (M, C) probabilities
        result = np.empty((len(subject.points), self.classes), np.float32)
        for rows, inner, surroundings in subject.pieces():
            result[rows[inner]] = surroundings.smooth(self._ask(surroundings))[inner]
        superpoints = Groups.by(subject.superpoints.astype(np.int64))
        votes = superpoints.mean(result)
        result += votes[superpoints.of]

        local, of = Cells.of(subject.points, 0, DISTRICT, tall=True).mean(sharpened(result, 2))
        result *= ((0.3 + 0.7 * local / (self.shares + RAREST)) ** self.corrections.local_prior)[of]
        if subject.looks.size:  # without them, nothing stops a click at the end of its thing
            raised = superpoints.mean(subject.heights[:, 1:2] > RAISED)
            traits = np.hstack([4 * superpoints.mean(subject.looks), 1.5 * raised, np.sqrt(votes)])
            near = nearness(subject.points, superpoints, traits, subject.weak, self.classes)
            result *= 1 + self.corrections.nearness * near[superpoints.of]
        result[subject.weak.rows] = 0
        result[subject.weak.rows, subject.weak.labels] = 1
        return sharpened(result, 3)

    def _ask(self, surroundings: Surroundings) -> np.ndarray:
        """The shares are corrected before smoothing, or else it would wipe out thin things."""

        def ask(rows: np.ndarray) -> np.ndarray:
            votes = self._votes(surroundings.describe(rows))
            return sharpened(votes * self.factors.astype(np.float32), 1)

        count = len(surroundings.points)
        first, *rest = np.split(np.arange(count), range(_CHUNK, count, _CHUNK))
        # The forest's own threads would add the trees in any order, and so vary in the last bit.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return np.vstack([ask(first), *pool.map(ask, rest)])  # the first builds what all share

    def _votes(self, descriptions: np.ndarray) -> np.ndarray:  # (K, D) -> (K, C)
        votes = np.zeros((len(descriptions), self.classes), np.float32)
        votes[:, self.forest.classes_] = self.forest.predict_proba(descriptions)
        return votes
