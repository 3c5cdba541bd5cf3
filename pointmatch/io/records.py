"""Records of a fixed size, as PLY, PCD and NPY keep their points."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.source import CHUNK, Classified

Layout = Mapping[str, tuple[np.dtype, int]]  # the type and the offset of each field


@dataclass(frozen=True)
class Records:
    """A chunk that keeps the bytes it came from."""

    values: np.ndarray  # (n,) structured
    layout: Layout  # of the fields on offer, which may overlap
    raw: Any = None  # what the file holds, where that is not `values`

    def __len__(self) -> int:
        return len(self.values)

    def xyz(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return np.stack([self._view(axis) for axis in "xyz"], axis=1, dtype=np.float64)

    def __getitem__(self, field: str) -> np.ndarray:
        values = self._view(field)
        return values.astype(values.dtype.newbyteorder("="))

    def _view(self, field: str) -> np.ndarray:
        return part(self.values, *self.layout[field])


def part(records: np.ndarray, dtype: np.dtype, offset: int) -> np.ndarray:
    """A view of what lies at that offset in each record."""
    return np.ndarray(len(records), dtype, records, offset, (records.itemsize,))


def layout_of(dtype: np.dtype) -> dict[str, tuple[np.dtype, int]]:
    return {name: (dtype.fields or {})[name][:2] for name in dtype.names or ()}


def chunk_sizes(count: int, itemsize: int) -> Iterator[int]:
    """Wide records come in fewer rows."""
    step = max(min(CHUNK, CHUNK * 64 // itemsize), 1)
    return (min(step, count - start) for start in range(0, count, step))


def read_records(file: BinaryIO, dtype: np.dtype, count: int) -> Iterator[np.ndarray]:
    for size in chunk_sizes(count, dtype.itemsize):
        yield np.frombuffer(file.read(size * dtype.itemsize), dtype, size)


def require_size(path: Path, least: int, claim: str) -> None:
    if (size := path.stat().st_size) < least:
        raise InputError(
            f"{path} is truncated or damaged: its header claims {claim}, which take at least"
            f" {least:,} bytes, and it has {size:,}."
        )


def with_fields(records: np.ndarray, fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """(n,) of bytes. Each field takes the place of its namesake, or else goes to the end."""
    old, end = layout_of(records.dtype), records.itemsize
    places = {name: old.get(name, (np.dtype("V0"), end)) for name in fields}
    pieces, start = [], 0
    for name, (dtype, offset) in sorted(places.items(), key=lambda place: place[1][1]):
        pieces += [part(records, np.dtype(f"V{offset - start}"), start), fields[name]]
        start = offset + dtype.itemsize
    pieces.append(part(records, np.dtype(f"V{end - start}"), start))
    return packed([piece for piece in pieces if piece.itemsize])


def packed(columns: list[np.ndarray]) -> np.ndarray:
    """(n,) records of these (n,) columns."""
    records = np.empty(len(columns[0]), [("", column.dtype) for column in columns])
    for name, column in zip(records.dtype.names or (), columns, strict=True):
        records[name] = column
    return records


def new_fields[Own: Any](
    chunks: Iterable[Classified[Own]], code: tuple[str, np.dtype], sure: tuple[str, np.dtype]
) -> tuple[dict[str, np.dtype], Iterator[tuple[Own, dict[str, np.ndarray]]]]:
    """The types of what a copy gains, which its header needs first, and each chunk's values."""
    first = next(chunks := iter(chunks))
    types = dict([code] if first.confidence is None else [code, sure])
    return types, (
        (chunk, {k: v.astype(t) for (k, t), v in zip(types.items(), values, strict=False)})
        for chunk, *values in chain([first], chunks)
    )
