"""A sample of the scans' points, and all that is known of each but its label."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from pointmatch.datasets.scene import Scene
from pointmatch.inference.classifying import labels_of
from pointmatch.supervision.examples import Subject
from pointmatch.supervision.matching import TOLERANCE, Matches
from pointmatch.supervision.spreading import spread_clicks

NEIGHBOURS = 16  # thinned points that tell whether a place lies on a border


class Answers(NamedTuple):
    """A model's (M, C) probabilities for a scene."""

    full: np.ndarray
    first_view: np.ndarray


@dataclass(frozen=True)
class Pool:
    scans: np.ndarray  # (P,) the number of each point's scan
    points: np.ndarray  # (P,) its place in the file
    clicks: np.ndarray  # (P,) the number of its click in that scan, or -1
    masses: np.ndarray  # (P,) how many points it stands for; 0 for a click
    descriptions: np.ndarray  # (P, D) the teacher's
    answers: np.ndarray  # (P, C) the model's probabilities; (P, 0) without one
    disagreement: np.ndarray  # (P,) between the model's views, from 0 to 1
    inside: np.ndarray  # (P,) the share of its neighbours in its superpoint and of its class
    settled: np.ndarray  # (P,) bool: whether a click spreads to it
    beside: np.ndarray  # (P,) bool: whether one lies next to it

    @classmethod
    def of(
        cls,
        number: int,
        scene: Scene,
        looks: np.ndarray,  # (M, F) as in `Surroundings`
        clicks: Matches,
        answers: Answers | None,
        share: float,  # of its points
    ) -> Self:
        none = np.empty((len(scene.points), 0), np.float32)
        full, first_view = answers or (none, none)
        guesses = labels_of(full) if answers else np.zeros(len(full), np.int16)
        own, hits = _clicked(scene, clicks)
        clicked = scene.rows[hits]
        weak = spread_clicks(scene.points, scene.superpoints, clicked, clicks.labels[own], None)

        sizes = np.bincount(scene.rows, minlength=len(scene.points))
        sizes[clicked] = 0
        rng = np.random.default_rng([number, len(sizes)])
        drawn, masses = _draw(sizes, guesses, int(share * len(scene.rows)) + 1, rng)
        first = np.full(len(sizes), np.iinfo(scene.indices.dtype).max, scene.indices.dtype)
        np.minimum.at(first, scene.rows, scene.indices)  # a real point for each thinned one

        rows = np.append(drawn, clicked)
        away, _ = KDTree(scene.points[clicked]).query(scene.points[rows])
        tree = KDTree(scene.points, balanced_tree=False, compact_nodes=False)
        _, near = tree.query(scene.points[rows], range(1, min(NEIGHBOURS, len(sizes)) + 1))
        alike = [kinds[near] == kinds[rows, None] for kinds in (scene.superpoints, guesses)]
        return cls(
            np.full(len(rows), number),
            np.append(first[drawn], scene.indices[hits]),
            np.append(np.full(len(drawn), -1), own),
            np.append(masses, np.zeros(len(own))),
            Subject(scene.points, looks, scene.superpoints, weak).describe(rows),
            full[rows],
            np.abs(full[rows] - first_view[rows]).sum(axis=1) / 2,
            np.logical_and(*alike).mean(axis=1),
            weak.spread[rows] >= 0,
            away < TOLERANCE,
        )

    @classmethod
    def joined(cls, pools: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in pools]) for f in fields(cls)))


def _clicked(scene: Scene, clicks: Matches) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the clicks in this scene, and which of its points each is on."""
    hits = np.flatnonzero(np.isin(scene.indices, clicks.points))
    hits = hits[scene.indices[hits].argsort()]
    own = np.flatnonzero(np.isin(clicks.points, scene.indices[hits]))
    return own, hits[np.searchsorted(scene.indices[hits], clicks.points[own])]


def _draw(
    sizes: np.ndarray,  # (M,) the points that each thinned one stands for
    guesses: np.ndarray,  # (M,)
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:  # rows, and their masses
    """Priority sampling (Duffield et al., 2007), which here favours the classes that seem rare."""
    rows = np.flatnonzero(sizes)
    if len(rows) <= count:
        return rows, sizes[rows]
    favour = np.bincount(guesses[rows], sizes[rows])[guesses[rows]] ** -0.5
    priorities = sizes[rows] * favour / (1 - rng.random(len(rows)))
    last, *kept = np.argpartition(priorities, -count - 1)[-count - 1 :]
    kept.sort()
    return rows[kept], np.maximum(sizes[rows[kept]], priorities[last] / favour[kept])
