"""Scoring classified files against true ones, a chunk at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pointmatch.datasets.records import chunks_with, usable
from pointmatch.errors import InputError
from pointmatch.geometry.bounds import Bounds
from pointmatch.inference.scores import Scores, confusion_matrix
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.files import PathLike, open_scan
from pointmatch.io.folders import find_scans
from pointmatch.io.scan import Scan
from pointmatch.progress import with_progress

_MAX_CODES = 1000


def score_files(
    predicted: PathLike, truth: PathLike, classes: Classes | None, label_field: str | None = None
) -> Scores:
    """Score every true scan. Without `classes`, each code in the truth is a class."""
    predictions, truths = find_scans(predicted), find_scans(truth)
    if Path(predicted).is_file() and Path(truth).is_file():
        predictions = dict(zip(truths, predictions.values(), strict=True))
    elif Path(predicted).is_file():  # one prediction, and the folder that holds its truth
        truths = {name: truths[name] for name in predictions if name in truths} or truths
    for name, path in truths.items():
        if name not in predictions:
            raise InputError(f"{path} has no prediction of that name in {predicted}.")
    classes = classes or _each_code(truths.values(), label_field)

    confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
    for name, path in with_progress(truths.items(), "Scoring"):
        confusion += _compare(open_scan(predictions[name]), open_scan(path), classes, label_field)
    classes.require_labelled(int(confusion.sum()), truth)
    return Scores(classes.names, confusion)


def _each_code(paths: Iterable[Path], label_field: str | None) -> Classes:
    codes: set[int] = set()
    for scan in map(open_scan, paths):
        field = scan.code_field(label_field)
        for chunk in scan.chunks([field]):
            found = np.unique(chunk[field])
            found = found[np.isfinite(found) & (found >= 0)]
            codes.update(map(int, found))
            if len(codes) > _MAX_CODES or (found % 1).any():
                raise InputError(f"{scan.path}: {field} holds no class codes. Name --label_field.")
    return Classes(tuple(map(str, sorted(codes))), tuple((code,) for code in sorted(codes)))


def _compare(guess: Scan, true: Scan, classes: Classes, label_field: str | None) -> np.ndarray:
    if len(guess) != len(true):
        raise InputError(
            f"{guess.path} has {len(guess):,} points, but {true.path} has {len(true):,}."
        )
    field, guesses = true.code_field(label_field), _labelled(guess, classes)
    places, given = np.empty((0, 3)), np.empty(0, np.int16)
    confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
    moved, bounds = 0.0, Bounds()
    for chunk in chunks_with(true, [field]):
        xyz, count = chunk.xyz(), len(chunk)
        while len(given) < count:  # two formats cut their chunks in different places
            more = next(guesses)
            places, given = np.vstack([places, more[0]]), np.append(given, more[1])
        labels = np.where(usable(true, chunk, xyz), classes.to_labels(chunk[field]), UNLABELLED)
        confusion += confusion_matrix(labels, given[:count], len(classes))
        moved = np.fmax(moved, np.fmax.reduce(np.abs(xyz - places[:count]), axis=None))
        bounds.add(xyz)
        places, given = places[count:], given[count:]
    # Another tool may have rounded the coordinates, but a changed order moves them far.
    if moved > 0.01 * max(bounds.span, 1):
        raise InputError(f"{guess.path} does not hold the points of {true.path} in their order.")
    return confusion


def _labelled(scan: Scan, classes: Classes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    field = scan.code_field()
    return ((chunk.xyz(), classes.to_labels(chunk[field])) for chunk in scan.chunks([field]))
