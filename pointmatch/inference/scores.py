"""Scores from one confusion matrix, summed over all points of all scans."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pointmatch.errors import damage_named
from pointmatch.io.atomic import atomic_write
from pointmatch.io.classes import UNLABELLED


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(C, C + 1), truth by prediction. The last column counts predictions of no listed class."""
    known = truth != UNLABELLED
    flat = truth[known].astype(np.int64) * (classes + 1) + predicted[known] % (classes + 1)
    return np.bincount(flat, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def right_voxels(cells: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> tuple[int, int]:
    """How many of the (N, 3) integer cells are right, and how many are scored.

    A cell is judged by its first labelled point, as in PointNet++'s scores on ScanNet.
    """
    known = np.flatnonzero(truth != UNLABELLED)
    cells = cells - cells.min(axis=0)
    flat = np.ravel_multi_index(tuple(cells[known].T), cells.max(axis=0) + 1)
    first = known[np.unique(flat, return_index=True)[1]]
    return int((truth[first] == predicted[first]).sum()), len(first)


@dataclass(frozen=True)
class Scores:
    """In percent. A class that the truth lacks is left out, unless `every_class` counts it as 0."""

    names: tuple[str, ...]
    confusion: np.ndarray  # (C, C + 1)
    purity: float | None = None  # of the superpoints
    every_class: bool = False
    voxel_accuracy: float | None = None  # where a data set is also scored by voxel

    @property
    def points(self) -> dict[str, int]:
        return dict(zip(self.names, self.confusion.sum(axis=1).tolist(), strict=True))

    @property
    def iou(self) -> dict[str, float]:
        hits, true = self.confusion.diagonal(), self.confusion.sum(axis=1)
        unions = true + self.confusion.sum(axis=0)[:-1] - hits
        return {
            name: float(100 * hits[i] / max(unions[i], 1))
            for i, name in enumerate(self.names)
            if true[i] or self.every_class
        }

    @property
    def miou(self) -> float:
        return float(np.mean(list(self.iou.values())))

    @property
    def accuracy(self) -> float:
        return float(100 * self.confusion.trace() / self.confusion.sum())

    @property
    def class_accuracy(self) -> float:
        """The mean over the classes of the share of their points that is right."""
        recalls = 100 * self.confusion.diagonal() / self.confusion.sum(axis=1).clip(1)
        return float(np.mean([recalls[self.names.index(name)] for name in self.iou]))

    def to_dict(self) -> dict[str, Any]:
        iou = dict.fromkeys(self.names) | self.iou
        return self.overall() | {"iou": iou, "points": self.points}

    def overall(self) -> dict[str, float]:
        found = {"miou": self.miou, "class_accuracy": self.class_accuracy}
        found["accuracy"] = self.accuracy
        if self.voxel_accuracy is not None:
            found["voxel_accuracy"] = self.voxel_accuracy
        return found

    def __add__(self, other: Self) -> Self:
        """The scores of both sets of points together."""
        purity, sizes = None, [self.confusion.sum(), other.confusion.sum()]
        if self.purity is not None and other.purity is not None:
            purity = float(np.average([self.purity, other.purity], weights=sizes))
        return replace(
            self, confusion=self.confusion + other.confusion, purity=purity, voxel_accuracy=None
        )

    def to_json(self) -> str:
        own = {"superpoint_purity": self.purity, "every_class": self.every_class}
        return json.dumps(self.to_dict() | own | {"confusion": self.confusion.tolist()}, indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        plain = json.loads(text)
        names, confusion = tuple(plain["points"]), np.array(plain["confusion"], np.int64)
        purity, every = plain["superpoint_purity"], plain["every_class"]
        return cls(names, confusion, purity, every, plain.get("voxel_accuracy"))

    def save(self, path: Path) -> None:
        with atomic_write(path) as stream:
            stream.write(self.to_json().encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        with damage_named(path):
            return cls.from_json(path.read_bytes())
