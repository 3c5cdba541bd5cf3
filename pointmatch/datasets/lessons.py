"""The teacher's answers for a training set, kept in the cache. They come from its clicks alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from pointmatch.datasets.cache import building, cached, key_of
from pointmatch.datasets.features import FEATURES
from pointmatch.datasets.splits import TrainingSet
from pointmatch.progress import with_progress
from pointmatch.supervision.teacher import Subject, Teacher, examples

MAX_CLICKS = 8_000  # that the teacher learns from, shared out among the classes
SAMPLE = 100_000  # points, about


@dataclass(frozen=True)
class Answers:
    chances: np.ndarray  # (M, C) uint8: class probabilities, in 255ths


@dataclass(frozen=True)
class Overview:
    clicked: np.ndarray  # (C,) each class's share of the clicks that the teacher learnt from
    sample: np.ndarray  # (K, C) its `Answers` at points from all over the scenes


@dataclass
class Lessons(Sequence[np.ndarray]):
    """The `Answers` for each scene. What the cache lacks is built."""

    training: TrainingSet
    folder: Path

    @classmethod
    def of(cls, training: TrainingSet, cache: Path) -> Self:
        lessons = cls(
            training, cache / "lessons" / key_of(training.key, len(training.spec.classes))
        )
        with building(lessons.folder):
            _ = lessons.overview
        return replace(lessons)  # without the forest, which each loader process would be sent

    def __len__(self) -> int:
        return len(self.training.scenes)

    def __getitem__(self, number: int) -> np.ndarray:  # type: ignore[override]
        def build() -> Answers:
            answers = self._teacher.answers(self._subject(number))
            return Answers((255 * answers).round().astype(np.uint8))

        return cached(self.folder / f"{number}.npy", Answers, build).chances

    @cached_property
    def overview(self) -> Overview:
        def build() -> Overview:
            step = self.training.tally.points // SAMPLE + 1
            sample = [
                self[number][self.training.scenes[number].rows[::step]]
                for number in with_progress(range(len(self)), "Asking the teacher")
            ]
            counts = self._counts * self._kept
            return Overview(counts / counts.sum(), np.vstack(sample))

        return cached(self.folder / "overview.npy", Overview, build)

    @cached_property
    def _counts(self) -> np.ndarray:  # (C,) clicked thinned points
        classes = len(self.training.spec.classes)
        return np.sum([np.bincount(w.labels, minlength=classes) for w in self.training.labels], 0)

    @cached_property
    def _kept(self) -> np.ndarray:  # (C,) the share of each class's clicks that the teacher gets
        return np.minimum(1, MAX_CLICKS / len(self._counts) / self._counts.clip(1))

    @cached_property
    def _teacher(self) -> Teacher:
        rng, parts = np.random.default_rng(0), []
        for number in with_progress(range(len(self)), "Training the teacher"):
            weak = self.training.labels[number]
            clicks = np.flatnonzero(rng.random(len(weak.rows)) < self._kept[weak.labels])
            if len(clicks):
                parts.append(examples(self._subject(number), clicks))
        return Teacher(parts, len(self._counts))

    def _subject(self, number: int) -> Subject:
        scene, spec = self.training.scenes[number], self.training.spec
        from_file = np.repeat([bool(FEATURES[name].fields) for name in spec.features], spec.groups)
        looks = scene.features[:, from_file]
        return Subject(scene.points, looks, scene.superpoints, self.training.labels[number])
