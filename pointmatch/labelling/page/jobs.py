"""What the workers do. The server imports this too, and must not wait for torch."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.clicks import Click
from pointmatch.io.files import open_scan
from pointmatch.io.scan import Scan
from pointmatch.io.units import UnitName, metres_in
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
    from pointmatch.datasets.parts import Preparation
    from pointmatch.inference.classifying import labels_of
    from pointmatch.methods.devices import best_device
    from pointmatch.methods.loading import load_model

    scan, model = open_scan(path), load_model(checkpoint).to(best_device())
    labels, sure = np.full(len(scan), UNLABELLED, np.int16), np.zeros(len(scan), np.float16)
    for scene in _scenes(scan, Preparation(model.known_spec, unit=metres_in(unit))):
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
def _preparation(scans: tuple[Path, ...], unit: UnitName | None) -> "Preparation":
    from pointmatch.labelling.looking import Looking

    return Looking(scans, (), Classes((), ()), None, unit)._preparation()


def _scenes(scan: Scan, preparation: "Preparation") -> Iterator["Scene"]:
    from pointmatch.datasets.cache import cache_folder
    from pointmatch.datasets.cached_scans import CachedScan

    kept, names = CachedScan.of(scan, preparation, None, cache_folder(None))
    return map(kept.scene, names)
