"""The fields in the bytes of a LAS point."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import laspy
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

from pointmatch.errors import InputError
from pointmatch.io.formats.las_header import Header

EXTRA_BYTES = (b"LASF_Spec", 4)
CONFIDENCE = "class_confidence"
DESCRIPTOR = 192  # bytes
UNDESCRIBED, FLOAT = 0, 9  # types of extra bytes


class Extra(NamedTuple):
    """One value among a point's extra bytes."""

    start: int
    dtype: np.dtype
    scaling: tuple[float, float] | None  # scale and offset

    def view(self, rows: np.ndarray) -> np.ndarray:  # (n,)
        return rows[:, self.start : self.start + self.dtype.itemsize].view(self.dtype)[:, 0]


class Layout:
    """laspy's point format, and the extra bytes behind it."""

    def __init__(self, header: Header) -> None:
        self.header, self.size = header, header["point_size"]
        if header.point_format not in laspy.supported_point_formats():
            raise header.damaged(f"LAS has no point format {header.point_format}")
        self.format = laspy.PointFormat(header.point_format)
        if self.size < self.format.size:
            raise header.damaged(f"{self.size} bytes are too few for point format {self.format.id}")
        standard = list(self.format.dimension_names)
        self.extras: dict[str, Extra] = {}
        self._descriptors = list(_descriptors(header, self.size - self.format.size))
        start = self.format.size
        for descriptor in self._descriptors:
            dtype = descriptor.dtype().base
            for name, scaling in _values(descriptor):
                while name in self.extras or name in standard:
                    name += "_extra"
                self.extras[name] = Extra(start, dtype, scaling)
                start += dtype.itemsize
        self.fields = [*standard, *self.extras]

    def standard(self, rows: np.ndarray) -> laspy.PackedPointRecord:
        """A view of all but the extra bytes."""
        array = rows[:, : self.format.size].view(self.format.dtype())[:, 0]
        return laspy.PackedPointRecord(array, self.format)

    def confidence(self) -> tuple[Extra, bytes | None]:
        """Its place in a copy and, if that is new, the data of the copy's record of extra bytes."""
        if own := self.extras.get(CONFIDENCE):
            if own.dtype.kind != "f" or own.scaling:
                raise InputError(f"{self.header.path} has a field {CONFIDENCE} that is no float.")
            return own, None
        new = ExtraBytesStruct(CONFIDENCE.encode(), (FLOAT, 0), b"Confidence in the class, 0 to 1")
        new.options = 0  # no statistics
        data = b"".join(map(bytes, [*self._descriptors, new]))
        if max(len(data), self.size + 4) >= 2**16:
            raise InputError(f"{self.header.path} has no room for one more field, the confidence.")
        return Extra(self.size, np.dtype("<f4"), None), data


@dataclass(frozen=True)
class LasChunk:
    rows: np.ndarray  # (n, point size) uint8
    layout: Layout

    def __len__(self) -> int:
        return len(self.rows)

    def xyz(self) -> np.ndarray:
        header, steps = self.layout.header, self.rows[:, :12].view("<i4")
        xyz = np.empty((len(self), 3))
        for axis in range(3):  # NumPy is slow along rows of three
            scaled = steps[:, axis] * header.scales[axis]
            np.add(scaled, header.offsets[axis], out=xyz[:, axis])
        return xyz

    def __getitem__(self, field: str) -> np.ndarray:
        if (extra := self.layout.extras.get(field)) is None:
            return np.ascontiguousarray(self.layout.standard(self.rows)[field])
        values = extra.view(self.rows)
        return (
            values * np.float64(extra.scaling[0]) + extra.scaling[1]
            if extra.scaling
            else values.copy()
        )


def _descriptors(header: Header, room: int) -> Iterator[ExtraBytesStruct]:
    """Of all extra bytes. They may be spread over several records, and some may be stale."""
    for data in header.data(EXTRA_BYTES):
        starts = range(0, len(data) - DESCRIPTOR + 1, DESCRIPTOR)
        own = [ExtraBytesStruct.from_buffer_copy(data, start) for start in starts]
        known = all(each.data_type <= 30 for each in own)
        if known and (size := sum(each.dtype().itemsize for each in own)) <= room:
            room -= size
            yield from own
    for start in range(0, room, 255):
        name = f"ExtraBytes{start or ''}".encode()
        yield ExtraBytesStruct(name, (UNDESCRIBED, min(room - start, 255)))


def _values(descriptor: ExtraBytesStruct) -> Iterator[tuple[str, tuple[float, float] | None]]:
    """The name and scaling of each value: `normal` with three gives `normal_0` to `normal_2`."""
    name, count = descriptor.name.decode(errors="replace"), descriptor.num_elements()
    scales, offsets = descriptor.scale, descriptor.offset
    scaled = descriptor.data_type != UNDESCRIBED and (scales or offsets)
    for i in range(count):
        scaling = (scales[i] if scales else 1.0, offsets[i] if offsets else 0.0) if scaled else None
        yield f"{name}_{i}" if count > 1 else name, scaling
