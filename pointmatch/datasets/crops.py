"""Training samples: scenes or random crops of them, with weak labels only."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import Dataset, DistributedSampler

from pointmatch.datasets.batch import Batch, Graph
from pointmatch.datasets.scene import Scene
from pointmatch.geometry.tiles import window
from pointmatch.supervision.spreading import WeakLabels

THINNEST = 0.4  # a crop keeps from this share of its points to all, as scanners differ in density


class Crops(Dataset[Batch]):
    """Crop i depends on the seed and on i alone, whichever worker, rank or resumed run draws it."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        labels: Sequence[WeakLabels],
        side: float,  # in voxels
        max_points: int,
        seed: int,
        lessons: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.scenes, self.labels, self.lessons = scenes, labels, lessons
        self.side, self.max_points, self.seed = side, max_points, seed
        self.sizes = np.array([len(scene.points) for scene in scenes])
        self.clicks = np.array([len(weak.rows) for weak in labels])

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.seed, index])
        number, anchor = self._anchor(rng, at_click=index % 4 != 3)
        scene = self.scenes[number]
        centre = scene.points[anchor] + np.append(rng.uniform(-0.4, 0.4, 2) * self.side, 0)
        rows = window(scene.points, centre[:2] - self.side / 2, centre[:2] + self.side / 2)
        return _sample(self, number, scene, rows, centre, THINNEST, rng)

    def _anchor(self, rng: np.random.Generator, at_click: bool) -> tuple[int, int]:
        """A scene and a point in it: any click, or any point, with equal chances."""
        counts = self.clicks if at_click else self.sizes
        number = int(rng.choice(len(counts), p=counts / counts.sum()))
        choice = int(rng.integers(counts[number]))
        return number, int(self.labels[number].rows[choice]) if at_click else choice


@dataclass(frozen=True)
class WholeScenes(Dataset[Batch]):
    """Every scene once, then again in another order. Sample i depends on the seed and on i."""

    scenes: Sequence[Scene]
    labels: Sequence[WeakLabels]
    max_points: int
    seed: int
    lessons: Sequence[np.ndarray] | None = None

    def __getitem__(self, index: int) -> Batch:
        turn, place = divmod(index, len(self.scenes))
        number = np.random.default_rng([self.seed, turn, 1]).permutation(len(self.scenes))[place]
        scene, rng = self.scenes[number], np.random.default_rng([self.seed, index])
        return _sample(self, number, scene, np.arange(len(scene.points)), None, 1, rng)


def _sample(
    source: Crops | WholeScenes,
    number: int,
    scene: Scene,
    rows: np.ndarray,  # sorted
    centre: np.ndarray | None,  # (3,); None keeps the scene's own
    thinnest: float,
    rng: np.random.Generator,
) -> Batch:
    weak, lessons, max_points = source.labels[number], source.lessons, source.max_points
    clicks = np.arange(*np.searchsorted(weak.rows, [rows[0], rows[-1] + 1]))
    places = np.searchsorted(rows, weak.rows[clicks])
    inside = rows[places] == weak.rows[clicks]
    clicks, places = clicks[inside], places[inside]
    if thinnest < 1 or len(rows) > max_points:
        # Clicks are the last to be thinned away, which happens only if they alone fill the sample.
        order = rng.random(len(rows))
        order[places] -= 1
        count = int(np.ceil(len(rows) * rng.uniform(thinnest, 1)))
        count = min(max(count, len(clicks)), len(rows), max_points)
        rows = rows[order <= np.partition(order, count - 1)[count - 1]]

    # Where clicks of two classes share a thinned point, that point comes once for each.
    clicks = clicks[weak.spread[weak.rows[clicks]] != weak.labels[clicks]]
    labels = np.append(weak.spread.take(rows), weak.labels[clicks])
    rows = np.append(rows, weak.rows[clicks])
    points, superpoints = scene.points.take(rows, axis=0), scene.superpoints.take(rows)
    present = np.bincount(superpoints) > 0
    ranks = np.cumsum(present) - 1
    return Batch(
        torch.from_numpy(points if centre is None else points - centre.astype(np.float32)),
        torch.from_numpy(scene.features.take(rows, axis=0)),
        torch.from_numpy(ranks.take(superpoints)),
        torch.from_numpy(labels.astype(np.int64)),
        (len(rows),),
        (int(rng.integers(2**62)),),
        Graph.of(scene, np.flatnonzero(present), number) if scene.has_graph else None,
        None if lessons is None else torch.from_numpy(lessons[number].take(rows, axis=0)),
        (number, rows),
    )


class FreshIndices(DistributedSampler[int]):
    """Counts on from the crops that are done, so that none comes twice. Ranks take turns.

    It does not count epochs, as Lightning cuts the first one short when it resumes a run.
    """

    def __init__(self, per_epoch: int, ranks: int, rank: int, done: Callable[[], int]) -> None:
        super().__init__(range(per_epoch), ranks, rank, shuffle=False)  # type: ignore[arg-type]
        self.done = done

    def __iter__(self) -> Iterator[int]:
        start = self.done()
        return iter(range(start + self.rank, start + self.total_size, self.num_replicas))
