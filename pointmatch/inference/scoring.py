"""Scoring classified files against true ones."""

from pathlib import Path

import numpy as np

from pointmatch.errors import InputError
from pointmatch.inference.scores import Scores, confusion_matrix
from pointmatch.io.classes import Classes
from pointmatch.io.files import PathLike, read_scan
from pointmatch.io.folders import find_scans
from pointmatch.io.scan import Scan
from pointmatch.progress import with_progress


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
    if classes is None:
        codes = np.unique(
            np.concatenate([np.unique(read_scan(p).codes(label_field)) for p in truths.values()])
        )
        codes = codes[codes >= 0].astype(int).tolist()
        classes = Classes(tuple(map(str, codes)), tuple((code,) for code in codes))

    confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
    for name, path in with_progress(truths.items(), "Scoring"):
        true, guess = read_scan(path), read_scan(predictions[name])
        _require_same_points(guess, true)
        labels = true.labels(classes, label_field), guess.labels(classes)
        confusion += confusion_matrix(*labels, len(classes))
    classes.require_labelled(int(confusion.sum()), truth)
    return Scores(classes.names, confusion)


def _require_same_points(guess: Scan, true: Scan) -> None:
    if len(guess) != len(true):
        raise InputError(
            f"{guess.path} has {len(guess):,} points, but {true.path} has {len(true):,}."
        )
    # Another tool may have rounded the coordinates, but a changed order moves them far.
    if np.abs(guess.xyz - true.xyz).max() > 0.01 * max(np.ptp(true.xyz, axis=0).max(), 1):
        raise InputError(f"{guess.path} does not hold the points of {true.path} in their order.")
