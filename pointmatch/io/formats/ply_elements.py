"""The rows of a PLY element, a block at a time. Lists make them differ in size."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.lines import Lines, read_lines
from pointmatch.io.formats.ply_header import Element, length_of
from pointmatch.io.formats.records import chunk_rows, read_records
from pointmatch.io.formats.text_records import typed
from pointmatch.ranges import ranges

_CELL = 256  # bytes that a cell takes as a Python object, with room to spare


class Block(NamedTuple):
    # By name; a list's items lie row after row. Text without lists is left to be parsed.
    cells: np.ndarray | Mapping[str, np.ndarray]
    raw: Any  # `Lines`, or records, or the bytes of each cell of each row


def read_element(file: BinaryIO, element: Element, text: bool) -> Iterator[Block]:
    if text:
        for lines in filter(len, _lines(file, element)):
            yield Block(_parse_lists(lines, element) if element.lists else {}, lines)
    elif element.lists:
        yield from _read_lists(file, element)
    else:
        yield from (Block(each, each) for each in read_records(file, element.dtype, element.count))


def skip_element(file: BinaryIO, element: Element, text: bool) -> None:
    if text or element.lists:
        for _ in _lines(file, element) if text else _read_lists(file, element):
            pass
    else:
        file.seek(element.count * element.dtype.itemsize, os.SEEK_CUR)


def _lines(file: BinaryIO, element: Element) -> Iterator[Lines]:
    left = element.count if element.cells else 0
    for lines in read_lines(file, left, chunk_rows(8 * len(element.cells) or 1)):
        left -= len(lines)
        yield lines
    if left:
        raise _truncated(file, element)


def _parse_lists(lines: Lines, element: Element) -> dict[str, np.ndarray]:
    from pointmatch.io.formats.cells import find_cells

    _, firsts = find_cells(np.frombuffer(lines.text, np.uint8), lines.rows, ord(" "))
    at, ends, widths = firsts[:-1], firsts[1:], np.diff(firsts)
    numbers, rows = np.empty(ends[-1]), np.arange(len(lines))
    for width in np.flatnonzero(np.bincount(widths)):
        same = np.flatnonzero(widths == width)
        numbers[at[same, None] + np.arange(width)] = lines.only(same).numbers(int(width))
    cells: dict[str, np.ndarray] = {}
    for name, dtype in element.cells.items():
        listed = name in element.lists
        lengths = cells[length_of(name)].astype(np.int64) if listed else np.ones_like(at)
        if (wrong := (lengths < 0) | (lengths > ends - at)).any():
            lines.refuse(int(wrong.argmax()), f"this '{element.name}' ends within its {name}.")
        own = numbers[ranges(at, lengths) if listed else at]
        cells[name] = typed(lines, own, dtype, name, rows.repeat(lengths) if listed else None)
        at = at + lengths
    if (wrong := at < ends).any():
        lines.refuse(int(wrong.argmax()), f"this '{element.name}' has more values than declared.")
    return cells


def _read_lists(file: BinaryIO, element: Element) -> Iterator[Block]:
    """At once where all lists are as long as in the first row, as in a mesh of triangles."""
    left, end = element.count, os.fstat(file.fileno()).st_size
    while left:
        start = file.tell()
        (first,) = _read_rows(file, element, 1, end)
        sized = zip(element.cells.items(), first, strict=True)
        dtype = np.dtype([(k, t, (len(cell) // t.itemsize,)) for (k, t), cell in sized])
        size = min(left, chunk_rows(dtype.itemsize), (end - start) // dtype.itemsize)
        file.seek(start)
        records = np.fromfile(file, dtype, size)
        lengths = [records[length_of(name)] for name in element.lists]
        if all((each == each[0]).all() for each in lengths):
            yield Block(records, records)
        else:
            file.seek(start)
            size = min(left, chunk_rows(_CELL * len(first)))
            rows = _read_rows(file, element, size, end)
            joined = zip(element.cells.items(), zip(*rows, strict=True), strict=True)
            yield Block({k: np.frombuffer(b"".join(cells), t) for (k, t), cells in joined}, rows)
        left -= size


def _read_rows(file: BinaryIO, element: Element, count: int, end: int) -> list[list[bytes]]:
    """The bytes of each cell."""
    plan = [(dtype.itemsize, name in element.lists) for name, dtype in element.cells.items()]
    order: Any = "big" if any(t.byteorder == ">" for t in element.cells.values()) else "little"
    rows, left = [], end - file.tell()
    for _ in range(count):
        row: list[bytes] = []
        for size, listed in plan:
            if listed:
                size *= int.from_bytes(row[-1], order)
            if size > left:
                raise _truncated(file, element)
            left -= size
            row.append(file.read(size))
        rows.append(row)
    return rows


def _truncated(file: BinaryIO, element: Element) -> InputError:
    return InputError(
        f"{file.name} is truncated or damaged: it does not hold its {element.count:,} rows of"
        f" '{element.name}'."
    )
