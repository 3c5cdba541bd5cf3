"""Loading the training and validation scans, one at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Self

import numpy as np

from pointmatch.datasets.cache import CachedScan, key_of
from pointmatch.datasets.lazy import Lazy
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.truth import Evaluation, Tally
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.clicks import Click
from pointmatch.io.files import PathLike, read_scan
from pointmatch.io.folders import find_scans
from pointmatch.io.scan import Scan
from pointmatch.progress import with_progress
from pointmatch.supervision.matching import click_labels, click_points
from pointmatch.supervision.spreading import WeakLabels, spread_clicks


@dataclass(frozen=True)
class TrainingSet:
    spec: InputSpec
    scenes: Sequence[Scene]
    labels: Sequence[WeakLabels]
    tally: Tally
    truths: Sequence[np.ndarray | None]  # dense labels, for metrics alone
    key: str  # changes with the scenes and their weak labels

    @classmethod
    def load(
        cls,
        scans: dict[str, Path],
        clicks: dict[str, list[Click]] | None,  # None takes the labels inside the scans
        spec: InputSpec,
        label_field: str | None,
        spread_radius: float | None,
        cache: Path,
    ) -> Self:
        classes = spec.classes
        named = {name: click_labels(each, classes) for name, each in (clicks or {}).items()}
        kept, weak, tallies = [], [], []
        for name, path in with_progress(scans.items(), "Preparing scans"):
            scan = read_scan(path)
            if clicks is None:
                labels = scan.labels(classes, label_field)
                points = np.flatnonzero(labels != UNLABELLED)
                labels = labels[points]
            else:
                points = click_points(clicks.get(name, []), scan, spec.voxel_size)
                labels = named.get(name, np.empty(0, np.int16))
            kept.append(CachedScan.of(scan, spec, cache))
            scene = kept[-1].scene()
            weak.append(
                spread_clicks(
                    scene.points, scene.superpoints, scene.rows[points], labels, spread_radius
                )
            )
            truth = None if clicks is None else _truth(scan, classes, label_field)
            tallies.append(Tally.of(scene, weak[-1], labels, truth, len(classes)))
        tally = reduce(Tally.__add__, tallies)
        classes.require_labelled(tally.labels, path if len(scans) == 1 else path.parent)
        truths = Lazy(partial(_read_truth, classes, label_field), list(scans.values()))
        clicked = [hashlib.sha256(np.append(w.rows, w.labels)).digest() for w in weak]
        key = key_of([each.entry.name for each in kept], clicked, spread_radius)
        return cls(spec, Lazy(CachedScan.scene, kept), weak, tally, truths, key)


def _truth(scan: Scan, classes: Classes, label_field: str | None) -> np.ndarray | None:
    return scan.labels(classes, label_field) if scan.label_field(label_field) else None


def _read_truth(classes: Classes, label_field: str | None, path: Path) -> np.ndarray | None:
    return _truth(read_scan(path), classes, label_field)


def load_evaluations(
    place: PathLike, spec: InputSpec, label_field: str | None, cache: Path
) -> Sequence[Evaluation]:
    kept = []
    for path in with_progress(find_scans(place).values(), "Preparing scans to score"):
        scan = read_scan(path)
        truth = scan.labels(spec.classes, label_field)
        kept.append((CachedScan.of(scan, spec, cache), truth))
    spec.classes.require_labelled(sum(int((each != UNLABELLED).sum()) for _, each in kept), place)
    return Lazy(_evaluation, kept)


def _evaluation(kept: tuple[CachedScan, np.ndarray]) -> Evaluation:
    return Evaluation(kept[0].scene(), kept[1])
