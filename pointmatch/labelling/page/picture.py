"""The points that one tab shows, and their colours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter

from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.labelling.page.cloud import RGB, SPAN, Cloud, outside, spacing
from pointmatch.viz.colours import ramp
from pointmatch.viz.layers import Layers, Painting

_LAYERS = {"RGB": "colour", "Prediction": "class", "Confidence": "confidence"}
_LAYERS |= {"Height": "height", "Superpoint": "superpoint"}


class Answers(NamedTuple):
    """A model's, for each point of a scan."""

    names: tuple[str, ...]
    labels: np.ndarray  # (N,) int16
    confidence: np.ndarray  # (N,) float16


@dataclass(frozen=True, eq=False)
class Picture:
    cloud: Cloud
    records: np.ndarray  # (n,) the overview's, and then the detail's
    points: np.ndarray  # (n, 3) in the page
    split: int  # where the detail starts
    radii: tuple[float, float]  # of the points of the two

    @classmethod
    def overview(cls, cloud: Cloud, most: int) -> Self:
        points = cloud.local((records := cloud.thinned(most))["xyz"])
        return cls(cloud, records, points, len(records), (spacing(points),) * 2)

    def with_detail(self, xyz: np.ndarray, reach: float, most: int) -> Self:
        """Every point of a square in this overview, unless one spot holds far too many."""
        rest, detail = outside(self.records, xyz, reach), self.cloud.around(xyz, reach)
        records = np.concatenate([rest, detail[:: len(detail) // (2 * most) + 1]])
        points = self.cloud.local(records["xyz"])
        radii = self.radii[0], spacing(points[len(rest) :])
        return type(self)(self.cloud, records, points, len(rest), radii)

    def below(self, height: float) -> Self:
        kept = self.points[:, 2] <= height
        split = int(kept[: self.split].sum())
        return type(self)(self.cloud, self.records[kept], self.points[kept], split, self.radii)

    def each_radius(self) -> np.ndarray:  # (n,)
        return np.repeat(
            np.array(self.radii, np.float32), [self.split, len(self.points) - self.split]
        )

    @cached_property
    def light(self) -> np.ndarray:  # (n, 1)
        """What lies below its surroundings is darker, as flat colours would hide all shapes."""
        side = max(3 * self.radii[1], SPAN / 1000)
        count = int(1.1 * SPAN / side) + 2
        x, y = (self.points[:, :2].T / side + count / 2).clip(0, count - 1).astype(np.int32)
        cells, z = x * count + y, self.points[:, 2]
        tops = np.full((count, count), -np.inf, np.float32)
        np.maximum.at(tops.ravel(), cells, z)
        known = np.isfinite(tops)
        sums, weights = (
            gaussian_filter(np.where(known, each, 0), 2) for each in (tops, np.float32(1))
        )
        below = (sums.ravel()[cells] / weights.ravel()[cells] - z) / side
        return (0.94 - 0.18 * np.tanh(below / 1.5) - 0.15 * np.tanh(below.clip(0) / 20))[
            :, None
        ].clip(0, 1)

    def paint(
        self, by: str, classes: Classes, superpoints: np.ndarray | None, answers: Answers | None
    ) -> Painting:
        """`answers` go by the names of these classes."""
        if not len(self.points):
            return Painting(by, self.points)
        if by == "Intensity" and (limits := self.cloud.limits("intensity")):
            values = np.interp(np.nan_to_num(self.records["intensity"]), limits, (0, 1))
            return Painting("intensity", pale(ramp(values)), scale=("weak", "strong"))
        indices, known = self.records["index"], dict[str, Any]()
        if by == "RGB":
            brightest = max(each[1] for each in map(self.cloud.limits, RGB) if each)
            rgb = np.column_stack([np.nan_to_num(self.records[name]) for name in RGB])
            known["rgb"] = (rgb / brightest).clip(0, 1)
        elif by == "Superpoint" and superpoints is not None:
            known["superpoints"] = superpoints[indices]
        elif answers is not None:
            own = [UNLABELLED if at is None else at for at in map(classes.index, answers.names)]
            known["labels"] = np.array([*own, UNLABELLED])[answers.labels[indices]]
            known["confidence"] = answers.confidence[indices]
        painting = Layers(by, self.points, classes, **known).paint(_LAYERS[by])
        return painting._replace(colours=pale(painting.colours)) if by == "Height" else painting


def pale(colours: np.ndarray) -> np.ndarray:
    """So that the classes stand out on them."""
    return 0.45 * colours + 0.5


def colourings(cloud: Cloud, has_superpoints: bool, has_answers: bool) -> list[str]:
    """Those that can be painted, the best for a start first."""
    coloured = all(name in cloud.scan for name in RGB) and any(map(cloud.limits, RGB))
    known = {"RGB": coloured, "Height": True, "Intensity": cloud.limits("intensity")}
    known |= {"Superpoint": has_superpoints, "Prediction": has_answers, "Confidence": has_answers}
    return [name for name, present in known.items() if present]
