"""The data of a compressed PCD: one LZF block, which holds field after field."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.pcd_header import PADDING, Header
from pointmatch.io.formats.records import Records, chunk_sizes, require_size

_SIZES = struct.Struct("<II")  # compressed, and not
_MAX_RATIO = 88  # three bytes of LZF give at most 264


class Block:
    def __init__(self, header: Header) -> None:
        self._header, path, count = header, header.path, header.count
        require_size(path, header.size + _SIZES.size, f"{count:,} points")
        with path.open("rb") as file:
            file.seek(header.size)
            self._compressed, self._size = _SIZES.unpack(file.read(_SIZES.size))
        least = max(self._compressed, self._size // _MAX_RATIO)
        require_size(path, header.size + _SIZES.size + least, f"{count:,} compressed points")
        self._types = {name: header.dtype[name] for name in header.dtype.names or ()}
        if self._size != self._bytes(self._types):  # PCL leaves the padding out
            self._types = {k: v for k, v in self._types.items() if not k.startswith(PADDING)}
        if not self._bytes(self._types) == self._size <= self._compressed * _MAX_RATIO:
            raise InputError(
                f"{path} is damaged: its header claims {count:,} points, which its"
                f" {self._compressed:,} compressed bytes do not hold."
            )

    def records(self, file: BinaryIO) -> Iterator[np.ndarray]:
        from pointmatch.io.formats.lzf import decompress

        header, data = self._header, np.empty(self._size, np.uint8)
        file.seek(header.size + _SIZES.size)
        if not decompress(np.fromfile(file, np.uint8, self._compressed), data):
            raise InputError(f"{header.path} is damaged: its points cannot be decompressed.")
        columns, start = {}, 0
        for name, dtype in self._types.items():
            columns[name] = np.frombuffer(data.data, dtype, header.count, start)
            start += columns[name].nbytes
        start = 0
        for size in chunk_sizes(header.count, header.dtype.itemsize):
            records = np.zeros(size, header.dtype)
            for name, column in columns.items():
                records[name] = column[start : start + size]
            start += size
            yield records

    def write(
        self,
        stream: BinaryIO,
        types: Mapping[str, np.dtype],
        chunks: Iterable[tuple[Records, Mapping[str, np.ndarray]]],
    ) -> None:
        """Each field of these types takes the place of its namesake, or else goes to the end."""
        from pointmatch.io.formats.lzf import compress

        types = {**self._types, **types}
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in types}
        for chunk, fields in chunks:
            for name, own in pieces.items():
                column = fields[name] if name in fields else chunk.values[name]
                own.append(compress(np.ascontiguousarray(column).ravel().view(np.uint8)))
        data = [piece.data for own in pieces.values() for piece in own]
        sizes = sum(map(len, data)), self._bytes(types)
        if max(sizes) >= 2**32:
            raise InputError(
                f"With classes, {self._header.path} would pass the 4 GiB that a compressed PCD"
                " holds. Save it as binary, or cut it into tiles."
            )
        stream.writelines([_SIZES.pack(*sizes), *data])

    def _bytes(self, types: Mapping[str, np.dtype]) -> int:
        return self._header.count * sum(dtype.itemsize for dtype in types.values())
