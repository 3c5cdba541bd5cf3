"""What the workers do. The server imports this too, and must not wait for torch."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pointmatch.datasets.records import records_of
from pointmatch.errors import InputError, message_of
from pointmatch.io.classes import UNLABELLED
from pointmatch.io.clicks import Click
from pointmatch.io.files import open_scan
from pointmatch.io.scan import Scan, stamp_of
from pointmatch.io.units import UnitName
from pointmatch.labelling.page.picture import Answers

if TYPE_CHECKING:
    from pointmatch.datasets.parts import Preparation
    from pointmatch.datasets.scene import Scene

Clicks = Mapping[str, list[Click]]


class Guess(NamedTuple):
    scan: str
    xyz: tuple[float, float, float]
    name: str | None


def superpoints(path: Path, scans: tuple[Path, ...], unit: UnitName | None) -> np.ndarray:  # (N,)
    """As a fit on these scans finds them, which then has this one in its cache."""
    scan, start = open_scan(path), 0
    ids = np.full(len(scan), UNLABELLED, np.int32)
    for scene in _scenes(scan, _preparation(scans, unit)):
        ids[scene.indices] = start + scene.superpoints[scene.rows]
        start += int(scene.superpoints.max()) + 1
    return ids


def answers(path: Path, checkpoint: Path, unit: UnitName | None, fast: bool) -> Answers:
    from pointmatch.inference.classifying import labels_of
    from pointmatch.methods.devices import best_device
    from pointmatch.methods.loading import load_model

    scan, model = open_scan(path), load_model(checkpoint).to(best_device())
    labels, sure = np.full(len(scan), UNLABELLED, np.int16), np.zeros(len(scan), np.float16)
    for scene in _scenes(scan, model.preparation(unit=unit)):
        found = model.probabilities(scene, fast).numpy()
        labels[scene.indices] = labels_of(found)[scene.rows]
        sure[scene.indices] = found.max(axis=1)[scene.rows]
    return Answers(model.classes.names, labels, sure)


def guesses(
    scans: list[Path], count: int, model: Path | None, clicks: Clicks, unit: UnitName | None
) -> list[Guess]:
    from pointmatch.labelling.suggesting import suggest

    found = suggest(scans, count, model, clicks, unit)
    return [Guess(place.scan.stem, place.xyz, place.guess) for place in found.places]


def damaged(scans: Mapping[str, Path]) -> dict[str, str]:
    """Those that cannot be read to their end, and why."""
    causes = {}
    for name, path in scans.items():
        try:
            _read_through(path, stamp_of(path))
        except (InputError, OSError) as error:
            causes[name] = message_of(error)
    return causes


def train(
    configure: Callable[..., Any],  # as `load_config`, with its name given
    model: dict[str, Any],
    data: dict[str, Any],
    clicks: Clicks,
    checkpoint: Path,
    report: Callable[[float], None],
) -> None:
    from pointmatch.labelling.page.snapshots import fit_with_snapshots

    fit_with_snapshots(configure(model, data | {"clicks": clicks}), checkpoint, report)


@cache
def _read_through(path: Path, _stamp: object) -> None:
    if not sum(map(len, records_of(open_scan(path), [], None))):
        raise InputError(f"{path} is empty.")


@cache
def _preparation(scans: tuple[Path, ...], unit: UnitName | None) -> "Preparation":
    from pointmatch.labelling.looking import surveyed

    return surveyed(scans, unit)


def _scenes(scan: Scan, preparation: "Preparation") -> Iterator["Scene"]:
    from pointmatch.datasets.cache import cache_folder
    from pointmatch.datasets.cached_scans import CachedScan

    kept, names = CachedScan.of(scan, preparation, None, cache_folder(None))
    return map(kept.scene, names)
