"""The tables of the report."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from pointmatch.datasets.splits import TrainingSet
from pointmatch.inference.scores import Scores
from pointmatch.io.classes import Classes
from pointmatch.viz.colours import class_colours, css
from pointmatch.viz.markup import swatch, tag


def facts_table(text: str) -> Element:
    """From lines of `name: value`."""
    pairs = (line.partition(":") for line in text.split("\n"))
    rows = (tag("tr", tag("th", name), tag("td", value.strip())) for name, _, value in pairs)
    return tag("table", *rows, class_="facts")


def clicks_table(training: TrainingSet) -> Element:
    classes, counts = training.spec.classes, training.tally.counts
    heads, columns = ["class", "clicks" if training.clicks else "labels"], [counts]
    if training.clicks:
        per_scan = [np.bincount(m.labels, minlength=len(classes)) for m in training.clicks.values()]
        heads.append("in scans")
        columns.append(np.count_nonzero(per_scan, axis=0))
    rows = (
        [name, *(tag("td", f"{column[i]:,}") for column in columns), _bar(counts[i] / most, colour)]
        for most in [max(counts.max(), 1)]
        for i, (name, colour) in enumerate(_named(classes))
    )
    return _table([*heads, ""], rows)


def iou_table(scores: Scores, classes: Classes) -> Element:
    iou, points, rows = scores.iou, scores.points, []
    for name, (head, colour) in zip(classes.names, _named(classes), strict=True):
        cells = f"{points[name]:,}", f"{iou[name]:.1f}" if name in iou else "absent"
        rows.append([head, *(tag("td", c) for c in cells), _bar(iou.get(name, 0) / 100, colour)])
    return _table(["class", "points", "IoU", ""], rows)


def confusion_table(scores: Scores, classes: Classes) -> Element:
    """Each row in percent of its points. The counts show under the pointer."""
    names = [*classes.names, "none"] if scores.confusion[:, -1].any() else classes.names
    rows = []
    for true, (head, _) in enumerate(_named(classes)):
        counts, cells = scores.confusion[true, : len(names)], [head]
        for guess, count in enumerate(counts):
            share = count / max(counts.sum(), 1)
            rgb = "43,108,176" if guess == true else "214,48,49"
            ink = "#fff" if share > 0.7 else "inherit"
            style = f"background:rgba({rgb},{share**0.7:.2f});color:{ink}"
            text = "" if not count else f"{100 * share:.0f}" if share >= 0.005 else "<1"
            title = f"{count:,} points of {names[true]} were taken for {names[guess]}"
            cells.append(tag("td", text, style=style, title=title))
        rows.append(cells)
    upright = sum(map(len, names)) > 45
    return _table(["true \\ predicted", *names], rows, "upright" if upright else "")


def _named(classes: Classes) -> list[tuple[Element, np.ndarray]]:
    pairs = zip(classes.names, class_colours(classes), strict=False)
    return [(tag("th", swatch(name, colour), scope="row"), colour) for name, colour in pairs]


def _bar(share: float, colour: np.ndarray) -> Element:
    style = f"width:{100 * share:.0f}%;height:12px;background:{css(colour)}"
    return tag("td", tag("div", tag("div", style=style), style="width:130px"))


def _table(heads: Sequence[str], rows: Iterable[Sequence[Element]], kind: str = "") -> Element:
    top = tag("tr", *(tag("th", tag("span", head), scope="col") for head in heads))
    table = tag("table", top, *(tag("tr", *row) for row in rows), class_=kind)
    return tag("div", table, class_="scroll")
