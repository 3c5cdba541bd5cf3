"""The points of a scan that a network may see, as records that hold all it needs of them."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pointmatch.io.scan import Scan
from pointmatch.io.source import Chunk

SAMPLE = 1_000_000  # points, at most


def usable(scan: Scan, chunk: Chunk, xyz: np.ndarray, spared: Collection[int] = ()) -> np.ndarray:
    """(n,) whether each has a place, and in LAS is neither withheld nor of a spared code."""
    result = np.isfinite(xyz[:, 0] + xyz[:, 1] + xyz[:, 2])
    if scan.source.asprs:
        result &= chunk["withheld"] == 0
        for code in spared:
            result &= chunk["classification"] != code
    return result


def chunks_with(scan: Scan, fields: Sequence[str] = ()) -> Iterator[Chunk]:
    """With these fields, and those that `usable` reads."""
    return scan.chunks([*fields, *(("withheld", "classification") if scan.source.asprs else ())])


def records_of(
    scan: Scan, names: Sequence[str], factors: np.ndarray | None, spared: Collection[int] = ()
) -> Iterator[np.ndarray]:
    """With the fields `xyz`, `index` in the file, and these. No batch is empty."""
    fields, start = [scan.field(name) for name in names], 0
    for chunk in chunks_with(scan, fields):
        xyz = chunk.xyz()
        columns = {name: chunk[field] for name, field in zip(names, fields, strict=True)}
        kinds = [("xyz", "f8", 3), ("index", "u4"), *((k, v.dtype) for k, v in columns.items())]
        records = np.zeros(len(chunk), np.dtype(kinds, align=True))
        records["xyz"] = xyz if factors is None or (factors == 1).all() else xyz * factors
        records["index"] = np.arange(start, start := start + len(chunk))
        for name, values in columns.items():
            records[name] = values
        if (kept := usable(scan, chunk, xyz, spared)).any():
            yield records if kept.all() else records.compress(kept)


class Sample:
    """Every `stride`-th record, which is all of a small scan's."""

    def __init__(self) -> None:
        self.stride, self.seen = 1, 0
        self._parts: list[np.ndarray] = []

    def add(self, records: np.ndarray) -> None:
        self._parts.append(
            records.take(np.arange(-self.seen % self.stride, len(records), self.stride))
        )
        self.seen += len(records)
        while self.seen > SAMPLE * self.stride:
            self._parts, self.stride = [self.records[::2]], 2 * self.stride

    @property
    def records(self) -> np.ndarray:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]
