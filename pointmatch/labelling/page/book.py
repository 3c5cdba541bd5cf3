"""The clicks of all scans. The files are the only record, so tabs and servers may share them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import UNCHECKED, Click
from pointmatch.io.folders import list_files, loosely
from pointmatch.labelling.page.click_file import ClickFile, Line, stamp
from pointmatch.labelling.page.names import (
    checked_name,
    load_classes,
    save_classes,
    with_class,
    with_map,
    without_class,
)
from pointmatch.supervision.matching import SUFFIXES, files_by_scan


class Change(NamedTuple):
    scan: str
    removed: list[Line]
    added: list[Line]
    classes: Classes  # of that time


class ClickBook:
    def __init__(self, place: Path, scans: Mapping[str, Path]) -> None:
        self.scans, self._only = scans, None
        if place.is_file() or (place.suffix.lower() in SUFFIXES and not place.exists()):
            fits = [*map(loosely, scans)] == [loosely(place.stem)]
            if not fits or place.resolve() in map(Path.resolve, scans.values()):
                raise InputError(f"{place} is a file. Name a folder, to hold a file for each scan.")
            place, self._only = place.parent, place
        self.folder, self.own = place, place / ".pointmatch"
        self.model = self.own / "model.ckpt"
        self._list, self._read = self.own / "classes.json", dict[Path, ClickFile]()
        self._paths: tuple[list[str], dict[str, Path]] | None = None  # asked for at every turn

    def paths(self) -> dict[str, Path]:
        """Each scan's file, which need not exist."""
        if self._only:
            return dict.fromkeys(self.scans, self._only)
        listing = os.listdir(self.folder) if self.folder.exists() else []  # noqa: PTH208
        if self._paths is None or self._paths[0] != listing:
            found = self._matched()[0]
            self._paths = listing, {n: found.get(n) or self._new_path(n) for n in self.scans}
        return self._paths[1]

    def unused(self) -> list[Path]:
        return self._matched()[1]

    def clicks(self) -> dict[str, list[Click]]:
        return {name: self._file(path).clicks for name, path in self.paths().items()}

    def checked(self) -> dict[str, list[Click]]:
        """Without the guesses of `pl suggest`."""
        return {
            name: [click for click in own if not click.name.startswith(UNCHECKED)]
            for name, own in self.clicks().items()
        }

    def classes(self) -> Classes:
        return load_classes(self._list, (c.name for own in self.clicks().values() for c in own))

    def put(self, scan: str, click: Click | None, gives_way: Callable[[Click], bool]) -> Change:
        """Add a click in the place of some others; or with None, only delete these."""
        with self._writing():
            if (classes := self.classes()) != load_classes(self._list, ()):
                save_classes(self._list, classes)  # or this click could change their numbers
            if click:
                _number_of(click.name, classes)
            file = self._file(self.paths()[scan])
            removed = [line for line in file.lines if line.click and gives_way(line.click)]
            added = [file.line_for(click)] if click else []
            file.exchange(removed, added)
        return Change(scan, removed, added, classes)

    def undo(self, change: Change) -> None:
        def clicks(lines: list[Line]) -> list[tuple[str, tuple[float, ...]]]:
            return [(line.click.name, line.click.xyz) for line in lines if line.click]

        places = [xyz for _, xyz in clicks(change.removed + change.added)]
        with self._writing():
            file = self._file(self.paths()[change.scan])
            there = [line for line in file.lines if line.click and line.click.xyz in places]
            if clicks(there) != clicks(change.added):
                raise InputError("That click has been changed elsewhere since, so it stays.")
            now = self.classes()
            if any(now.index(n) != change.classes.index(n) for n, _ in clicks(change.removed)):
                raise InputError("The classes have changed since, so that cannot be undone.")
            file.exchange(there, change.removed)

    def add_class(self, typed: str) -> str:
        """One that exists is kept."""
        name = checked_name(typed)
        with self._writing():
            classes = self.classes()
            if (at := classes.index(name)) is not None:
                return classes.names[at]
            save_classes(self._list, with_class(classes, name))
        return name

    def add_map(self, given: Classes) -> list[str]:
        """Returns what there is to say of it."""
        with self._writing():
            classes, notes = with_map(self.classes(), given)
            save_classes(self._list, classes)
        return notes

    def rename_class(self, old: str, typed: str) -> str:
        """The model is set aside, as it holds the old name, and a code that may come from that."""
        name = checked_name(typed)
        with self._writing(), self.using_model():
            at = _number_of(old, classes := self.classes())
            if classes.index(name) not in (None, at):
                raise InputError(f"There is a class {name!r} already.")
            files = [self._file(path) for path in self.paths().values()]
            files = [f for f in files if any(classes.index(c.name) == at for c in f.clicks)]
            for file in files:
                file.target()  # before any is changed
            if self.model.exists():
                self.model.replace(self.own / "before_rename.ckpt")
            for file in files:
                file.rename(lambda each: classes.index(each) == at, name)
            save_classes(self._list, with_class(classes, name, classes.codes[at], at))
        return name

    def using_model(self) -> AbstractContextManager[None]:
        return self._locked("model.lock", 0, "Wait for the run to end, or stop it.")

    def remove_class(self, name: str) -> None:
        with self._writing():
            classes = self.classes()
            at, clicked = (
                classes.index(name),
                {c.name for own in self.clicks().values() for c in own},
            )
            if at is None or at in map(classes.index, clicked):
                raise InputError("Only a class without clicks can be removed.")
            save_classes(self._list, without_class(classes, at))

    def _matched(self) -> tuple[dict[str, Path], list[Path]]:
        listed = []
        with suppress(InputError):  # there need be none yet
            listed = list_files(self._only or self.folder, SUFFIXES)
        return files_by_scan(listed, self.scans)

    def _new_path(self, name: str) -> Path:
        path = self.folder / f"{name}.txt"
        return path.with_suffix(".csv") if path.exists() else path  # that is the scan itself

    def _file(self, path: Path) -> ClickFile:
        if path not in self._read or self._read[path].stamp != stamp(path):
            self._read[path] = ClickFile(path)
        return self._read[path]

    def _writing(self) -> AbstractContextManager[None]:
        return self._locked("lock", 10, f"Another `pl label` keeps {self.folder} locked.")

    @contextmanager
    def _locked(self, name: str, seconds: float, refusal: str) -> Iterator[None]:
        self.own.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.own / name, timeout=seconds):
                yield
        except Timeout:
            raise InputError(refusal) from None


def _number_of(name: str, classes: Classes) -> int:
    if (at := classes.index(name)) is None:
        raise InputError(f"There is no class {name!r} any more.")
    return at
