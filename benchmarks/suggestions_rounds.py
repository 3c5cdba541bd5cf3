"""Rounds of clicking and fitting, in which the true labels answer in place of a person."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytorch_lightning as pl
from scipy.special import entr

from benchmarks.experiment import _source
from benchmarks.tasks import FOLDER, Task
from pointmatch import (
    PointMatchModule,
    ScanDataModule,
    SegmentationModule,
    load_model,
    read_scan,
    suggest,
)
from pointmatch.datasets.cache import key_of
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, write_clicks
from pointmatch.io.folders import find_scans

Clicks = list[tuple[str, int]]  # the name of a scan, and a point's place in it
STEPS, BRIEF = 300, {"consistency_weight": 0}
UNSHIFTED = BRIEF | {"prior_shift": 0}  # for clicks that are not drawn by their class


@dataclass(frozen=True)
class Person:
    """Knows the class of every labelled point of the training scans."""

    task: Task

    @cached_property
    def scans(self) -> dict:
        return {name: read_scan(p) for name, p in find_scans(self.task.folder / "train").items()}

    @cached_property
    def truth(self) -> dict[str, np.ndarray]:
        classes = Classes.parse(dict(self.task.classes))
        return {name: scan.labels(classes) for name, scan in self.scans.items()}

    def per_class(self, draw: int) -> Clicks:
        """The clicks of a draw, in an order that takes each class of each scan in turn."""
        rng, seen, ranked = np.random.default_rng(draw), Counter(), []
        for name, clicks in self.task.read_clicks(draw).items():
            for click in clicks:
                seen[name, click.name] += 1
                point = np.abs(self.scans[name].xyz - click.xyz).sum(axis=1).argmin()
                ranked.append((seen[name, click.name] + rng.random(), name, int(point)))
        return [(name, point) for _, name, point in sorted(ranked)]

    def uniform(self, count: int, draw: int) -> Clicks:
        """Of the labelled points of all scans."""
        known = [np.flatnonzero(each >= 0) for each in self.truth.values()]
        names, points = np.repeat(list(self.truth), [*map(len, known)]), np.concatenate(known)
        chosen = np.random.default_rng([1, draw]).permutation(len(points))[:count]
        return list(zip(names[chosen].tolist(), points[chosen].tolist(), strict=True))

    def answers(self, clicks: Clicks) -> Path:
        """A folder of click files. A point without a label is a click wasted."""
        folder, classes = FOLDER / "clicks" / key_of(self.task, clicks), list(self.task.classes)
        for name in {name for name, _ in clicks}:
            xyz, truth = self.scans[name].xyz, self.truth[name]
            points = [point for scan, point in clicks if scan == name and truth[point] >= 0]
            own = [Click(classes[truth[point]], tuple(xyz[point].tolist())) for point in points]
            write_clicks(folder / f"{name}.txt", own)
        return folder


def suggested(person: Person, model: Path, clicks: Clicks, count: int) -> Clicks:
    places = suggest(person.task.folder / "train", count, model, person.answers(clicks)).places
    return [(place.scan.stem, place.point) for place in places]


def by_entropy(person: Person, model: Path, clicks: Clicks, count: int) -> Clicks:
    """The points of which the model is least sure."""
    loaded, found = load_model(model), []
    for name, scan in person.scans.items():
        doubt = entr(loaded.predict_proba(scan)).sum(axis=1)
        found += [(-doubt[p], name, int(p)) for p in np.argsort(-doubt)[: count + len(clicks)]]
    return [(name, point) for _, name, point in sorted(found) if (name, point) not in clicks][
        :count
    ]


def rounds(
    person: Person, strategy: Callable[..., Clicks], draw: int, counts: Sequence[int]
) -> Iterator[tuple[Clicks, dict]]:
    """The clicks and the fit at each of these counts. The first clicks are drawn."""
    clicks = person.per_class(draw)[: counts[0]]
    yield clicks, (last := fit(person.task, person.answers(clicks), STEPS, **BRIEF))
    for count in counts[1:]:
        kept = last["model"].with_name(f"{strategy.__name__}_{count}.json")
        if not kept.exists():
            kept.write_text(
                json.dumps(strategy(person, last["model"], clicks, count - len(clicks)))
            )
        clicks = [*clicks, *map(tuple, json.loads(kept.read_text()))]
        yield clicks, (last := fit(person.task, person.answers(clicks), STEPS, **UNSHIFTED))


def fit(task: Task, clicks: Path, steps: int, **settings: object) -> dict:
    """Its scores on val/, its seconds, and its `model`. All is kept until the source changes."""
    folder = FOLDER / "fits" / key_of(_source(), task, clicks, steps, settings)
    if not (folder / "result.json").exists():
        pl.seed_everything(0, verbose=False)
        model, data = PointMatchModule(**settings), _data(task, "val", clicks)
        trainer = _trainer(max_steps=steps, check_val_every_n_epoch=10**6, num_sanity_val_steps=0)
        wall, cpu = time.perf_counter(), time.process_time()
        trainer.fit(model, data)
        result = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        trainer.save_checkpoint(folder / "model.ckpt", weights_only=True)
        (folder / "result.json").write_text(json.dumps(result | _scores(model, data)))
    return json.loads((folder / "result.json").read_text()) | {"model": folder / "model.ckpt"}


def on_train(task: Task, fitted: dict) -> dict:
    """Its scores on the clicked scans."""
    if not (kept := fitted["model"].with_name("train.json")).exists():
        kept.write_text(json.dumps(_scores(load_model(fitted["model"]), _data(task, "train"))))
    return json.loads(kept.read_text())


def _scores(model: SegmentationModule, data: ScanDataModule) -> dict:
    _trainer().validate(model, data, verbose=False)
    scores = model.scores
    return {"miou": scores.miou, "iou": scores.iou, "confusion": scores.confusion.tolist()}


def _data(task: Task, scored: str, clicks: Path | None = None) -> ScanDataModule:
    scans = task.folder / "train", clicks, task.folder / scored
    cache = FOLDER / "caches" / _source()
    return ScanDataModule(*scans, classes=dict(task.classes), cache_dir=cache)


def _trainer(**settings: int) -> pl.Trainer:
    off = "logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"
    return pl.Trainer(**dict.fromkeys(off, False), **settings)
