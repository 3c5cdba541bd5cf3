"""PLY: ASCII or binary, mesh or cloud."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write
from pointmatch.io.formats.head import copy_bytes
from pointmatch.io.formats.ply_elements import Block, read_element, skip_element
from pointmatch.io.formats.ply_header import TYPES, Element, Header, length_of, type_name
from pointmatch.io.formats.records import (
    Records,
    layout_of,
    new_fields,
    offered,
    packed,
    spelling,
    with_fields,
)
from pointmatch.io.formats.text_records import TextRecords, with_text_fields
from pointmatch.io.source import Classified, Source
from pointmatch.ranges import ranges

_CLASS_FIELD = "scalar_Classification"  # a float of this name is what CloudCompare preselects
_CONFIDENCE_FIELD = "scalar_Class_confidence"
_FLOAT = np.dtype("f4")


Vertices = Records | TextRecords


class PlySource(Source[Vertices]):
    max_code = 2**24  # float32 holds every integer up to here

    def __init__(self, path: Path) -> None:
        self.path, self._header = path, Header(path)
        self._vertex = self._header.element("vertex") or Element("vertex", 0)
        self._layout = offered(layout_of(self._vertex.dtype))
        self.fields = list(self._layout)
        if not {"x", "y", "z"} <= set(self.fields):
            raise InputError(f"{path} has no element 'vertex' with the properties x, y and z.")

    @property
    def count(self) -> int:
        return self._vertex.count

    def chunks(self) -> Iterator[Vertices]:
        dtype = self._vertex.dtype
        for cells, raw in self._blocks(self._vertex):
            if self._header.text and not self._vertex.lists:
                yield TextRecords(raw, dtype, self._layout)
                continue
            if self._vertex.lists or not isinstance(cells, np.ndarray):
                cells = packed([cells[name].ravel() for name in dtype.names or ()])
            yield Records(cells, self._layout, raw)

    def faces(self) -> np.ndarray | None:
        face = self._header.element("face") or Element("face", 0)
        names = [name for name in ("vertex_indices", "vertex_index") if name in face.lists]
        if not names or not face.count:
            return None
        blocks = (block.cells for block in self._blocks(face))
        fans = np.concatenate([_fans(each[names[0]], each[length_of(names[0])]) for each in blocks])
        return fans if len(fans) else None

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Vertices]]) -> None:
        header, vertex = self._header, self._vertex
        dtype = np.dtype(f"{header.order}f4")
        sure = spelling(vertex.lines, _CONFIDENCE_FIELD)
        types, classified = new_fields(chunks, (_CLASS_FIELD, dtype), (sure, dtype), header.text)
        stream.write(header.with_properties(vertex, types))
        with self.path.open("rb") as file:
            file.seek(header.size)
            for element in header.elements:
                start = file.tell()
                skip_element(file, element, header.text)
                if element is vertex:
                    stream.writelines(self._with_fields(*each) for each in classified)
                else:
                    copy_bytes(file, start, file.tell(), stream)
            copy_bytes(file, file.tell(), self.path.stat().st_size, stream)

    def _blocks(self, element: Element) -> Iterator[Block]:
        header = self._header
        with self.path.open("rb") as file:
            file.seek(header.size)
            for earlier in header.elements[: header.elements.index(element)]:
                skip_element(file, earlier, header.text)
            yield from read_element(file, element, header.text)

    def _with_fields(self, chunk: Any, fields: Mapping[str, np.ndarray]) -> bytes | memoryview:
        columns = self._vertex.fixed_columns()
        if adrift := fields.keys() & (self._vertex.lines.keys() - columns.keys()):
            raise InputError(
                f"{self.path}: {min(adrift)} is a list, or lies between two. Rename it."
            )
        if self._header.text:
            return with_text_fields(chunk.raw, columns, fields)
        if isinstance(chunk.raw, np.ndarray):
            return with_fields(chunk.raw, fields).data
        cells = dict(zip(self._vertex.cells, zip(*chunk.raw, strict=True), strict=True))
        cells |= {name: values.view("V4").tolist() for name, values in fields.items()}
        return b"".join(map(b"".join, zip(*cells.values(), strict=True)))


def _fans(corners: np.ndarray, lengths: np.ndarray) -> np.ndarray:  # (T, 3)
    """Each face as triangles around its first corner."""
    corners = corners.astype(corners.dtype.newbyteorder("=")).ravel()
    if (lengths == 3).all():
        return corners.reshape(-1, 3)
    lengths = lengths.ravel().astype(np.int64)
    firsts, counts = np.cumsum(lengths) - lengths, np.maximum(lengths - 2, 0)
    seconds = ranges(firsts + 1, counts)
    return corners[np.stack([firsts.repeat(counts), seconds, seconds + 1], axis=1)]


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
