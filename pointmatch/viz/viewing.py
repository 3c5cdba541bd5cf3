"""The layers of a user's scan: from its own fields, a model, clicks and a true scan."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pointmatch.datasets.features import FEATURES
from pointmatch.datasets.given import Clicks, listed_clicks
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import UNCHECKED, Click, read_clicks
from pointmatch.io.files import PathLike, as_scan, open_scan
from pointmatch.io.folders import list_files, list_scans, loosely
from pointmatch.io.scan import Scan
from pointmatch.io.units import UnitName
from pointmatch.supervision.matching import click_labels, match_clicks
from pointmatch.viz import COLOURINGS
from pointmatch.viz.guessing import guess_classes
from pointmatch.viz.layers import Layers
from pointmatch.viz.sampling import Sampled

if TYPE_CHECKING:
    from pointmatch.methods.segmentation import SegmentationModule

_CONFIDENCE, _COLOUR = "class_confidence", FEATURES["colour"]


def scan_layers(
    scan: Any,  # what `as_scan` takes
    wanted: Sequence[str] = (),
    model: "SegmentationModule | None" = None,
    codes: Any = None,  # (N,) a prediction, in place of the model's
    clicks: PathLike | Clicks | None = None,
    truth: Any = None,  # a scan, its file or folder, or (N,) codes
    classes: Classes | None = None,
    label_field: str | None = None,
    unit: UnitName | None = None,
) -> Layers:
    """The labels inside the scan are the truth beside a prediction, and else its classes."""
    if unknown := [each for each in wanted if each not in COLOURINGS]:
        raise InputError(f"color must be some of {', '.join(COLOURINGS)}, not {unknown[0]!r}.")
    scan = as_scan(scan)
    picks = [  # suggested places are drawn as their guesses
        replace(each, name=each.name.lstrip(UNCHECKED) or "suggested")
        for each in _clicks_of(scan, clicks)
    ]
    predicted = model is not None or codes is not None
    field = scan.code_field(label_field) if label_field and truth is None else scan.label_field()
    sample = Sampled(scan, [*_COLOUR.fields, _CONFIDENCE, *([field] if field else [])])
    own, confidence = sample.fields.get(field or ""), sample.fields.get(_CONFIDENCE)
    if own is not None and confidence is None and (own == own[0]).all() and own[0] in (0, 1):
        own = None  # never classified
    true = None if truth is None else _true_codes(sample, truth, label_field)
    if predicted:
        true = own if true is None and confidence is None else true  # else `own` is a model's
        own, confidence = None if codes is None else _sampled(sample, codes, "prediction"), None
    if model is not None:
        classes = model.known_spec.classes
    elif classes is None:
        given = [each for each in (own, true) if each is not None]
        names = [click.name for click in picks]
        if own is not None and true is not None and len({3, 4, 5} & set(np.unique(own))) == 1:
            names.append("vegetation")  # a model writes one code for all three of ASPRS
        classes = guess_classes(scan, given, names)
    labels, true = (None if each is None else classes.to_labels(each) for each in (own, true))
    places, click_classes = _places(sample, picks), click_labels(picks, classes)

    superpoints, preparation = None, None if model is None else model.preparation(unit=unit)
    if model is not None and codes is None:
        from pointmatch.methods.devices import taking_turns

        with model.evaluating():
            answer = taking_turns([model], False)
            superpoints, labels, confidence = sample.answers(preparation, answer)
    elif "superpoint" in wanted:
        superpoints = sample.answers(preparation)[0]
    rgb = None
    if _COLOUR.is_in(scan):
        channels = [np.nan_to_num(sample.fields[name]) for name in _COLOUR.fields]
        rgb = np.column_stack(list(_COLOUR.measure(channels, np.max(channels)))).clip(0, 1)
    true = true if true is not None and (true >= 0).any() else None
    layers = rgb, labels, confidence, true, superpoints, places, click_classes
    known = predicted or confidence is not None or truth is not None
    return Layers(scan.path.name, sample.xyz, classes, *layers, predicted=known)


def _sampled(sample: Sampled, codes: Any, name: str) -> np.ndarray:
    codes, count = np.asarray(codes.cpu() if hasattr(codes, "cpu") else codes), len(sample.scan)
    if codes.shape != (count,) or codes.dtype.kind not in "iuf":
        raise InputError(
            f"{name} needs one class code for each of the {count:,} points of {sample.scan.path},"
            f" not {codes.dtype} of shape {codes.shape}."
        )
    return sample.take(codes)


def _true_codes(sample: Sampled, truth: Any, label_field: str | None) -> np.ndarray:
    if isinstance(truth, str | os.PathLike):
        place, scan = Path(truth).expanduser(), sample.scan
        if not (path := _namesake(scan, list_scans([place])[0]) if place.is_dir() else place):
            raise InputError(f"{place} holds no scan called {scan.path.stem}.")
        truth = open_scan(path)
    if not isinstance(truth, Scan):
        return _sampled(sample, truth, "truth")
    other = Sampled(truth, [field := truth.code_field(label_field)])
    sample.require_same_points(other)
    return other.fields[field]


def _clicks_of(scan: Scan, given: PathLike | Clicks | None) -> list[Click]:
    """In a folder, a scan may go without."""
    if not isinstance(given, str | os.PathLike):
        if given is None or not len(given):
            return []
        return listed_clicks(given, {scan.path.stem: scan.path})[scan.path.stem]
    if (place := Path(given).expanduser()).is_file():
        return read_clicks(place)
    files = list_files(place, (".txt", ".csv"))
    path = _namesake(scan, [each for each in files if each.resolve() != scan.path.resolve()])
    return read_clicks(path) if path else []


def _namesake(scan: Scan, paths: list[Path]) -> Path | None:
    return next((each for each in paths if loosely(each.stem) == loosely(scan.path.stem)), None)


def _places(sample: Sampled, clicks: list[Click]) -> np.ndarray:  # (K, 3)
    """A click that is a little off is drawn where it is. One outside the picture is refused."""
    if clicks:
        records = np.zeros(len(sample.xyz), [("xyz", "f8", 3), ("index", "u4")])
        records["xyz"], leeway = sample.xyz, max(np.ptp(sample.xyz, axis=0).max(), 1e-3) / 50
        match_clicks(clicks, np.zeros(len(clicks)), sample.scan.path, [records], None, leeway)
    return np.reshape([click.xyz for click in clicks], (-1, 3))
