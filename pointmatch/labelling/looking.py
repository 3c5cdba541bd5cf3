"""Going through scans of any size for a pool of places. No label in them is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pointmatch.datasets import survey
from pointmatch.datasets.parts import BLOCK, Preparation, map_scenes
from pointmatch.datasets.records import records_of
from pointmatch.datasets.scene import Scene
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click
from pointmatch.io.files import open_scan
from pointmatch.io.units import UnitName, metres_in
from pointmatch.labelling.pool import Answers, Pool
from pointmatch.methods.devices import on_every_device, taking_turns
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.progress import with_progress
from pointmatch.supervision.matching import click_labels, match_clicks
from pointmatch.threads import in_parallel

POOL = 40_000  # points from which the places are chosen


@dataclass(frozen=True)
class Looking:
    paths: Sequence[Path]
    clicks: Sequence[Sequence[Click]]  # of each scan
    classes: Classes
    model: SegmentationModule | None
    unit: UnitName | None

    def pool(self, count: int) -> Pool:
        """With at least so many places that are not clicked."""
        preparation, sizes = self._preparation(), [len(open_scan(path)) for path in self.paths]
        share, numbers = POOL / sum(sizes), range(len(sizes))

        def sample(number: int) -> list[Pool]:
            return self._sample(number, preparation, ask, share)

        with self._asking() as ask:
            while True:
                # A large scan keeps all cores busy by itself.
                found = map(sample, numbers) if max(sizes) > BLOCK else in_parallel(sample, numbers)
                parts = [p for own in with_progress(found, "Looking", len(sizes)) for p in own]
                if (free := sum((part.clicks < 0).sum() for part in parts)) >= count:
                    return Pool.joined(parts)
                if share >= 1:
                    raise InputError(f"The scans have {free:,} places to click, not {count:,}.")
                share *= 8  # most points are withheld, or lie on top of each other

    def coordinates(self, scans: np.ndarray, points: np.ndarray) -> np.ndarray:  # (K, 3)
        """Of these points of these scans, as in the files."""
        xyz = np.empty((len(points), 3))
        for number in np.unique(scans):
            start = 0
            for chunk in open_scan(self.paths[number]).chunks([]):
                here = (scans == number) & (points >= start) & (points < start + len(chunk))
                xyz[here] = chunk.xyz()[points[here] - start]
                start += len(chunk)
        return xyz

    def _sample(
        self,
        number: int,
        preparation: Preparation,
        ask: Callable[[Scene], Answers | None],
        share: float,
    ) -> list[Pool]:
        scan, clicks, spec = open_scan(self.paths[number]), self.clicks[number], preparation.spec
        scale, records = survey.scale_for(scan, spec, preparation.unit), records_of(scan, (), None)
        labels = click_labels(clicks, self.classes)
        matches = match_clicks(clicks, labels, scan.path, records, scale, spec.voxel_size)

        def sample(scene: Scene) -> Pool:
            return Pool.of(
                number, scene, scene.features[:, spec.from_file], matches, ask(scene), share
            )

        return map_scenes(sample, scan, preparation)

    @contextmanager
    def _asking(self) -> Iterator[Callable[[Scene], Answers | None]]:
        if self.model is None:
            yield lambda _: None
            return
        models = on_every_device(self.model)
        full, fast = taking_turns(models, fast=False), taking_turns(models, fast=True)
        with self.model.evaluating():  # here, as the threads would end it for each other
            yield lambda scene: Answers(full(scene), fast(scene))

    def _preparation(self) -> Preparation:
        if self.model is None:
            return surveyed(self.paths, self.unit)
        # Which points are noise is a label too.
        return replace(self.model.preparation(unit=self.unit), partition=True, spared=())


def surveyed(paths: Sequence[Path], unit: UnitName | None) -> Preparation:
    """That which a fit would choose, before there are classes."""
    unstated = metres_in(unit)
    return Preparation(survey.chosen_spec(paths, unstated)[0], unit=unstated)
