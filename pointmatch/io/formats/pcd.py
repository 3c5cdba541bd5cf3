"""PCD, the format of the Point Cloud Library."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.lines import Lines, read_lines
from pointmatch.io.formats.pcd_compressed import Block
from pointmatch.io.formats.pcd_header import PADDING, Header
from pointmatch.io.formats.records import (
    Records,
    chunk_rows,
    class_fields,
    largest_code,
    layout_of,
    new_fields,
    offered,
    read_records,
    require_size,
    spelling,
    with_fields,
)
from pointmatch.io.formats.text_records import columns_of, typed_records, width_of, with_text_fields
from pointmatch.io.source import Classified, Source


class PcdSource(Source[Records]):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._header = header = Header(path)
        stored = {k: v for k, v in layout_of(header.dtype).items() if not k.startswith(PADDING)}
        layout = offered(stored)
        if not {"x", "y", "z"} <= set(layout):
            raise InputError(f"{path} lacks the fields x, y and z. It has {', '.join(stored)}.")
        names = (spelling(stored, "rgb"), spelling(stored, "rgba"))
        self._packed = next((k for k in names if k in layout and layout[k][0].itemsize == 4), "")
        if self._packed and "red" not in layout:
            start = layout[self._packed][1]  # of 0xAARRGGBB, with the low byte first
            for name, byte in (("red", 2), ("green", 1), ("blue", 0)):
                layout[name] = np.dtype("u1"), start + byte
        self._layout, self.fields = layout, list(layout)
        self._code, self._sure = class_fields(header.dtype)
        self.max_code = largest_code(self._code[1])
        claim = f"{header.count:,} points"
        if header.kind == "ascii":
            require_size(path, header.size + header.count * 2 * len(stored) - 1, claim)
        elif header.kind == "binary":
            require_size(path, header.size + header.count * header.dtype.itemsize, claim)
        elif header.count:
            self._block = Block(header)

    @property
    def count(self) -> int:
        return self._header.count

    def chunks(self) -> Iterator[Records]:
        header = self._header
        with self.path.open("rb") as file:
            file.seek(header.size)
            if header.kind == "ascii":
                for lines in filter(len, read_lines(file, size=chunk_rows(header.dtype.itemsize))):
                    yield Records(self._parse(lines), self._layout, lines)
            elif header.kind == "binary":
                for values in read_records(file, header.dtype, header.count):
                    yield Records(values, self._layout)
            else:
                for values in self._block.records(file):
                    yield Records(values, self._layout)

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Records]]) -> None:
        header = self._header
        types, classified = new_fields(chunks, self._code, self._sure, header.kind == "ascii")
        stream.write(header.with_fields(types))
        if header.kind == "binary_compressed":
            self._block.write(stream, types, classified)
            return
        for chunk, fields in classified:
            if header.kind == "ascii":
                stream.write(with_text_fields(chunk.raw, columns_of(header.dtype), fields))
            else:
                stream.write(with_fields(chunk.values, fields).data)

    def _parse(self, lines: Lines) -> np.ndarray:
        dtype, packed = self._header.dtype, self._packed
        numbers = lines.numbers(width_of(dtype))
        values = typed_records(lines, numbers, dtype)
        if packed and dtype[packed].kind == "f":
            # PCL may write this float's bits as a whole number, as opaque colours would be NaN.
            column = columns_of(dtype)[packed]
            bits = numbers[:, column]
            whole = (bits >= 1) & (bits < 2**32)
            if whole.any() and lines.row(int(whole.argmax())).split()[column].isdigit():
                values[packed].view("<u4")[whole] = bits[whole]
        return values
