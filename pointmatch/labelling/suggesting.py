"""Where to click next, and which clicks to look at again."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pointmatch.datasets.cache import cache_folder
from pointmatch.datasets.given import Clicks, Scans, as_files, listed_clicks
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click
from pointmatch.io.files import PathLike
from pointmatch.io.folders import by_stem, find_scans, list_scans
from pointmatch.io.units import UnitName
from pointmatch.labelling.choosing import choose
from pointmatch.labelling.looking import Looking
from pointmatch.labelling.opinions import ask_forest
from pointmatch.methods.loading import load_model
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.supervision.matching import click_labels, clicks_by_scan

MAX_COUNT = 10_000
DOUBTFUL = 0.2  # the chance of its class, below which a click looks wrong
FEW = 3  # clicks of a class, below which they cannot vouch for each other
MODEL_SHARE = 0.3  # beside the forest, as a network is sure even of what it has never seen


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
    scans: Scans,
    count: int,
    model: SegmentationModule | PathLike | None = None,
    clicks: Clicks | None = None,
    unit: UnitName | None = None,
    doubt_below: float = DOUBTFUL,
) -> Suggestions:
    """The `count` places that are most worth a click, and the doubtful clicks. Nothing is written.

    Args:
        scans: Files and folders, or anything else that `ScanDataModule` takes.
        count: Of places, over all the scans.
        model: One that was trained on the clicks so far, or its checkpoint.
        clicks: Those so far, as `ScanDataModule` takes them.
        unit: That of the scans whose files state none.
        doubt_below: A click is doubted if the other clicks give its class a lower chance.
    """
    if not isinstance(count, int | np.integer) or not 0 < count <= MAX_COUNT:
        raise InputError(f"count must be a whole number from 1 to {MAX_COUNT:,}, not {count!r}.")
    named = _named(scans)
    paths, given = list(named.values()), _clicks_of(clicks, named)
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    classes = _classes(model, [click.name for own in given for click in own])
    looking = Looking(paths, given, classes, model, unit)
    pool = looking.pool(count)

    rows = np.flatnonzero(pool.clicks >= 0)
    clicked = [given[pool.scans[row]][pool.clicks[row]] for row in rows]
    labels, answers, doubts = click_labels(clicked, classes), pool.answers, []
    if len(set(labels)) > 1:
        answers, of_others = ask_forest(pool.descriptions, rows, labels, len(classes))
        if model is not None:  # the clicks may have a class that it lacks
            answers *= 1 - MODEL_SHARE
            answers[:, : len(model.classes)] += MODEL_SHARE * pool.answers
        counts = np.bincount(labels)
        for row, click, label, votes in zip(rows, clicked, labels, of_others, strict=True):
            if (chance := float(votes[label])) < doubt_below and counts[label] >= FEW:
                votes[label] = -1
                guess = classes.names[votes.argmax()]
                doubts.append(Doubt(paths[pool.scans[row]], click, guess, chance))

    chosen = np.array(choose(pool, answers, count))
    numbers, points = pool.scans[chosen], pool.points[chosen]
    guesses = (answers if model is None else pool.answers)[chosen]
    names = [classes.names[each.argmax()] if each.size else None for each in guesses]
    found = zip(numbers, points, looking.coordinates(numbers, points).tolist(), names, strict=True)
    places = [Place(paths[n], int(point), tuple(xyz), name) for n, point, xyz, name in found]
    return Suggestions(places, sorted(doubts, key=lambda doubt: doubt.chance))


def _named(scans: Any) -> dict[str, Path]:
    listed = scans if isinstance(scans, list | tuple) else [scans]
    if listed and all(isinstance(each, str | os.PathLike) for each in listed):
        return by_stem(list_scans(listed)[0])
    return find_scans(as_files([] if scans is None else scans, cache_folder(None)) or {})


def _clicks_of(clicks: Any, scans: dict[str, Path]) -> list[list[Click]]:
    """Those of each scan. There may be none yet, and they may be `Click`s by the scan's name."""
    if isinstance(clicks, str | os.PathLike):
        clicks = clicks_by_scan(clicks, scans)
    by_name = clicks if isinstance(clicks, Mapping) else {"": [] if clicks is None else clicks}
    if not all(isinstance(click, Click) for own in by_name.values() for click in own):
        by_name = listed_clicks(clicks, scans)
    if lost := [name for name, own in by_name.items() if len(own) and name not in scans]:
        raise InputError(f"The clicks of {lost[0]!r} have no scan. There are {', '.join(scans)}.")
    return [list(by_name.get(name, ())) for name in scans]


def _classes(model: SegmentationModule | None, names: list[str]) -> Classes:
    """The model's classes, and then those that only the clicks have."""
    known = Classes((), ()) if model is None else model.classes
    added = Classes.from_names(name for name in names if known.index(name) is None)
    return Classes(known.names + added.names, known.codes + added.codes)
