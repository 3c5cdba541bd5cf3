"""A class for every point of a scan of any size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pointmatch.datasets.parts import Preparation, map_scenes
from pointmatch.datasets.records import chunks_with
from pointmatch.datasets.scene import Scene
from pointmatch.errors import DivergenceError
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.scan import Scan
from pointmatch.io.source import Chunk, Classified

Probabilities = Callable[[Scene], np.ndarray]  # (M, C); called from several threads


def labels_of(probabilities: np.ndarray) -> np.ndarray:  # (M, C) -> (M,)
    return _finite(probabilities).argmax(axis=1).astype(np.int16)


def point_probabilities(
    scan: Scan, preparation: Preparation, answer: Probabilities
) -> np.ndarray:  # (N, C), zeros where the model was not asked
    result = np.zeros((len(scan), len(preparation.spec.classes)), np.float32)

    def fill(scene: Scene) -> None:
        result[scene.indices] = _finite(answer(scene)).take(scene.rows, axis=0)

    map_scenes(fill, scan, preparation)
    return result


def _finite(probabilities: np.ndarray) -> np.ndarray:
    if not np.isfinite(probabilities.sum()):
        raise DivergenceError("The model's answers are not finite numbers. Train it anew.")
    return probabilities


@dataclass(frozen=True)
class Prediction:
    scan: Scan
    classes: Classes
    labels: np.ndarray  # (N,) int16; UNLABELLED where the model was not asked
    confidence: np.ndarray | None  # (N,) float32: the probability of that class, or else 0

    @classmethod
    def of(
        cls, scan: Scan, preparation: Preparation, answer: Probabilities, confidence: bool = False
    ) -> Self:
        # Zeros take no memory until they are written, so a header that lies costs none.
        labels = np.zeros(len(scan), np.int16)
        sure = np.zeros(len(scan), np.float32) if confidence else None

        def classify(scene: Scene) -> None:
            probabilities = answer(scene)
            best = labels_of(probabilities)
            labels[scene.indices] = (best - UNLABELLED).take(scene.rows)
            if sure is not None:
                highest = np.take_along_axis(probabilities, best[:, None], axis=1)
                sure[scene.indices] = highest.clip(max=1).take(scene.rows)

        map_scenes(classify, scan, preparation)
        labels += UNLABELLED
        return cls(scan, preparation.spec.classes, labels, sure)

    def codes(self) -> np.ndarray:  # (N,)
        return np.concatenate([each.codes for each in self._beside(chunks_with(self.scan))])

    def chunks(self) -> Iterator[Classified]:
        return self._beside(self.scan.chunks())

    def _beside(self, chunks: Iterator[Chunk]) -> Iterator[Classified]:
        start = 0
        for chunk in chunks:
            rows = slice(start, start := start + len(chunk))
            codes, passed = self.classes.to_codes(self.labels[rows]), self.labels[rows] < 0
            if passed.any():
                own = self.scan.source.asprs
                codes[passed] = chunk["classification"][passed] if own else self.classes.no_code
            yield Classified(
                chunk, codes, None if self.confidence is None else self.confidence[rows]
            )
