"""Scans that are put together from arrays, as the public data sets keep theirs."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.source import CHUNK, Classified, Columns, Source


class ArraySource(Source[Columns]):
    max_code = 0

    def __init__(self, points: np.ndarray, columns: dict[str, np.ndarray]) -> None:
        self.points, self.columns, self.fields = points, columns, list(columns)

    @property
    def count(self) -> int:
        return len(self.points)

    def chunks(self) -> Iterator[Columns]:
        for start in range(0, self.count, CHUNK):
            rows = slice(start, start + CHUNK)
            yield Columns(self.points[rows], {k: v[rows] for k, v in self.columns.items()})

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Columns]]) -> None:
        raise InputError("A scene of a public data set is written by `pl submission`.")
