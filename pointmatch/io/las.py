"""LAS and LAZ, through laspy."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np

from pointmatch.io.source import CHUNK, Classified, Source


@dataclass(frozen=True)
class LasChunk:
    records: laspy.ScaleAwarePointRecord

    def __len__(self) -> int:
        return len(self.records)

    def xyz(self) -> np.ndarray:
        return np.column_stack([self.records[axis] for axis in "xyz"])

    def __getitem__(self, field: str) -> np.ndarray:
        return np.asarray(self.records[field])


class LasSource(Source[LasChunk]):
    asprs = True

    def __init__(self, path: Path) -> None:
        with laspy.open(path) as reader:
            self._path, self._header = path, reader.header
        self.fields = list(self._header.point_format.dimension_names)
        self.max_code = 255 if self._header.point_format.id >= 6 else 31

    @property
    def count(self) -> int:
        return self._header.point_count

    def chunks(self) -> Iterator[LasChunk]:
        with laspy.open(self._path) as reader:
            while len(records := reader.read_points(CHUNK)):
                yield LasChunk(records)

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[LasChunk]]) -> None:
        header = copy.deepcopy(self._header)
        # COPC's index points into the compressed bytes, which change.
        for records in (header.vlrs, header.evlrs or []):
            records[:] = [record for record in records if record.user_id != "copc"]
        compress = suffix == ".laz"
        with laspy.open(stream, "w", header=header, do_compress=compress, closefd=False) as writer:
            for chunk, codes, _ in chunks:
                points = chunk.records.copy()
                points["classification"] = codes
                writer.write_points(points)
            if header.evlrs:
                writer.write_evlrs(header.evlrs)
