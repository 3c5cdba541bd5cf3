"""A public data set in the cache. Scenes stay on disk, so memory does not follow their number."""

from collections.abc import Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from pytorch_lightning.utilities import rank_zero_only

from pointmatch.datasets.cache import building, cached, key_of
from pointmatch.datasets.items import Annotated, Item
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.truth import Evaluation, Tally, Truth
from pointmatch.errors import InputError
from pointmatch.io.classes import UNLABELLED
from pointmatch.progress import with_progress
from pointmatch.supervision.protocols import Protocol
from pointmatch.supervision.spreading import WeakLabels, spread_clicks

_BYTES_PER_WORKER = 30_000_000  # of input; for less, a process takes longer to start than it saves
_MEMORY, _MEMORY_PER_BYTE = 600_000_000, 12  # that a worker needs, and for each byte of input


@dataclass(frozen=True)
class Draw:
    """All that decides a scene's weak labels."""

    protocol: Protocol
    seed: int
    spread_radius: float | None
    listed: tuple[int, ...] | None = None  # the points, where the data set prescribes them


@dataclass
class Entries:
    """One scene's part of the cache. What is absent is built, from one reading of its files."""

    item: Item
    spec: InputSpec
    draw: Draw | None  # None where the scene is only scored
    folder: Path

    def scene(self) -> Scene:
        return cached(self.paths["scene"], Scene, lambda: prepare_scene(self._read.scan, self.spec))

    def truth(self) -> Truth:
        return cached(self.paths["truth"], Truth, lambda: self._read.truth)

    def weak(self) -> WeakLabels:
        def build() -> WeakLabels:
            assert self.draw is not None
            scene, (points, labels) = self.scene(), self._clicks
            rows, radius = scene.rows[points], self.draw.spread_radius
            return spread_clicks(scene.points, scene.superpoints, rows, labels, radius)

        return cached(self.paths["weak"], WeakLabels, build)

    def tally(self) -> Tally:
        def build() -> Tally:
            labels, classes = self._clicks[1], len(self.spec.classes)
            return Tally.of(self.scene(), self.weak(), labels, self.truth().labels, classes)

        return cached(self.paths["tally"], Tally, build)

    def exist(self) -> bool:
        return all(path.exists() for path in self.paths.values())

    def build(self) -> None:
        for kind in self.paths:
            getattr(self, kind)()

    @cached_property
    def paths(self) -> dict[str, Path]:
        files = self.item.signature
        keys = {"scene": key_of(files, self.spec.preparation), "truth": key_of(files)}
        if self.draw is not None:
            keys["weak"] = keys["tally"] = key_of(keys["scene"], self.draw)
        return {kind: self.folder / kind / f"{key}.npy" for kind, key in keys.items()}

    @cached_property
    def _read(self) -> Annotated:
        return self.item.read()

    @cached_property
    def _clicks(self) -> tuple[np.ndarray, np.ndarray]:
        """Original points, and their classes. No other dense label goes on to training."""
        draw, scene, truth, name = self.draw, self.scene(), self.truth(), self.item.name
        assert draw is not None
        if draw.listed is None:
            xy = scene.points[scene.rows, :2] * self.spec.voxel_size
            points = draw.protocol.draw(truth.labels, truth.things, xy, draw.seed, name)
        else:
            points = np.array(draw.listed, np.int64)
            if ((points < 0) | (points >= len(scene.rows))).any():
                raise InputError(
                    f"{self.item.files[0]} has {len(scene.rows):,} points, but the official list"
                    f" for {name} spans {points.min():,} to {points.max():,}."
                )
            points = points[truth.labels[points] != UNLABELLED]
        return points, truth.labels[points]


@dataclass(frozen=True)
class Prepared:
    """The scenes of a split, by their `Item`."""

    spec: InputSpec
    folder: Path
    draws: Mapping[str, Draw] = field(default_factory=dict)  # by the scene's name

    def scene(self, item: Item) -> Scene:
        return self._entries(item).scene()

    def weak(self, item: Item) -> WeakLabels:
        return self._entries(item).weak()

    def tally(self, item: Item) -> Tally:
        return self._entries(item).tally()

    def truth(self, item: Item) -> np.ndarray:
        return self._entries(item).truth().labels

    def evaluation(self, item: Item) -> Evaluation:
        entries = self._entries(item)
        return Evaluation(entries.scene(), entries.truth().labels)

    def key(self, items: Sequence[Item]) -> str:
        return key_of([self._entries(item).paths["weak"].name for item in items])

    def build(self, items: Sequence[Item], workers: int | None) -> None:
        """Prepare what the cache lacks. Of ranks that start together, one does it."""
        if not (todo := self._lacking(items)):
            return
        rank_zero_only(print)(f"Preparing {len(todo):,} scene(s) in {self.folder}", flush=True)
        with building(self.folder):
            if todo := self._lacking(todo):
                self._build(todo, min(len(todo), workers or _workers_for(todo)))

    def _build(self, items: list[Item], workers: int) -> None:
        from joblib import Parallel, delayed

        jobs = (delayed(Entries.build)(self._entries(item)) for item in items)
        try:
            finished = Parallel(workers, return_as="generator_unordered")(jobs)
            for _ in with_progress(finished, "Preparing", len(items)):
                pass
        except (BrokenProcessPool, MemoryError) as error:
            raise InputError(
                f"One of {workers} preparing processes died, most likely for lack of memory."
                " What is done is kept: go on with a lower --data.prepare_workers."
            ) from error

    def _lacking(self, items: Sequence[Item]) -> list[Item]:
        return [item for item in items if not self._entries(item).exist()]

    def _entries(self, item: Item) -> Entries:
        return Entries(item, self.spec, self.draws.get(item.name), self.folder)


def _workers_for(items: list[Item]) -> int:
    """As many as the cores, the memory and the work allow."""
    import psutil
    from joblib import cpu_count

    sizes = [item.size for item in items]
    fitting = psutil.virtual_memory().available // (_MEMORY + _MEMORY_PER_BYTE * max(sizes))
    return max(1, min(cpu_count(), fitting, sum(sizes) // _BYTES_PER_WORKER))
