"""NumPy's NPY: a table whose first columns are x, y and z, or records with these fields."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.columns import SAMPLE, guess_fields
from pointmatch.io.formats.npy_header import read_header, write_header
from pointmatch.io.formats.records import (
    MAX_COLUMNS,
    Records,
    chunk_sizes,
    class_fields,
    largest_code,
    layout_of,
    new_fields,
    offered,
    read_records,
    require_size,
    with_fields,
)
from pointmatch.io.source import Classified, NoPointsError, Source

_CLASS, _CONFIDENCE = "classification", "class_confidence"
_WIDE = 64  # columns, above which a table with fewer rows is taken to lie on its side


class NpySource(Source[Records]):
    def __init__(self, path: Path) -> None:
        self.path, self._header = path, read_header(path)
        shape, _, dtype, start, _ = self._header
        self._plain = dtype.kind in "iuf" and len(shape) == 2
        if self._plain and 3 <= shape[1] <= min(max(shape[0], _WIDE), MAX_COLUMNS):
            self._record = np.dtype([("row", dtype, shape[1:])])
        elif len(shape) == 1 and not dtype.hasobject and _has_xyz(dtype):
            self._record = dtype
        else:
            raise NoPointsError(
                f"{path} holds {dtype} of shape {shape}, and no points. Save a row for each point:"
                " numbers of shape (N, 3) or wider, or records with the fields x, y and z."
            )
        if self.count < 0:
            raise InputError(f"{path} is damaged: its header claims {self.count:,} points.")
        require_size(path, start + self.count * self._record.itemsize, f"{self.count:,} points")
        if self._plain:
            self._layout = {k: (dtype, at * dtype.itemsize) for k, at in self._columns().items()}
            # The header goes out before the codes are known, so the smallest types are widened.
            wider = dtype if largest_code(dtype) >= 2**15 - 1 else np.result_type(dtype, "i2")
            self._code, self._sure = (_CLASS, wider), (_CONFIDENCE, np.dtype("f4"))
        else:
            self._layout = offered(layout_of(dtype))
            self._code, self._sure = class_fields(dtype)
        self.fields, self.max_code = list(self._layout), largest_code(self._code[1])

    @property
    def count(self) -> int:
        return self._header.shape[0]

    def chunks(self) -> Iterator[Records]:
        return (Records(values, self._layout) for values in self._read(self.count))

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Records]]) -> None:
        types, classified = new_fields(chunks, self._code, self._sure)
        if self._plain:
            self._write_table(stream, types, classified)
            return
        new = {name: (name, types[name].str) for name in reversed(types)}  # the class is last
        descr = [new.pop(str(field[0]), field) for field in self._record.descr]
        write_header(stream, (self.count,), False, [*descr, *new.values()])
        for chunk, fields in classified:
            stream.write(with_fields(chunk.values, dict(reversed(fields.items()))).data)

    def _write_table(
        self,
        stream: BinaryIO,
        types: dict[str, np.dtype],
        chunks: Iterable[tuple[Records, dict[str, np.ndarray]]],
    ) -> None:
        (count, width), fortran, old, _, added = self._header
        dtype = np.result_type(old, *types.values()).newbyteorder(old.byteorder)
        kept = width - min(added, len(types))
        shape = count, kept + len(types)
        write_header(stream, shape, fortran, dtype.str, max(added, len(types)))
        start = stream.tell()
        for chunk, fields in chunks:
            values = chunk.values["row"][:, :kept]
            table = np.empty((len(values), shape[1]), dtype, "F" if fortran else "C")
            table[:, :kept] = values
            for column, name in enumerate(reversed(fields), kept):
                table[:, column] = fields[name]
            if dtype.kind == "f" and old.kind != "f" and (abs(table[:, :kept]) >= 2.0**53).any():
                raise InputError(
                    f"{self.path} holds whole numbers that no float keeps exactly, so a copy has"
                    " no room for the confidence. Leave it out."
                )
            if fortran:
                for column, own in enumerate(table.T):
                    stream.seek(start + column * count * dtype.itemsize)
                    stream.write(own.data)
                start += len(table) * dtype.itemsize
            else:
                stream.write(table.data)

    def _columns(self) -> dict[str, int]:
        width, added = self._header.shape[1], self._header.added
        rows = [each["row"][:, : width - added] for each in self._read(min(self.count, SAMPLE))]
        guessed = guess_fields(np.concatenate(rows)) if rows else {}
        ours = {_CLASS: width - 1, _CONFIDENCE: width - 2}
        return {"x": 0, "y": 1, "z": 2} | guessed | dict(list(ours.items())[:added])

    def _read(self, count: int) -> Iterator[np.ndarray]:
        _, fortran, dtype, start, _ = self._header
        with self.path.open("rb") as file:
            if not (fortran and self._plain):
                file.seek(start)
                yield from read_records(file, self._record, count)
                return
            for size in chunk_sizes(count, self._record.itemsize):
                records = np.empty(size, self._record)
                for column, values in enumerate(records["row"].T):
                    file.seek(start + column * self.count * dtype.itemsize)
                    values[:] = np.fromfile(file, dtype, size)
                start += size * dtype.itemsize
                yield records


def _has_xyz(dtype: np.dtype) -> bool:
    return dtype.itemsize <= 8 * MAX_COLUMNS and {"x", "y", "z"} <= set(offered(layout_of(dtype)))
