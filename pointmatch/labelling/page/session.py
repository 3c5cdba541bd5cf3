"""What all tabs share: the scans, the clicks, the model, and the work on them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.files import copy_name, open_scan, refuse_overwriting
from pointmatch.io.scan import stamp_of
from pointmatch.io.units import UnitName
from pointmatch.labelling.page import jobs
from pointmatch.labelling.page.book import ClickBook
from pointmatch.labelling.page.click_file import stamp
from pointmatch.labelling.page.opened import Opened
from pointmatch.labelling.page.worker import Stopped, Task, Worker

BATCH = 20  # places that are suggested at once


@dataclass(frozen=True)
class Options:
    output: Path
    unit: UnitName | None
    points: int  # in the overview, and again in the detail
    # These two are sent to a worker.
    configure: Callable[..., Any]  # (model, data) changes -> what `load_config` returns
    predict: Callable[[Path, list[Path]], str]  # (model, scans) -> what `pl predict` says


class Session:
    def __init__(self, scans: dict[str, Path], clicks: Path, options: Options) -> None:
        self.scans, self.book, self.options = scans, ClickBook(clicks, scans), options
        self.model = self.book.model
        self.job, self.looking = Task(), Task()  # training or exporting; suggesting
        self.state, self.progress = "", 0.0  # of the job
        self.ended = 0  # jobs
        self._learning = False
        self.guesses: list[jobs.Guess] = []
        self.offered: set[tuple[str, tuple[float, ...]]] = set()
        self.trainer, self.helper = Worker(), Worker()
        self._opened, self._opening = WeakValueDictionary[str, Opened](), Lock()
        self._require_safe_output()
        self.book.clicks()  # a broken file stops the command
        self.notes = [f"{path} is not used: no scan has its name." for path in self.book.unused()]

    def open(self, name: str) -> Opened:
        with self._opening:
            opened, path = self._opened.get(name), self.scans[name]
            if opened is None or opened.cloud.scan.stamp != stamp_of(path):
                opened = Opened(path, self.options.points)
            self._opened[name] = self._last = opened  # the last outlives a reload
        return opened

    def keep_up(self, opened: Opened) -> None:
        path, unit = self.scans[opened.name], self.options.unit

        def partition() -> None:
            opened.superpoints = self.helper.run(jobs.superpoints, path, self._readable(), unit)

        def predict() -> None:
            opened.answers = self.helper.run(jobs.answers, path, self.model, unit, self._learning)
            opened.answered += 1

        opened.cloud.scan.require_unchanged()
        opened.ask("points", True, opened.cloud.sort)
        opened.ask("superpoints", True, partition)
        if version := stamp(self.model):  # it is fast while it learns, and then in full
            opened.ask("prediction", (version, self._learning), predict)
        elif opened.answers is not None:
            opened.answers, opened.answered = None, opened.answered + 1

    def rename_class(self, old: str, typed: str) -> str:
        name, self.guesses = self.book.rename_class(old, typed), []
        return name

    def train(self, anew: bool = False) -> None:
        clicks, classes = self.book.checked(), self.book.classes()
        clicked = Classes.from_names(click.name for own in clicks.values() for click in own)
        if len(clicked) < 2:
            raise InputError("Click points of at least two classes first.")
        data: dict[str, Any] = {}
        if any(classes.codes):
            known = zip(classes.names, classes.codes, strict=True)
            data["classes"] = {k: list(v) for k, v in known if clicked.index(k) is not None}
        if self.options.unit:
            data["unit"] = self.options.unit
        model = {} if anew or not self.model.exists() else {"init_from": self.model}

        def note(progress: float) -> None:
            self.state, self.progress = f"Training: {progress:.0%}", progress

        def work() -> str:
            unclicked = {name: path for name, path in self.scans.items() if not clicks[name]}
            damaged = self.trainer.run(jobs.damaged, unclicked) if unclicked else {}
            data["train"] = {k: path for k, path in self.scans.items() if k not in damaged}
            kept = {name: clicks[name] for name in data["train"]}
            given = self.options.configure, model, data, kept, self.model
            try:
                self._learning = True
                self.trainer.run(jobs.train, *given, on_report=note)
            finally:
                self._learning, self.guesses = False, []
            said = f"Trained on {sum(map(len, clicks.values())):,} clicks."
            return said + "".join(f"\nLeft out: {cause}" for cause in damaged.values())

        self._start("Preparing to train…", work)

    def export(self) -> None:
        if not self.model.exists():
            raise InputError("There is no model yet. Train first.")
        self._require_safe_output()
        given = self.options.predict, self.model, list(self.scans.values())
        self._start("Exporting…", lambda: self.trainer.run(*given))

    def look(self, first: str | None) -> None:
        """For places to suggest. Those of one scan come together, starting with this one."""

        def work() -> None:
            model, count = self.model if self.model.exists() else None, BATCH + len(self.offered)
            given = list(self._readable()), count, model, self.book.checked(), self.options.unit
            classes, found = self.book.classes(), self.helper.run(jobs.guesses, *given)
            if self.book.classes() != classes:  # a name may mean another class by now
                return
            fresh = [each for each in found if each[:2] not in self.offered][:BATCH]
            if not fresh:
                raise InputError("There is no place left to suggest.")
            self.guesses = sorted(fresh, key=lambda each: (each.scan != first, each.scan))

        self.looking.start(work)

    def close(self) -> None:
        self.trainer.close()
        self.helper.close()

    def _start(self, state: str, work: Callable[[], str]) -> None:
        def told() -> None:
            self.state, self.progress, outcome = state, 0.0, ""
            try:
                with self.book.using_model():
                    outcome = work()
            except Stopped:
                outcome = "Stopped."
            finally:
                self.state, self.ended = outcome, self.ended + 1

        if not self.job.start(told):
            raise InputError("Wait for the run to end, or stop it.")

    def _readable(self) -> tuple[Path, ...]:
        """A damaged scan is no reason to refuse work on the others."""
        paths = []
        for path in self.scans.values():
            with suppress(InputError, OSError):
                paths.append(open_scan(path).path)
        return tuple(paths)

    def _require_safe_output(self) -> None:
        output, scans = self.options.output, self.scans.values()
        if output.resolve() == self.book.folder.resolve():
            raise InputError(f"{output} holds the clicks. Name another folder with --output.")
        inputs = [*scans, *self.book.paths().values()]
        refuse_overwriting((output / copy_name(path) for path in scans), inputs)
