"""The teacher's answers for a training set, kept in the cache. They come from its clicks alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from pointmatch.datasets.cache import Values, building, cached, key_of
from pointmatch.datasets.splits import TrainingSet
from pointmatch.progress import with_progress
from pointmatch.supervision.examples import Subject, examples
from pointmatch.supervision.teacher import Corrections, Teacher

MAX_CLICKS = 8_000  # that the teacher learns from, shared out among the classes
SAMPLE = 40_000  # points from which it estimates how common the classes are


@dataclass
class Lessons(Sequence[np.ndarray]):
    """For each scene, (M, C) uint8 probabilities in 255ths. What the cache lacks is built."""

    training: TrainingSet
    corrections: Corrections
    folder: Path

    @classmethod
    def of(cls, training: TrainingSet, corrections: Corrections, cache: Path) -> Self:
        key = key_of(training.key, len(training.spec.classes), [*map(float, corrections)])
        lessons = cls(training, corrections, cache / "lessons" / key)
        with building(lessons.folder):
            _ = lessons.shares
        return replace(lessons)  # without the forest, which each loader process would be sent

    def __len__(self) -> int:
        return len(self.training.scenes)

    def __getitem__(self, number: int) -> np.ndarray:  # type: ignore[override]
        def build() -> Values:
            subject = self._subject(number)
            return Values((255 * self._teacher.answers(subject)).round().astype(np.uint8))

        return cached(self.folder / f"{number}.npy", Values, build).values

    @cached_property
    def shares(self) -> np.ndarray:  # (C,)
        """Of each class in the answers."""

        def build() -> Values:
            numbers = with_progress(range(len(self)), "Asking the teacher")
            sums = np.sum([self[number].sum(axis=0, dtype=np.int64) for number in numbers], axis=0)
            return Values(sums / sums.sum())

        return cached(self.folder / "shares.npy", Values, build).values.copy()  # closes the file

    @cached_property
    def _teacher(self) -> Teacher:
        training, classes = self.training, len(self.training.spec.classes)
        counts = np.sum([np.bincount(w.labels, minlength=classes) for w in training.labels], axis=0)
        kept, rng, parts = MAX_CLICKS / classes / counts.clip(1), np.random.default_rng(0), []
        for number in with_progress(range(len(self)), "Training the teacher"):
            subject, rows = self._subject(number), training.scenes[number].rows
            clicks = np.flatnonzero(rng.random(len(subject.weak.rows)) < kept[subject.weak.labels])
            sample = rng.choice(rows, -(-SAMPLE * len(rows) // training.tally.points))
            parts.append(examples(subject, clicks, sample))
        return Teacher(parts, classes, self.corrections)

    def _subject(self, number: int) -> Subject:
        scene, spec = self.training.scenes[number], self.training.spec
        looks = scene.features[:, spec.from_file]
        return Subject(scene.points, looks, scene.superpoints, self.training.labels[number])
