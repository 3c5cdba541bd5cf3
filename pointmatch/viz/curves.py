"""A run's logged figures, as SVG."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from pointmatch.io.classes import Classes
from pointmatch.viz.colours import class_colours, css
from pointmatch.viz.markup import swatch, tag

_TITLES = {
    "train/loss": "Loss",
    "train/loss_ce": "Loss on the clicks",
    "train/loss_s": "Loss on the clicks",
    "train/loss_t": "Loss on the teacher",
    "train/loss_pl": "Point loss",
    "train/loss_sp": "Superpoint loss",
    "train/w": "Superpoint weight",
    "train/point_share": "Points kept",
    "train/superpoint_share": "Superpoints kept",
    "val/miou": "mIoU",
    "val/accuracy": "Accuracy",
    "val/class_accuracy": "Class accuracy",
}
_CONSTANT = ("epoch", "step", "labels/", "val/superpoint_purity")
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 280, 8, 140
_MOST = 200  # points of a line; more are averaged

Curve = np.ndarray  # (2, K) steps and values


def read_curves(logs: Path) -> dict[str, Curve]:
    """From a folder of versions, or one version. A resumed run replaces the steps it repeats."""
    found: dict[str, dict[float, float]] = defaultdict(dict)
    versions = sorted(logs.glob("version_*"), key=lambda path: (len(path.name), path.name))
    for path in (folder / "metrics.csv" for folder in (logs, *versions)):
        # A killed run may leave no file, or half a row.
        with suppress(OSError, csv.Error), path.open(errors="replace", newline="") as stream:
            for row in csv.DictReader(stream):
                for name, text in row.items():
                    if name and text and not name.startswith(_CONSTANT):
                        with suppress(ValueError, TypeError, KeyError):
                            if math.isfinite(value := float(text)):
                                found[name][int(row["step"])] = value
    return {name: np.array(sorted(values.items())).T for name, values in found.items() if values}


def charts(curves: dict[str, Curve], classes: Classes) -> list[Element]:
    """One for each figure, and one for the IoU of all classes."""
    last = max((curve[0, -1] for curve in curves.values()), default=0)
    ranks = {name: rank for rank, name in enumerate(_TITLES)}
    single = [name for name in curves if not name.startswith("val/iou/")]
    single.sort(key=lambda name: (not name.startswith("train/"), ranks.get(name, len(ranks)), name))
    found = [_chart(_TITLES.get(name), name, [("#2b6cb0", curves[name])], last) for name in single]
    colours = zip(classes.names, class_colours(classes), strict=False)
    if scored := {name: colour for name, colour in colours if f"val/iou/{name}" in curves}:
        lines = [(css(colour), curves[f"val/iou/{name}"]) for name, colour in scored.items()]
        found.append(_chart("IoU per class", "val/iou", lines, last))
        found[-1].append(tag("div", *map(swatch, scored, scored.values()), class_="key"))
    return found


def _chart(title: str | None, name: str, lines: list[tuple[str, Curve]], last: float) -> Element:
    values = np.concatenate([curve[1] for _, curve in lines])
    levels, steps = _ticks(min(values.min(), 0), values.max()), _ticks(0, max(last, 4))

    def x(step: float) -> float:
        return round(float(np.interp(step, steps[[0, -1]], [_LEFT, _RIGHT])), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, levels[[0, -1]], [_BOTTOM, _TOP])), 1)

    def label(text: str, x: float, y: float, anchor: str) -> Element:
        return tag("text", text, x=x, y=y, text_anchor=anchor, fill="#56606b")

    svg = tag("svg", viewBox="0 0 300 160", role="img", aria_label=name)
    for level in levels:
        svg.append(tag("path", d=f"M{_LEFT} {y(level)}H{_RIGHT}", stroke="#e2e6ea"))
        svg.append(label(f"{level:g}", _LEFT - 6, y(level) + 4, "end"))
    svg.extend([label(f"{step:,.0f}", x(step), _BOTTOM + 15, "middle") for step in steps])
    for colour, curve in lines:
        places = [(x(step), y(value)) for step, value in _averaged(curve)]
        points = " ".join(f"{a},{b}" for a, b in places)
        svg.append(tag("polyline", points=points, fill="none", stroke=colour, stroke_width=1.6))
        svg.append(tag("circle", cx=places[-1][0], cy=places[-1][1], r=2.5, fill=colour))
    caption = tag("figcaption", tag("b", title or name), tag("small", title and name))
    return tag("figure", caption, svg)


def _averaged(curve: Curve) -> Iterable[np.ndarray]:
    return (part.mean(axis=0) for part in np.array_split(curve.T, min(curve.shape[1], _MOST)))


def _ticks(low: float, high: float) -> np.ndarray:
    """Up to six round numbers that span these."""
    high = high if high - low > 1e-30 else low + 1
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * each for each in (1, 2, 5, 10, 20) if 5 * unit * each >= high - low)
    return step * np.arange(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)
