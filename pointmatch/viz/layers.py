"""What is known of some points, and the ways to colour them. Every picture starts here."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.viz import COLOURINGS
from pointmatch.viz.colours import GREY, RIGHT, WRONG, class_colours, ramp, scattered

_MARKS = 1000
_LACKING = {
    "class": "holds no classes. Name a model with --model.",
    "confidence": "has no confidence. Name --model, or make it with `pl predict --confidence`.",
    "truth": "has no true labels to compare with. Name a scan that has them with --truth.",
    "superpoint": "has no superpoints yet.",
}


class Painting(NamedTuple):
    title: str
    colours: np.ndarray  # (n, 3) from 0 to 1
    key: dict[str, tuple[float, ...]] | None = None  # what they mean, unless classes
    scale: tuple[str, str] | None = None  # what the two ends of the ramp mean


@dataclass(frozen=True)
class Layers:
    name: str
    points: np.ndarray  # (n, 3), finite
    classes: Classes
    rgb: np.ndarray | None = None  # (n, 3) from 0 to 1
    labels: np.ndarray | None = None  # (n,)
    confidence: np.ndarray | None = None  # (n,)
    truth: np.ndarray | None = None  # (n,)
    superpoints: np.ndarray | None = None  # (n,)
    clicks: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    click_labels: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    predicted: bool = True  # whether the labels are known to be a model's

    @property
    def colourings(self) -> list[str]:
        """Those that can be painted."""
        known = [each for each in COLOURINGS if self._lacks(each) is None]
        return [each for each in known if each != "clicks" or len(self.clicks)]

    def paint(self, by: str) -> Painting:
        if lacking := self._lacks(by):
            raise InputError(f"{self.name} {_LACKING[lacking]}")
        palette = class_colours(self.classes)
        if by == "class":
            return Painting("prediction" if self.predicted else "classes", palette[self.labels])
        if by == "truth":
            return Painting("truth", palette[self.truth])
        if by == "error":
            key: dict[str, tuple[float, ...]] = {"right": RIGHT, "wrong": WRONG, "no truth": GREY}
            verdicts = np.where(self.truth == UNLABELLED, 2, self.truth != self.labels)
            colours = np.array(list(key.values()))[verdicts]
            return Painting("error", colours, dict(list(key.items())[: max(2, verdicts.max() + 1)]))
        if by == "confidence" and self.confidence is not None:
            return Painting("confidence", ramp(np.nan_to_num(self.confidence)), scale=("0", "1"))
        if by == "superpoint" and self.superpoints is not None:
            return Painting("superpoints", scattered(self.superpoints), {})
        if by == "clicks":
            title = f"{len(self.clicks):,} click{'s' * (len(self.clicks) != 1)}"
            return Painting(title, np.broadcast_to(GREY, self.points.shape))
        if by == "colour" and self.rgb is not None and np.ptp(self.rgb, axis=0).any():
            return Painting("colour", self.rgb, {})
        z = self.points[:, 2]
        heights = np.interp(z, np.quantile(z, [0.01, 0.99]), [0, 1])
        return Painting("height", ramp(heights), scale=("low", "high"))

    def marks(self) -> tuple[np.ndarray, np.ndarray]:
        """The (K, 3) places and colours of the clicks, or of some of a great many."""
        some = slice(None, None, len(self.clicks) // (_MARKS + 1) + 1)
        return self.clicks[some], class_colours(self.classes)[self.click_labels[some]]

    def _lacks(self, by: str) -> str | None:
        held = {"class": self.labels, "truth": self.truth, "confidence": self.confidence}
        held["superpoint"] = self.superpoints
        needed = ("class", "truth") if by == "error" else (by,)
        return next((each for each in needed if each in held and held[each] is None), None)


def printable(name: str) -> str:
    return "".join(each if each.isprintable() else " " for each in name)
