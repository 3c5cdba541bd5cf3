"""The clicks of all scans. The files are the only record, so tabs and servers may share them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import UNCHECKED, Click
from pointmatch.io.folders import loosely
from pointmatch.labelling.page.click_file import ClickFile, Line, stamp
from pointmatch.labelling.page.names import (
    checked_name,
    load_classes,
    save_classes,
    with_class,
    without_class,
)

_SUFFIXES = (".txt", ".csv")


class Change(NamedTuple):
    scan: str
    removed: list[Line]
    added: list[Line]


class ClickBook:
    def __init__(self, place: Path, scans: Mapping[str, Path]) -> None:
        self.scans, self._only = scans, None
        self._taken = {path.resolve() for path in scans.values()}  # text scans
        if place.is_file() or (place.suffix.lower() in _SUFFIXES and not place.exists()):
            fits = [*map(loosely, scans)] == [loosely(place.stem)]
            if not fits or place.resolve() in self._taken:
                raise InputError(f"{place} is a file. Name a folder, to hold a file for each scan.")
            place, self._only = place.parent, place
        self.folder, self.own = place, place / ".pointmatch"
        self._list, self._read = self.own / "classes.json", dict[Path, ClickFile]()
        self._paths: tuple[list[str], dict[str, Path]] | None = None  # asked for at every turn

    def paths(self) -> dict[str, Path]:
        """Each scan's file, which need not exist."""
        if self._only:
            return dict.fromkeys(self.scans, self._only)
        listing = os.listdir(self.folder) if self.folder.exists() else []  # noqa: PTH208
        if self._paths is None or self._paths[0] != listing:
            self._paths = listing, self._matched(listing)
        return self._paths[1]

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
            file = self._file(self.paths()[scan])
            removed = [line for line in file.lines if line.click and gives_way(line.click)]
            added = [file.line_for(click)] if click else []
            file.exchange(removed, added)
        return Change(scan, removed, added)

    def undo(self, change: Change) -> None:
        def clicks(lines: list[Line]) -> list[tuple[str, tuple[float, ...]]]:
            return [(line.click.name, line.click.xyz) for line in lines if line.click]

        places = [xyz for _, xyz in clicks(change.removed + change.added)]
        with self._writing():
            file = self._file(self.paths()[change.scan])
            there = [line for line in file.lines if line.click and line.click.xyz in places]
            if clicks(there) != clicks(change.added):
                raise InputError("That click has been changed elsewhere since, so it stays.")
            file.exchange(there, change.removed)

    def add_class(self, typed: str, codes: tuple[int, ...] = ()) -> str:
        """One that exists is kept, and takes these codes if there are any."""
        name = checked_name(typed)
        with self._writing():
            classes = self.classes()
            if (at := classes.index(name)) is not None:
                name, codes = classes.names[at], codes or classes.codes[at]
            save_classes(self._list, with_class(classes, name, codes, at))
        return name

    def rename_class(self, old: str, typed: str) -> str:
        name = checked_name(typed)
        with self._writing():
            classes = self.classes()
            if (at := classes.index(old)) is None:
                raise InputError(f"There is no class {old!r} any more.")
            if classes.index(name) not in (None, at):
                raise InputError(f"There is a class {name!r} already.")
            for path in self.paths().values():
                self._file(path).rename(lambda each: classes.index(each) == at, name)
            save_classes(self._list, with_class(classes, name, classes.codes[at], at))
        return name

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

    def _matched(self, listing: list[str]) -> dict[str, Path]:
        found: dict[str, Path] = {}
        names = {loosely(name): name for name in self.scans}
        for path in (self.folder / each for each in sorted(listing)):
            name = path.stem if path.stem in self.scans else names.get(loosely(path.stem))
            listed = name and path.suffix.lower() in _SUFFIXES and path.resolve() not in self._taken
            if name and listed and found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} are for one scan. Join them.")
        return {name: found.get(name) or self._new_path(name) for name in self.scans}

    def _new_path(self, name: str) -> Path:
        path = self.folder / f"{name}.txt"
        return path.with_suffix(".csv") if path.exists() else path  # that is the scan itself

    def _file(self, path: Path) -> ClickFile:
        if path not in self._read or self._read[path].stamp != stamp(path):
            self._read[path] = ClickFile(path)
        return self._read[path]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.own.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.own / "lock", timeout=10):
                yield
        except Timeout:
            raise InputError(f"Another `pl label` keeps {self.folder} locked.") from None
