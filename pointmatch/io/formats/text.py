"""Scans as rows of text: XYZ, PTS, CSV and TXT."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.head import copy_bytes
from pointmatch.io.formats.lines import Lines, read_lines
from pointmatch.io.formats.tables import ANGLES, DEGREES, METRES, plain, split, unit_of
from pointmatch.io.formats.text_columns import TextColumns
from pointmatch.io.formats.text_head import Head
from pointmatch.io.source import CHUNK, Classified, Source, Unit


@dataclass(frozen=True)
class TextChunk:
    """A field is parsed only when asked for, so a note in a column that nobody uses is harmless."""

    lines: Lines
    columns: TextColumns
    points: np.ndarray  # (n, 3)

    def __len__(self) -> int:
        return len(self.lines)

    def xyz(self) -> np.ndarray:
        return self.points

    def __getitem__(self, field: str) -> np.ndarray:
        return self.lines.numbers(self.columns.width, [self.columns.fields[field]])[:, 0]


class TextSource(Source[TextChunk]):
    max_code = 2**53

    def __init__(self, path: Path) -> None:
        self.path, self._head = path, Head(path)
        self.has_words = bool(self._head.words)

    @cached_property
    def fields(self) -> list[str]:  # type: ignore[override]
        return list(self._columns.fields)

    @cached_property
    def count(self) -> int:
        return sum(map(len, self._blocks()))

    def unit(self) -> Unit | None:
        head, columns = self._head, self._columns
        if not head.header:
            return None
        # The units may have a row of their own.
        below = head.cells(head.above[-1].text) + [""] * columns.width
        titles = [columns.titles[column] for column in columns.xyz]
        units = [
            unit_of(title) or unit_of(f"x ({below[column].strip('()[]')})")
            for title, column in zip(titles, columns.xyz, strict=True)
        ]
        if re.fullmatch("|".join(DEGREES), plain(titles[0])) or units[0] in ANGLES:
            raise InputError(
                f"{self.path} gives {titles[0]} and {titles[1]} in degrees, which are no lengths."
                " Project it to a CRS in metres, such as UTM."
            )
        x, y, z = (METRES.get(unit) for unit in units)
        if x != y or (not x and z not in (None, 1)):
            head.header.line.refuse("x and y need the same unit, as in 'X (ft), Y (ft), Z (ft)'.")
        return Unit(x, z or x) if x else None

    def chunks(self) -> Iterator[TextChunk]:
        columns = self._columns
        for lines in self._blocks():
            yield TextChunk(lines, columns, lines.numbers(columns.width, columns.xyz))

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[TextChunk]]) -> None:
        titles, header = [plain(title) for title in self._columns.titles], self._head.header
        with self.path.open("rb") as file:
            for chunk, codes, confidence in chunks:
                new = {"class_confidence": confidence} if confidence is not None else {}
                new["classification"] = codes
                added = [name for name in new if plain(name) not in titles]
                if header and not file.tell():
                    start, _ = header.line.span
                    kept = header.line.block.row(header.line.row).rstrip(b" \t,;")
                    copy_bytes(file, file.tell(), start + len(kept), stream)
                    stream.write("".join(header.separator + name for name in added).encode())
                copy_bytes(file, file.tell(), chunk.lines.offset, stream)
                replaced = {c: new[n] for n in new for c, t in enumerate(titles) if t == plain(n)}
                appended = [new[name] for name in added]
                stream.write(chunk.lines.with_columns(replaced, appended, self._columns.width - 1))
                file.seek(len(chunk.lines.text), 1)
            copy_bytes(file, file.tell(), self.path.stat().st_size, stream)

    @cached_property
    def _columns(self) -> TextColumns:
        return TextColumns(self._head, pts=self.path.suffix.lower() == ".pts")

    def _blocks(self) -> Iterator[Lines]:
        head, point = self._head, self._columns.point
        with self.path.open("rb") as file:

            def blocks(limit: int | None) -> Iterator[Lines]:
                found = read_lines(file, limit, CHUNK, head.separator, point, comments=True)
                return filter(len, found)

            if not head.above or self._stated(head.above[-1].text) is None:
                file.seek(head.first.span[0])
                yield from blocks(None)
                return
            # In PTS, each station starts with the number of its points.
            file.seek(head.above[-1].span[0])
            stated: int | None = 0
            while line := next(blocks(1), None):
                before, stated = stated, self._stated(line.row(0).decode(errors="replace"))
                if stated is None:
                    line.refuse(0, f"more rows follow than the {before:,} that the count states.")
                found = 0
                for lines in blocks(stated):
                    found += len(lines)
                    yield lines
                if found < stated:
                    cause = f"it states {stated:,} points, but {found:,} follow: it is truncated."
                    line.refuse(0, cause)

    def _stated(self, line: str) -> int | None:
        cells = split(line.strip(), self._head.separator)
        return int(cells[0]) if len(cells) == 1 and cells[0].isdecimal() else None
