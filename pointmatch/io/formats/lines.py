"""Rows of numbers in text, a block at a time: for text scans, and for ASCII PLY and PCD."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.splice import as_text, splice
from pointmatch.io.formats.tables import COMMENT, GROUPED, MISSING
from pointmatch.io.source import CHUNK

BLOCK = 1 << 22  # bytes read at once, and so the longest line


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file. Those that are not empty are its rows, which `len` counts."""

    path: Path
    offset: int  # of the text in the file
    text: bytes
    rows: np.ndarray  # (n, 2) start and stop in the text
    separator: str = " "  # a space stands for any run of spaces and tabs
    point: str = "."  # the decimal sign

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, rows: np.ndarray) -> "Lines":
        """The same text, in which the other rows count as empty."""
        return replace(self, rows=self.rows[rows])

    def row(self, index: int) -> bytes:
        return self.text[slice(*self.rows[index])]

    def numbers(self, width: int, columns: Sequence[int] | None = None) -> np.ndarray:
        """(n, columns) float64 from rows of `width` cells. An empty cell is NaN."""
        from pointmatch.io.formats.cells import parse_cells

        chosen = np.array(range(width) if columns is None else columns, np.int64)
        cells, firsts = self._cells
        self._require_width(width, cells, firsts)
        values, places, rest = parse_cells(self._bytes, cells, firsts, chosen, ord(self.point))
        # `float` would skip an underscore, and take a thousands separator for the decimal sign.
        signs = bytes.maketrans(*((b"_,.", b"?.?") if self.point == "," else (b"_", b"?")))
        words = rest.tobytes().translate(signs).replace("\u2212".encode(), b"-").split(b"\n")[:-1]
        try:
            values.flat[places] = np.fromiter(map(float, words), np.float64, len(words))
        except ValueError:
            for place, word in zip(places, words, strict=True):
                row, column = divmod(place, len(chosen))
                try:
                    values[row, column] = float(word)
                except ValueError:
                    if not MISSING.fullmatch(word.decode("latin-1").strip()):
                        self._refuse_cell(row, chosen[column])
        return values

    def with_columns(
        self,
        replaced: Mapping[int, np.ndarray],
        appended: Sequence[np.ndarray] = (),
        after: int = -1,
    ) -> bytes:
        """The text with these (n,) columns replaced, and those put after a column. Negative
        columns count from each row's end. Values are whole and not negative, or from 0 to 1."""
        cells, firsts = self._cells

        def spans(column: int) -> np.ndarray:
            return cells[(firsts[1:] if column < 0 else firsts[:-1]) + column]

        edits = [(spans(c), as_text(values, "", self.point)) for c, values in replaced.items()]
        ends = spans(after)[:, [1, 1]]
        edits += [(ends, as_text(values, self.separator, self.point)) for values in appended]
        return splice(self._bytes, edits) if edits and len(self) else self.text

    def refuse(self, row: int, cause: str) -> NoReturn:
        """Raise an error that names the row's line. Lines are counted only now."""
        line, left = 1, self.offset + int(self.rows[row, 0])
        with self.path.open(encoding="latin-1", newline="") as file:
            while left > 0 and (text := file.readline(BLOCK)):
                line, left = line + 1, left - len(text)
        raise InputError(f"{self.path}, line {line}: {cause}") from None

    @cached_property
    def _bytes(self) -> np.ndarray:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        from pointmatch.io.formats.cells import find_cells

        return find_cells(self._bytes, self.rows, ord(self.separator))

    def _refuse_cell(self, row: int, column: int) -> NoReturn:
        cells, firsts = self._cells
        cell = self.text[slice(*cells[firsts[row] + column])]
        cause = f"{_shown(cell)} in column {column + 1} is no number."
        if GROUPED.fullmatch(cell.strip(b'"').decode(errors="replace")):
            cause += f" The decimal sign here is {self.point!r}, with no thousands separator."
        self.refuse(row, cause)

    def _require_width(self, width: int, cells: np.ndarray, firsts: np.ndarray) -> None:
        counts = np.diff(firsts)
        wrong = counts < width
        if (counts > width).any():  # fine, if these are only trailing separators
            filled = np.r_[0, np.cumsum(cells[:, 1] > cells[:, 0])]
            wrong |= filled[firsts[1:]] > filled[np.minimum(firsts[:-1] + width, firsts[1:])]
        if wrong.any():
            row = int(wrong.argmax())
            cause = f"expected {width} values, but found {counts[row]}: {_shown(self.row(row))}."
            if counts[row] > width and self.separator == ",":
                cause += " Commas cannot also be decimal signs or thousands separators."
            self.refuse(row, cause)


def read_lines(
    file: BinaryIO,
    limit: int | None = None,
    size: int = CHUNK,
    separator: str = " ",
    point: str = ".",
    comments: bool = False,  # whether lines that start with # or // count as empty
) -> Iterator[Lines]:
    """Blocks of at most `size` rows, from the position of a file on disk to its end, or to the end
    of row `limit`, where the file is then left. A block may hold only empty lines."""
    path, offset, left = Path(file.name), file.tell(), np.inf if limit is None else limit
    while left and (text := file.read(wanted := min(BLOCK, 1024 * (int(min(size, left)) + 64)))):
        data = np.frombuffer(text, np.uint8)
        stops = np.flatnonzero(data <= ord("\r"))
        stops = stops[(data[stops] == ord("\n")) | (data[stops] == ord("\r"))]
        if len(text) < wanted:
            stops = np.r_[stops, len(text)]
        elif len(stops) and stops[-1] == len(text) - 1 and text.endswith(b"\r"):
            stops = stops[:-1]  # it may be half of a line end
        if not len(stops):
            whole = Lines(path, offset, text, np.zeros((1, 2), int))
            whole.refuse(0, "the line does not end. Is this a text file?")
        rows = _filled(data, np.stack([np.r_[0, stops[:-1] + 1], stops], axis=1), separator)
        if comments and (b"#" in text or b"/" in text):
            marked = np.flatnonzero(np.isin(data[rows[:, 0]], list(b"#/")))
            found = [r for r in marked if COMMENT.match(text[slice(*rows[r])].decode("latin-1"))]
            rows = np.delete(rows, found, axis=0)
        end = int(stops[-1])
        if len(rows) >= min(size, left):
            rows = rows[: int(min(size, left))]
            end = int(rows[-1, 1])
        text = text[: end + 1 + text.startswith(b"\r\n", end)]
        lines = Lines(path, offset, text, rows, separator, point)
        offset, left = offset + len(text), left - len(rows)
        file.seek(offset)
        yield lines


def _filled(data: np.ndarray, lines: np.ndarray, separator: str) -> np.ndarray:
    """Those (n, 2) lines that hold more than separators."""
    ink = np.ones(256, bool)
    ink[list(b' \t\r\n"\x1a' + separator.encode())] = False  # DOS ended its files with 1A
    if (empty := lines[:, 0] == lines[:, 1]).any():
        lines = lines.compress(~empty, axis=0)
    if (ink[data[lines[:, 0]]] | ink[data[lines[:, 1] - 1]]).all():
        return lines
    return lines[np.logical_or.reduceat(ink[data[: lines[-1, 1]]], lines[:, 0])]


def _shown(text: bytes) -> str:
    return repr(text.strip()[:80].decode(errors="replace"))
