"""A sample of the scans' points, and all that is known of each. No label in a scan is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from pointmatch.datasets.features import FEATURES
from pointmatch.datasets.parts import Preparation, map_scenes
from pointmatch.datasets.scene import Scene
from pointmatch.inference.classifying import labels_of
from pointmatch.io.scan import Scan
from pointmatch.supervision.examples import Subject
from pointmatch.supervision.matching import TOLERANCE, Matches
from pointmatch.supervision.spreading import spread_clicks

NEIGHBOURS = 16  # thinned points that tell whether a place lies on a border
Views = Callable[[Scene], np.ndarray]  # (V, M, C) a model's probabilities; called from threads


@dataclass(frozen=True)
class Pool:
    scans: np.ndarray  # (P,) the number of each point's scan
    points: np.ndarray  # (P,) its place in the file
    clicks: np.ndarray  # (P,) the number of its click in that scan, or -1
    masses: np.ndarray  # (P,) how many points it stands for; 0 for a click
    descriptions: np.ndarray  # (P, D) the teacher's
    answers: np.ndarray  # (P, C) the model's probabilities; (P, 0) without one
    disagreement: np.ndarray  # (P,) between the model's views, from 0 to 1
    inside: np.ndarray  # (P,) the share of its neighbours that seem to be of its kind
    settled: np.ndarray  # (P,) bool: whether a click spreads to it, or lies next to it

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def joined(cls, pools: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in pools]) for f in fields(cls)))


def sample_scan(
    number: int,
    scan: Scan,
    clicks: Matches,
    preparation: Preparation,
    views: Views | None,
    share: float,  # of its points
) -> list[Pool]:
    spec = preparation.spec
    from_file = np.repeat([bool(FEATURES[name].fields) for name in spec.features], spec.groups)

    def sample(scene: Scene) -> Pool:
        # A thinned point stands for one of its own, or for each that was clicked.
        hits = np.flatnonzero(np.isin(scene.indices, clicks.points))
        hit, click = np.nonzero(scene.indices[hits, None] == clicks.points)
        hits = hits[hit]
        weak = spread_clicks(
            scene.points, scene.superpoints, scene.rows[hits], clicks.labels[click], None
        )
        found = None if views is None else views(scene)
        kinds = scene.superpoints if found is None else labels_of(found.mean(axis=0))
        rng = np.random.default_rng([number, len(scene.rows)])
        free = np.flatnonzero(~np.isin(scene.rows, scene.rows[hits]))
        drawn = rng.choice(free, min(len(free), int(share * len(scene.rows)) + 1), replace=False)
        own = np.append(drawn, hits)
        rows = scene.rows[own]
        answers = np.zeros((1, len(rows), 0), np.float32) if found is None else found[:, rows]
        subject = Subject(scene.points, scene.features[:, from_file], scene.superpoints, weak)
        away, _ = KDTree(scene.points[weak.rows]).query(scene.points[rows])
        return Pool(
            np.full(len(own), number),
            scene.indices[own],
            np.append(np.full(len(drawn), -1), click),
            np.append(np.full(len(drawn), len(free) / max(len(drawn), 1)), np.zeros(len(hits))),
            subject.describe(rows),
            answers.mean(axis=0),
            np.ptp(answers, axis=0).sum(axis=1).clip(max=2) / 2,
            _inside(scene.points, kinds, rows),
            (weak.spread[rows] >= 0) | (away < TOLERANCE),
        )

    # Which points are noise is a label too.
    return map_scenes(sample, scan, replace(preparation, spared=()))


def _inside(points: np.ndarray, kinds: np.ndarray, rows: np.ndarray) -> np.ndarray:  # (K,)
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    _, near = tree.query(points[rows], range(1, min(NEIGHBOURS, len(points)) + 1))
    return (kinds[near] == kinds[rows, None]).mean(axis=1)
