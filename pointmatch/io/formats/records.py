"""Records of a fixed size, as PLY, PCD and NPY keep their points."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.scan import LABEL_FIELDS, plain_field
from pointmatch.io.source import CHUNK, Chunk, Classified

MAX_COLUMNS = 4096  # numbers in one point
Field = tuple[str, np.dtype]
Layout = Mapping[str, tuple[np.dtype, int]]  # the type and the offset of each field
_COLOUR = ("red", "green", "blue")
_ALIASES = (
    ("xyz", "xyz"),  # in any letter case
    (_COLOUR, _COLOUR),
    (_COLOUR, "rgb"),
    (_COLOUR, ("diffuse_red", "diffuse_green", "diffuse_blue")),
)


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
    fields: Mapping[str, Any] = dtype.fields or {}
    return {name: fields[name][:2] for name in dtype.names or ()}


def offered(stored: Layout) -> dict[str, tuple[np.dtype, int]]:
    """Each number as a field: `normal` of three gives `normal_0` to `normal_2`. And the aliases."""
    layout = {}
    for name, (dtype, offset) in stored.items():
        if dtype.base.kind in "biuf":
            for number, at in enumerate(range(0, dtype.itemsize, dtype.base.itemsize)):
                layout[f"{name}_{number}" if dtype.shape else name] = dtype.base, offset + at
    for usual, others in _ALIASES:
        found = [spelling(layout, name) for name in others]
        if all(name in layout for name in found):
            layout |= {k: layout[v] for k, v in zip(usual, found, strict=True) if k not in layout}
    return layout


def spelling(fields: Collection[str], name: str) -> str:
    """The field that a scan finds under that name, or else the name."""
    same = [field for field in fields if plain_field(field) == plain_field(name)]
    return name if name in same or not same else same[0]


def chunk_rows(itemsize: int) -> int:
    """Wide records come in fewer rows."""
    return max(min(CHUNK, CHUNK * 64 // itemsize), 1)


def chunk_sizes(count: int, itemsize: int) -> Iterator[int]:
    step = chunk_rows(itemsize)
    return (min(step, count - start) for start in range(0, count, step))


def read_records(file: BinaryIO, dtype: np.dtype, count: int) -> Iterator[np.ndarray]:
    for size in chunk_sizes(count, dtype.itemsize):
        yield np.fromfile(file, dtype, size)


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


def class_fields(dtype: np.dtype) -> tuple[Field, Field]:
    """Where such records take a class and its confidence. A class they have keeps its type."""
    names = dtype.names or ()
    code, sure = spelling(names, LABEL_FIELDS[0]), spelling(names, "class_confidence")
    code = code if code in names else "classification"
    kept = code in names and dtype[code].kind in "iuf"
    return (code, dtype[code] if kept else np.dtype("<u4")), (sure, np.dtype("<f4"))


def largest_code(dtype: np.dtype) -> int:
    """Up to which this type holds every whole number, as a float64 does too."""
    return min(
        2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.iinfo(dtype).max, 2**53
    )


def new_fields[Own: Chunk](
    chunks: Iterable[Classified[Own]], code: Field, sure: Field, text: bool = False
) -> tuple[dict[str, np.dtype], Iterator[tuple[Own, dict[str, np.ndarray]]]]:
    """The types of what a copy gains, which its header needs first, and each chunk's values.
    For `text` they are not cast, so that a code is written as a whole number."""

    def fields(each: Classified[Own]) -> dict[str, np.ndarray]:
        pairs = zip(types.items(), (each.codes, each.confidence), strict=False)
        return {name: np.asarray(values, None if text else t) for (name, t), values in pairs}

    first = next(chunks := iter(chunks))
    types = dict([code] if first.confidence is None else [code, sure])
    return types, ((each.chunk, fields(each)) for each in chain([first], chunks))
