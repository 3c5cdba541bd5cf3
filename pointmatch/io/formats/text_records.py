"""Rows of text whose columns have declared types, as in ASCII PLY and PCD."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from math import prod

import numpy as np

from pointmatch.io.formats.lines import Lines
from pointmatch.io.formats.records import Layout, Records, layout_of


class TextRecords:
    """A chunk whose coordinates are parsed at once, and its other fields when one is asked for."""

    def __init__(self, lines: Lines, dtype: np.dtype, layout: Layout) -> None:
        self.raw, self._dtype, self._layout = lines, dtype, layout
        at = {offset: name for name, (_, offset) in layout_of(dtype).items()}
        axes, columns = [at[layout[axis][1]] for axis in "xyz"], columns_of(dtype)
        self._xyz = lines.numbers(width_of(dtype), [columns[name] for name in axes])
        for name, own in zip(axes, self._xyz.T, strict=True):
            if dtype[name] != np.float64:
                own[:] = typed(lines, own, dtype[name], name)

    def __len__(self) -> int:
        return len(self.raw)

    def xyz(self) -> np.ndarray:
        return self._xyz

    def __getitem__(self, field: str) -> np.ndarray:
        return self._records[field]

    @cached_property
    def _records(self) -> Records:
        numbers = self.raw.numbers(width_of(self._dtype))
        return Records(typed_records(self.raw, numbers, self._dtype), self._layout)


def width_of(dtype: np.dtype) -> int:
    return sum(prod(dtype[name].shape) for name in dtype.names or ())


def columns_of(dtype: np.dtype) -> dict[str, int]:
    """The first column of each field."""
    names = dtype.names or ()
    starts = accumulate((prod(dtype[name].shape) for name in names), initial=0)
    return dict(zip(names, starts, strict=False))


def typed_records(lines: Lines, numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """(n,) records of the (n, columns) numbers of these lines."""
    records = np.empty(len(numbers), dtype)
    for name, first in columns_of(dtype).items():
        for column, values in enumerate(records[name].reshape(len(records), -1).T, first):
            own = numbers[:, column]
            if values.dtype.kind in "iu" and values.itemsize == 8:
                large = np.flatnonzero(np.isfinite(own) & (abs(own) >= 2**53))  # float64 rounds
                own = own.copy()
                own[large] = 0
                values[:] = typed(lines, own, values.dtype, name)
                values[large] = [int(lines.row(row).split()[column]) for row in large.tolist()]
            else:
                values[:] = typed(lines, own, values.dtype, name)
    return records


def typed(
    lines: Lines, numbers: np.ndarray, dtype: np.dtype, name: str, rows: np.ndarray | None = None
) -> np.ndarray:
    """(m,) numbers in their declared type. They come one from each row, or else from `rows`."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = numbers.astype(dtype)
    if dtype.kind != "f" and (wrong := values != numbers).any():
        at = int(wrong.argmax())
        cause = f"{name} is declared as {dtype.name}, which cannot hold {numbers[at]:.15g}."
        lines.refuse(at if rows is None else rows[at], cause)
    return values


def with_text_fields(
    lines: Lines, columns: Mapping[str, int], fields: Mapping[str, np.ndarray]
) -> bytes:
    """Each field takes the column of its namesake, or else goes to the end."""
    replaced = {columns[name]: values for name, values in fields.items() if name in columns}
    return lines.with_columns(replaced, [v for name, v in fields.items() if name not in columns])
