"""The first lines of a text scan: its separator, its header, and where its rows start."""

import codecs
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple, NoReturn

from pointmatch.errors import InputError
from pointmatch.io.formats.columns import SAMPLE
from pointmatch.io.formats.lines import Lines, read_lines
from pointmatch.io.formats.tables import (
    COMMENT,
    GROUPED,
    MISSING,
    SEPARATORS,
    find_axes,
    split,
    split_titles,
)
from pointmatch.io.source import NoPointsError

NUMBER = re.compile(r"[-+]?((\d+(\.\d*|,\d+)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.A)


class Line(NamedTuple):
    text: str
    block: Lines
    row: int

    @property
    def span(self) -> list[int]:  # in the file
        return (self.block.offset + self.block.rows[self.row]).tolist()

    def refuse(self, cause: str) -> NoReturn:
        self.block.refuse(self.row, cause)


class Header(NamedTuple):
    line: Line
    separator: str  # not always that of the rows
    titles: list[str]


class Head:
    """Only a file without points is refused here, so that any list of clicks can be looked at."""

    def __init__(self, path: Path) -> None:
        lines = _first_lines(path)
        body = [line.text for line in lines if not COMMENT.match(line.text)]
        self.separator = _separator(body[-50:])
        rows = [row for row in map(self.cells, body) if sum(map(is_number, row)) > 2]
        if not rows:
            _refuse(path)
        self.width = self._width(rows, body)
        rows = [row for row in rows if len(row) <= self.width]
        words = Counter(column for row in rows for column, c in enumerate(row) if is_word(c))
        filled = Counter(column for row in rows for column, cell in enumerate(row) if cell)
        self.words = {column for column in words if 2 * words[column] > filled[column]}
        first = next((at for at, line in enumerate(lines) if self._is_row(line.text)), 0)
        self.above, self.first = lines[:first], lines[first]
        below = [line.text for line in lines[first:] if not COMMENT.match(line.text)]
        is_prose = self.separator == " " and 2 * len(self.words) > self.width + 1
        if is_prose or len(rows) < sum(not re.search(r"\d|nan", text, re.I) for text in below):
            _refuse(path)
        self.sample = [row + [""] * (self.width - len(row)) for row in rows[:SAMPLE]]
        self.header = self._header()

    def cells(self, line: str) -> list[str]:
        return _cells(line, self.separator)

    def _width(self, rows: list[list[str]], body: list[str]) -> int:
        """The one that fits the most rows, in which the last cells may be empty."""
        if self.separator != " ":
            widest = max(map(len, rows))
            if 2 * sum(line.count(self.separator) + 1 >= widest for line in body) > len(rows):
                return widest
        return Counter(map(len, rows)).most_common(1)[0][0]

    def _is_row(self, line: str) -> bool:
        """What might be a broken row is no title."""
        cells = self.cells(line)
        numbers = [cell for cell in cells if is_number(cell)]
        if len(cells) > 1 and not any(map(is_word, cells)):
            return True
        if not numbers or COMMENT.match(line) or cells[0].endswith((":", "=")):
            return False
        measured = not all(map(str.isdigit, numbers))
        if not is_word(cells[0]) and (measured or len(numbers) > 1):
            return True
        fits = len(cells) == self.width and (measured or self.separator != " ")
        return (fits and len(numbers) > 1) or (bool(self.words) and len(numbers) > 2)

    def _header(self) -> Header | None:
        for line in reversed(self.above):
            for separator in (self.separator, *SEPARATORS):
                titles = split_titles(line.text, separator)
                axes, same = find_axes(titles), separator == self.separator
                is_title = separator == " " and len(titles) > self.width and 0 not in axes
                if len(axes) > 1 and (len(titles) == self.width or (same and not is_title)):
                    return Header(line, separator, titles) if len(axes) > 2 or same else None
        # Titles in other words still need one more for the class.
        for line in self.above[-1:] if self.separator != " " else ():
            if len(titles := split_titles(line.text, self.separator)) == self.width:
                return Header(line, self.separator, titles)
        return None


def is_number(cell: str) -> bool:
    """Also one that is refused later: as a word, it would make another column a coordinate."""
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not is_number(cell) and not MISSING.fullmatch(cell)


def _first_lines(path: Path) -> list[Line]:
    with path.open("rb") as file:
        start = file.read(1024)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start:
            raise InputError(f"{path} is not UTF-8 text, but UTF-16 or binary. Save it as UTF-8.")
        file.seek(len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8))
        lines = (
            Line(block.row(row).decode(errors="replace"), block, row)
            for block in read_lines(file, limit=SAMPLE + 200)
            for row in range(len(block))
        )
        return [line for line in lines if line.text.strip(SEPARATORS + '"')]


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ") if separator == " " else line
    return [cell.strip() for cell in split(line, separator)]


def _separator(lines: list[str]) -> str:
    """Spaces may also group digits, and commas be decimal signs: the first that makes rows wins."""

    def rows(separator: str) -> list[str]:
        return [line for line in lines if sum(map(is_number, _cells(line, separator))) > 2]

    found = {separator: rows(separator) for separator in SEPARATORS}
    most = max(map(len, found.values()))
    best = next(separator for separator in SEPARATORS if 4 * len(found[separator]) >= 3 * most)
    spaced = [_cells(line, " ") for line in found[best]]
    if best == "," and all(all(map(NUMBER.fullmatch, row)) and row[2:] for row in spaced):
        return " "  # with decimal commas
    tabbed = {len(_cells(line, "\t")) for line in found[best]}
    return " " if best == "\t" and len(tabbed) > len(set(map(len, spaced))) else best  # to align


def _refuse(path: Path) -> NoReturn:
    raise NoPointsError(f"{path} holds no points: its first lines are no rows with x, y and z.")
