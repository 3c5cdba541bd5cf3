"""PLY, through plyfile."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyListProperty, PlyProperty

from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write
from pointmatch.io.ply_header import TYPES, type_name
from pointmatch.io.records import new_fields, packed
from pointmatch.io.source import Classified, Columns, Source

_CLASS_FIELD = "scalar_Classification"  # a float of this name is what CloudCompare preselects
_CONFIDENCE_FIELD = "scalar_Class_confidence"
_FLOAT = np.dtype("f4")
_TRIANGLES = {"face": {"vertex_indices": 3, "vertex_index": 3}}


class PlySource(Source[Columns]):
    max_code = 2**24  # float32 holds every integer up to here

    def __init__(self, path: Path) -> None:
        try:
            self._ply = PlyData.read(path, known_list_len=_TRIANGLES)  # 250 times as fast
        except PlyElementParseError:
            self._ply = PlyData.read(path)
        properties = self._ply["vertex"].properties if "vertex" in self._ply else ()
        self.fields = [each.name for each in properties if not isinstance(each, PlyListProperty)]
        if not {"x", "y", "z"} <= set(self.fields):
            raise InputError(f"{path} has no element 'vertex' with the properties x, y and z.")

    @property
    def count(self) -> int:
        return self._ply["vertex"].count

    def chunks(self) -> Iterator[Columns]:
        columns = {name: self.read(name) for name in self.fields}
        yield Columns(np.column_stack([columns[axis] for axis in "xyz"]), columns)

    def read(self, field: str) -> np.ndarray:
        values = self._ply["vertex"][field]
        return np.array(values, values.dtype.newbyteorder("="))

    def faces(self) -> np.ndarray | None:
        faces = self._ply["face"].data if "face" in self._ply else np.empty(0, [])
        names = [name for name in _TRIANGLES["face"] if name in (faces.dtype.names or ())]
        if not names or not len(faces):
            return None
        corners = faces[names[0]]
        if corners.dtype != object:
            return corners
        fans = [(c[0], c[k], c[k + 1]) for c in corners for k in range(1, len(c) - 1)]
        return np.array(fans) if fans else None

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Columns]]) -> None:
        ((_, codes, _),) = chunks
        ply, old = self._ply, self._ply["vertex"]
        properties = {each.name: each for each in old.properties}
        properties[_CLASS_FIELD] = PlyProperty(_CLASS_FIELD, "float")
        records = np.empty(len(codes), [(name, each.dtype()) for name, each in properties.items()])
        for name in properties:
            records[name] = codes if name == _CLASS_FIELD else old[name]
        new = PlyElement("vertex", list(properties.values()), len(codes), old.comments)
        new.data = records
        elements = [new if element is old else element for element in ply.elements]
        PlyData(elements, ply.text, ply.byte_order, ply.comments, ply.obj_info).write(stream)


def write_ply(path: Path, fields: Mapping[str, np.ndarray]) -> None:
    """A new point cloud, with these (N,) properties."""
    with atomic_write(path) as stream:
        _write_vertices(stream, len(next(iter(fields.values()))), [fields])


def write_cloud(
    stream: BinaryIO,
    count: int,
    fields: Sequence[str],
    chunks: Iterable[Classified],
    comments: Sequence[str] = (),
) -> None:
    """A new point cloud: double coordinates, these fields of the chunks, and the classes."""
    _, classified = new_fields(chunks, (_CLASS_FIELD, _FLOAT), (_CONFIDENCE_FIELD, _FLOAT))
    vertices = (
        dict(zip("xyz", chunk.xyz().T, strict=True))
        | {"_".join(name.split()): chunk[name] for name in fields if name not in ("x", "y", "z")}
        | added
        for chunk, added in classified
    )
    _write_vertices(stream, count, vertices, comments)


def _write_vertices(
    stream: BinaryIO,
    count: int,
    chunks: Iterable[Mapping[str, np.ndarray]],
    comments: Sequence[str] = (),
) -> None:
    for number, fields in enumerate(chunks):
        types = {name: type_name(values.dtype) for name, values in fields.items()}
        if not number:
            lines = [
                "ply",
                "format binary_little_endian 1.0",
                *(f"comment {line}" for comment in comments for line in comment.splitlines()),
                f"element vertex {count}",
                *(f"property {kind} {name}" for name, kind in types.items()),
                "end_header\n",
            ]
            stream.write("\n".join(lines).encode())
        columns = [np.asarray(fields[name], "<" + TYPES[kind]) for name, kind in types.items()]
        stream.write(packed(columns).data)
