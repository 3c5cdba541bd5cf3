"""The blocks of compressed points in a LAZ file, which LASzip calls chunks.

lazrs allocates whatever a file asks for, and a failure there ends the process. So every size is
checked here before lazrs sees it.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

import lazrs
import numpy as np

from pointmatch.io.formats.las_points import Layout
from pointmatch.io.source import CHUNK

_PROCESS = os.getpid()
LASZIP = (b"laszip encoded", 22204)
UNBLOCKED, POINTWISE, LAYERED = 1, 2, 3  # LASzip's compressors
POINTS_PER_BYTE = 4000  # even equal points take more room
MAX_BLOCKS = 2_000_000
ITEM = np.dtype([("type", "<u2"), ("size", "<u2"), ("version", "<u2")])
LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by type of item; each extra byte is a layer too


def has_threads() -> bool:
    """Not in a fork, such as a notebook's rank: lazrs would wait for those of the parent."""
    return os.getpid() == _PROCESS


class Block(NamedTuple):
    points: int
    size: int


class Blocks:
    """The table of a file's blocks. It is empty for LASzip 1, which wrote one stream."""

    def __init__(self, layout: Layout) -> None:
        self.header = header = layout.header
        self.start = header["points_start"] + 8
        if not (records := header.data(LASZIP)):
            raise header.damaged("it is compressed, but lacks LASzip's record")
        self.record, layered = records[0], layout.format.id >= 6
        usual = lazrs.LazVlr.new_for_compression(layout.format.id, layout.size - layout.format.size)
        items = items_of(self.record)[["type", "size"]].tolist()
        compressors = (POINTWISE, LAYERED) if layered else (UNBLOCKED, POINTWISE)
        if (
            items != items_of(usual.record_data())[["type", "size"]].tolist()
            or self.record[0] not in compressors
        ):
            raise header.damaged("LASzip's record does not match its point format")
        if header.count > header.file_size * POINTS_PER_BYTE:
            raise header.miscounted("far fewer")
        self.table: list[Block] = []
        if self.record[0] != UNBLOCKED:
            with header.path.open("rb") as file, self.decoding():
                table = self._read_table(file)
                if layered:
                    self._check_layers(file, table, sum(LAYERS.get(*item) for item in items))
                elif table and has_threads():
                    self._check_last(table)
                self.table = table
        self.end = header.next_part(self.start + sum(block.size for block in self.table))

    def decode(self, data: bytes, blocks: list[Block], selection: object = None) -> np.ndarray:
        """(n, point size) bytes, from all cores."""
        rows = np.empty((sum(each.points for each in blocks), self.header["point_size"]), np.uint8)
        lazrs.decompress_points_with_chunk_table(
            data, self.record, rows.reshape(-1), blocks, selection
        )
        return rows

    @contextmanager
    def decoding(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # Rust's panic is no Exception, and cannot be imported
            if type(error).__name__ not in ("LazrsError", "PanicException"):
                raise
            raise self.header.damaged(f"its points cannot be decompressed ({error})") from error

    def _read_table(self, file: BinaryIO) -> list[Block]:
        header, vlr = self.header, lazrs.LazVlr(self.record)
        place = int.from_bytes(header.read(self.start - 8, 8), "little", signed=True)
        if place == -1:  # written to a pipe
            place = int.from_bytes(header.read(header.file_size - 8, 8), "little")
        if not self.start <= place <= header.file_size - 8:
            raise header.damaged("LAZ's chunk table is missing")
        count, room = int.from_bytes(header.read(place + 4, 4), "little"), place - self.start
        if count > min(room + 1, MAX_BLOCKS):
            raise header.damaged(f"LAZ's chunk table claims {count:,} chunks")
        file.seek(place)
        entries = lazrs.read_chunk_table_only(file, vlr)
        if sum(size for _, size in entries) > room:
            raise header.damaged("LAZ's chunk table does not match its points")
        table = [Block(*entry) for entry in entries]
        while table and table[-1].size < header["point_size"]:  # some writers close an empty one
            table.pop()
        if table and not vlr.uses_variable_size_chunks():
            step = vlr.chunk_size()
            if not 0 < (last := header.count - step * (len(table) - 1)) <= step:
                raise header.miscounted("fewer" if last > step else "more")
            table = [Block(step, size) for _, size in table[:-1]] + [Block(last, table[-1].size)]
        if (held := sum(block.points for block in table)) != header.count:
            raise header.miscounted(f"{held:,}")
        return table

    def _check_layers(self, file: BinaryIO, table: list[Block], layers: int) -> None:
        """A block holds its first point, its count, the sizes of its layers, and these."""
        form, start = struct.Struct(f"<{self.header['point_size']}x{1 + layers}I"), self.start
        for block in table:
            if block.points:
                file.seek(start)
                points, *sizes = form.unpack(file.read(form.size))
                if form.size + sum(sizes) != block.size:
                    raise self.header.damaged("a LAZ chunk does not have the size that it states")
                if points != block.points:
                    raise self.header.miscounted("more" if points > block.points else "fewer")
            start += block.size

    def _check_last(self, table: list[Block]) -> None:
        """Such a block has no count. But if its points do without its last byte, more follow."""
        points, size = table[-1]
        if points <= CHUNK:
            data = self.header.read(self.start + sum(block.size for block in table[:-1]), size - 1)
            with suppress(lazrs.LazrsError):
                self.decode(data, [Block(points, size - 1)])
                raise self.header.miscounted("more")


def items_of(record: bytes | bytearray) -> np.ndarray:
    """A view of the parts of a point that LASzip's record lists."""
    return np.frombuffer(record, ITEM, int.from_bytes(record[32:34], "little"), 34)
