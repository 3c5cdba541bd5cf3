"""Loading the training and validation scans, one at a time."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path
from typing import Self

import numpy as np

from pointmatch.datasets.cache import cached, key_of
from pointmatch.datasets.cached_scans import CachedScan
from pointmatch.datasets.lazy import Lazy
from pointmatch.datasets.parts import Preparation
from pointmatch.datasets.records import records_of
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.survey import scale_for
from pointmatch.datasets.truth import Evaluation, Tally
from pointmatch.io.classes import UNLABELLED
from pointmatch.io.clicks import Click
from pointmatch.io.files import PathLike, open_scan
from pointmatch.io.folders import find_scans
from pointmatch.progress import with_progress
from pointmatch.supervision.matching import Matches, click_labels, match_clicks
from pointmatch.supervision.spreading import WeakLabels, spread_clicks


@dataclass(frozen=True)
class TrainingSet:
    spec: InputSpec
    scenes: Sequence[Scene]
    labels: Sequence[WeakLabels]
    tally: Tally
    truths: Sequence[np.ndarray | None]  # dense labels, for metrics alone
    key: str  # changes with the scenes and their weak labels
    paths: Sequence[Path] = ()  # of each scene's scan, if they are a user's
    clicks: Mapping[Path, Matches] = field(default_factory=dict)

    @classmethod
    def load(
        cls,
        scans: dict[str, Path],
        clicks: dict[str, list[Click]] | None,  # None takes the labels inside the scans
        preparation: Preparation,
        label_field: str | None,
        spread_radius: float | None,
        cache: Path,
    ) -> Self:
        spec = preparation.spec
        named = {name: click_labels(each, spec.classes) for name, each in (clicks or {}).items()}
        parts, matches = list[_Part](), dict[Path, Matches]()
        for name, path in with_progress(scans.items(), "Preparing scans"):
            scan = open_scan(path)
            if clicks is None:
                scan.code_field(label_field)
            else:
                scale = scale_for(scan, spec, preparation.unit)
                own = clicks.get(name, []), named.get(name, np.empty(0, np.int16))
                records = records_of(scan, (), None)
                matches[path] = match_clicks(*own, path, records, scale, spec.voxel_size)
            kept, names = CachedScan.of(scan, preparation, label_field, cache)
            parts += [_Part(kept, each, matches.get(path), spread_radius) for each in names]
        tally = reduce(Tally.__add__, map(_Part.tally, parts))
        spec.classes.require_labelled(tally.labels, path if len(scans) == 1 else path.parent)
        return cls(
            spec,
            Lazy(_Part.scene, parts),
            Lazy(_Part.weak, parts),
            tally,
            Lazy(_Part.truth, parts),
            key_of([each.entry.name for each in parts]),
            [each.scan.path for each in parts],
            matches,
        )


@dataclass(frozen=True)
class _Part:
    """One scene of a scan."""

    scan: CachedScan
    name: int
    clicks: Matches | None = None  # None takes the labels inside the scan
    spread_radius: float | None = None

    def scene(self) -> Scene:
        return self.scan.scene(self.name)

    def truth(self) -> np.ndarray | None:
        return self.scan.labels(self.name)

    def weak(self) -> WeakLabels:
        def build() -> WeakLabels:
            scene, (points, labels) = self.scene(), self._given()
            rows = scene.rows[points]
            return spread_clicks(scene.points, scene.superpoints, rows, labels, self.spread_radius)

        return cached(self.entry, WeakLabels, build)

    def tally(self) -> Tally:
        truth = None if self.clicks is None else self.truth()
        classes = len(self.scan.preparation.spec.classes)
        return Tally.of(self.scene(), self.weak(), self._given()[1], truth, classes)

    def evaluation(self) -> Evaluation:
        truth = self.truth()
        assert truth is not None
        return Evaluation(self.scene(), truth)

    @cached_property
    def entry(self) -> Path:
        given = hashlib.sha256(np.append(*self._given())).digest()
        key = key_of(self.scan.entry(self.name).name, given, self.spread_radius)
        return self.scan.folder / "weak" / f"{key}.npy"

    def _given(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of the scene's points have a label for training, and those labels."""
        if self.clicks is None:
            labels = self.evaluation().truth
            return np.flatnonzero(labels != UNLABELLED), labels[labels != UNLABELLED]
        indices, wanted = self.scene().indices, self.clicks.points.astype(np.uint32)
        points = np.searchsorted(indices, wanted)
        here = indices.take(points, mode="clip") == wanted
        return points[here], self.clicks.labels[here]


def load_evaluations(
    place: PathLike | Mapping[str, Path],
    preparation: Preparation,
    label_field: str | None,
    cache: Path,
) -> Sequence[Evaluation]:
    parts = []
    for path in with_progress(find_scans(place).values(), "Preparing scans to score"):
        scan = open_scan(path)
        scan.code_field(label_field)
        kept, names = CachedScan.of(scan, preparation, label_field, cache)
        parts += [_Part(kept, name) for name in names]
    labelled = any((each.evaluation().truth != UNLABELLED).any() for each in parts)
    preparation.spec.classes.require_labelled(
        labelled, path if isinstance(place, Mapping) else place
    )
    return Lazy(_Part.evaluation, parts)
