"""Changing some lines of a click file, and no byte of the others."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write
from pointmatch.io.clicks import Click, Header, read_clicks
from pointmatch.labelling.page.forms import Form

_BOM = "\ufeff"


class Line(NamedTuple):
    number: int  # from 0
    text: str  # without its end
    click: Click | None  # None for a title, a header or a remark
    end: str = ""


class ClickFile:
    """One state of a file, which need not exist. The caller keeps other writers away."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp = path, stamp(path)
        self.clicks = read_clicks(path) if self.stamp else []
        text = path.read_bytes().decode() if self.stamp else ""
        self._mark, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
        at = {int(click.place.rpartition(" ")[2]) - 1: click for click in self.clicks}
        pairs = zip(text.splitlines(), text.splitlines(keepends=True), strict=True)
        self.lines = [
            Line(number, bare, at.get(number), whole[len(bare) :])
            for number, (bare, whole) in enumerate(pairs)
        ]
        self._above = [line.text for line in self.lines[: min(at, default=None)]]

    def line_for(self, click: Click) -> Line:
        """A new last line."""
        last = next((line.text for line in reversed(self.lines) if line.click), None)
        return Line(len(self.lines), Form.of(self._above, last).line(click), click)

    def exchange(self, old: Sequence[Line], new: Sequence[Line]) -> None:
        lines = [line for line in self.lines if line not in old]
        for line in new:
            lines.insert(line.number, line)
        self._save(lines)

    def rename(self, matches: Callable[[str], bool], name: str) -> None:
        def renamed(line: Line) -> Line:
            if not line.click or not matches(line.click.name):
                return line
            text = Form.of(self._above, line.text).renamed(line.text, name)
            return line._replace(text=text, click=replace(line.click, name=name))

        if (lines := [*map(renamed, self.lines)]) != self.lines:
            self._save(lines)

    def target(self) -> Path:
        """What is written: the file, or that to which it links."""
        target, folder = self.path.resolve(), self.path.parent
        if not target.is_relative_to(folder.resolve()):
            raise InputError(
                f"{self.path} links to {target}, and nothing outside {folder} is changed."
                " Put a copy in its place, or name that file's folder with --clicks."
            )
        return target

    def _save(self, lines: list[Line]) -> None:
        if not lines and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
            return
        try:
            self._write(lines)
        except InputError:  # a title with numbers is known as such only by the clicks below it
            self._write([self._commented(line) for line in lines])

    def _commented(self, line: Line) -> Line:
        is_title = not line.click and line.text in self._above and not Header.of(line.text)
        return (
            line._replace(text=f"# {line.text}") if is_title and line.text[:1] not in "#" else line
        )

    def _write(self, lines: list[Line]) -> None:
        usual = next((line.end for line in self.lines if line.end in ("\r\n", "\r")), "\n")
        text = self._mark + "".join(line.text + (line.end or usual) for line in lines)
        with atomic_write(self.target()) as stream:
            if self.stamp:
                shutil.copymode(self.path, stream.name)
            stream.write(text.encode())
            stream.flush()
            found = None
            with suppress(InputError):
                found = [(click.name, click.xyz) for click in read_clicks(Path(stream.name))]
            if found != [(line.click.name, line.click.xyz) for line in lines if line.click]:
                raise InputError(f"{self.path} would be misread with this, so it stays as it was.")


def stamp(path: Path) -> tuple[int, ...] | None:
    """With the inode, as two saves within one tick of the clock may have one size."""
    with suppress(FileNotFoundError):
        stat = path.stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
    return None
