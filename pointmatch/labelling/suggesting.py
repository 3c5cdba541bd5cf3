"""Where to click next, and which clicks to look at again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike as AnyPath
from pathlib import Path
from statistics import mode

import numpy as np

from pointmatch.datasets import survey
from pointmatch.datasets.parts import BLOCK, Preparation
from pointmatch.datasets.records import records_of
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, require_checked
from pointmatch.io.files import PathLike, open_scan
from pointmatch.io.folders import by_stem, list_scans
from pointmatch.io.units import UnitName, factors, metres_in, stated_unit
from pointmatch.labelling.choosing import choose
from pointmatch.labelling.opinions import ask_forest
from pointmatch.labelling.pool import Pool, Views, sample_scan
from pointmatch.methods.devices import on_every_device, taking_turns
from pointmatch.methods.loading import load_model
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.progress import with_progress
from pointmatch.supervision.matching import click_labels, clicks_by_scan, match_clicks
from pointmatch.threads import in_parallel

POOL = 40_000  # points from which the places are chosen
DOUBTFUL = 0.25  # the chance of its own class, below which a click looks wrong


@dataclass(frozen=True)
class Place:
    scan: Path
    point: int  # its place in the file
    xyz: tuple[float, float, float]  # as in the file
    guess: str | None  # the name of a class; None with neither a model nor clicks of two classes


@dataclass(frozen=True)
class Doubt:
    scan: Path
    click: Click
    guess: str  # the likeliest other class
    chance: float  # of the clicked class


@dataclass(frozen=True)
class Suggestions:
    places: list[Place]  # best first
    doubts: list[Doubt]  # the clicks that look wrong, worst first


def suggest(
    scans: PathLike | Sequence[PathLike],
    count: int,
    model: SegmentationModule | PathLike | None = None,
    clicks: PathLike | Mapping[str, Sequence[Click]] | None = None,
    unit: UnitName | None = None,
    doubt_below: float = DOUBTFUL,
) -> Suggestions:
    """The `count` places that are most worth a click, and the doubtful clicks. Nothing is written.

    Args:
        scans: A scan or a folder of scans, or several.
        count: Of places, over all the scans.
        model: One that was trained on the clicks so far, or its checkpoint.
        clicks: A folder with NAME.txt for the scan NAME.*, one such file, or the clicks by NAME.
        unit: That of the scans whose files state none.
        doubt_below: A click is doubted if the chance of its class is lower than this.
    """
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"count must be a whole number above 0, not {count!r}.")
    paths = by_stem(list_scans([scans] if isinstance(scans, str | AnyPath) else scans)[0])
    if not isinstance(clicks, Mapping | None):
        clicks = clicks_by_scan(clicks, paths)
    given = [list((clicks or {}).get(name, ())) for name in paths]
    require_checked(click for own in given for click in own)
    if isinstance(model, str | AnyPath):
        model = load_model(model)
    files = list(paths.values())
    preparation = _surveyed(files, unit) if model is None else model.preparation(unit=unit)
    classes = _with_names(preparation.spec.classes, [c.name for own in given for c in own])

    if model is None:
        pool = _pool(files, given, classes, preparation, None, count)
    else:
        with model.evaluating():
            answer = taking_turns(on_every_device(model), fast=False)
            pool = _pool(files, given, classes, preparation, lambda s: answer(s)[None], count)
    rows = np.flatnonzero(pool.clicks >= 0)
    clicked = [given[pool.scans[row]][pool.clicks[row]] for row in rows]
    labels = click_labels(clicked, classes)
    answers, doubts = pool.answers, []
    if answers.size:
        answers = np.pad(answers, ((0, 0), (0, len(classes) - answers.shape[1])))
    if len(set(labels)) > 1:
        forest = ask_forest(pool.descriptions, rows, labels, len(classes))
        answers = (answers + forest.everywhere) / 2 if answers.size else forest.everywhere
        for row, click, label, votes in zip(rows, clicked, labels, forest.of_others, strict=True):
            if (chance := float(votes[label])) < doubt_below:
                votes[label] = -1
                guess = classes.names[votes.argmax()]
                doubts.append(Doubt(files[pool.scans[row]], click, guess, chance))

    chosen = np.array(choose(pool, answers, count))
    guesses = pool.answers if pool.answers.size else answers
    xyz = _coordinates(files, pool.scans[chosen], pool.points[chosen])
    places = [
        Place(
            files[pool.scans[row]],
            int(pool.points[row]),
            tuple(place),
            classes.names[guesses[row].argmax()] if guesses.size else None,
        )
        for row, place in zip(chosen, xyz.tolist(), strict=True)
    ]
    return Suggestions(places, sorted(doubts, key=lambda doubt: doubt.chance))


def _surveyed(paths: list[Path], unit: UnitName | None) -> Preparation:
    """As a fit would prepare them."""
    unstated = metres_in(unit)
    stated = [own.horizontal for path in paths if (own := stated_unit(open_scan(path)))]
    metres = unstated or mode(stated or [1.0])
    scans = map(open_scan, with_progress(paths, "Surveying scans"))
    surveys = [survey.Survey.of(scan, factors(scan, metres, unstated)) for scan in scans]
    chosen = survey.choose_voxel_size(surveys), survey.choose_features(surveys)
    return Preparation(InputSpec(Classes((), ()), *chosen, level=True, unit=metres), unit=unstated)


def _with_names(classes: Classes, names: list[str]) -> Classes:
    """The clicks may have a class that the model lacks."""
    added = Classes.from_names(name for name in names if classes.index(name) is None)
    return replace(classes, names=classes.names + added.names, codes=classes.codes + added.codes)


def _pool(
    paths: list[Path],
    clicks: list[list[Click]],
    classes: Classes,
    preparation: Preparation,
    views: Views | None,
    count: int,
) -> Pool:
    spec, sizes = preparation.spec, [len(open_scan(path)) for path in paths]
    share = max(POOL, 4 * count) / sum(sizes)

    def sample(number: int) -> list[Pool]:
        scan, own = open_scan(paths[number]), clicks[number]
        scale, records = factors(scan, spec.unit, preparation.unit), records_of(scan, (), None)
        labels = click_labels(own, classes)
        matches = match_clicks(own, labels, scan.path, records, scale, spec.voxel_size)
        return sample_scan(number, scan, matches, preparation, views, share)

    # A large scan keeps all cores busy by itself.
    numbers = range(len(paths))
    found = map(sample, numbers) if max(sizes) > BLOCK else in_parallel(sample, numbers)
    parts = [part for own in with_progress(found, "Looking", len(paths)) for part in own]
    if (free := sum((part.clicks < 0).sum() for part in parts)) < count:
        raise InputError(f"The scans have only {free:,} places left to click, not {count:,}.")
    return Pool.joined(parts)


def _coordinates(paths: list[Path], scans: np.ndarray, points: np.ndarray) -> np.ndarray:  # (K, 3)
    xyz = np.empty((len(points), 3))
    for number in np.unique(scans):
        start = 0
        for chunk in open_scan(paths[number]).chunks([]):
            here = (scans == number) & (points >= start) & (points < start + len(chunk))
            xyz[here] = chunk.xyz()[points[here] - start]
            start += len(chunk)
    return xyz
