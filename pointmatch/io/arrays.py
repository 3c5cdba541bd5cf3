"""Scans that are put together from arrays, tensors or Open3D's clouds."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.ply import PlySource, write_cloud
from pointmatch.io.scan import Scan
from pointmatch.io.source import CHUNK, Classified, Columns, Source

_TRIPLES = dict.fromkeys(("rgb", "colors", "colours"), ("red", "green", "blue"))
_TRIPLES["normals"] = ("nx", "ny", "nz")
_SINGULAR = {"labels": "label", "intensities": "intensity"}


class ArraySource(Source[Columns]):
    """Its copy is a PLY."""

    max_code = PlySource.max_code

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
        write_cloud(stream, self.count, self.fields, chunks)


def make_scan(points: Any, name: str = "scan", **fields: Any) -> Scan:
    """A scan of (N, 3) points, as an array or a tensor, or of an Open3D cloud with its fields.

    Each further field is (N,), such as `intensity` or `label`, but `colors` is (N, 3).
    """
    if hasattr(points, "point"):  # Open3D has two kinds
        fields = dict(points.point.items()) | fields
        points = fields.pop("positions", np.empty((0, 3)))
    elif hasattr(points, "points"):
        own = {key: getattr(points, key, ()) for key in ("colors", "normals")}
        points, fields = points.points, {k: v for k, v in own.items() if len(v)} | fields
    xyz, columns = _numbers(name, "points", points), {}
    if xyz.ndim != 2 or xyz.shape[1] != 3:
        raise InputError(
            f"{name}: points must have shape (N, 3), not {xyz.shape}. Give other columns by name,"
            " as in make_scan(table[:, :3], colors=table[:, 3:6])."
        )
    for field, given in fields.items():
        values, names = _numbers(name, field, given), _TRIPLES.get(field, (field,))
        if values.shape[:1] != (len(xyz),) or values.size != len(xyz) * len(names):
            shape = (len(xyz), 3) if field in _TRIPLES else (len(xyz),)
            raise InputError(f"{name}: {field} must have shape {shape}, not {values.shape}.")
        for each, column in zip(names, values.reshape(-1, len(names)).T, strict=True):
            columns[_SINGULAR.get(each, each)] = column
    return Scan(Path("(arrays)", f"{name}.ply"), ArraySource(xyz, columns))


def _numbers(scan: str, field: str, given: Any) -> np.ndarray:
    """A copy, so that a later change of the caller's does not reach the scan."""
    if hasattr(given, "detach"):
        given = given.detach().double() if given.is_floating_point() else given  # also bfloat16
    values = np.array(given.cpu().numpy() if hasattr(given, "cpu") else given)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{scan}: {field} must hold numbers, not {values.dtype}.")
    return values.astype(np.uint8) if values.dtype == bool else values
