"""Compressing and decompressing LAS points, through lazrs."""

import io
from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO

import lazrs
import numpy as np

from pointmatch.io.formats.laz_blocks import Block, Blocks, has_threads, items_of

WAVE_PACKET = 9  # a type of item
# From point format 6 on, fields lie in layers. That of X, Y and the returns is always decoded.
LAYER_OF = {
    **dict.fromkeys(("X", "Y", "Z", "return_number", "number_of_returns"), 0),
    **dict.fromkeys(("red", "green", "blue"), lazrs.SELECTIVE_DECOMPRESS_RGB),
    "classification": lazrs.SELECTIVE_DECOMPRESS_CLASSIFICATION,
    "withheld": lazrs.SELECTIVE_DECOMPRESS_FLAGS,
    "intensity": lazrs.SELECTIVE_DECOMPRESS_INTENSITY,
}


def decompress(blocks: Blocks, most: int, fields: Collection[str]) -> Iterator[np.ndarray]:
    """(n <= most, point size) bytes, in which the coordinates and these fields are valid."""
    layers = lazrs.SELECTIVE_DECOMPRESS_Z
    for field in fields:
        layers |= LAYER_OF.get(field, lazrs.SELECTIVE_DECOMPRESS_ALL)
    selection, header = lazrs.DecompressionSelection(layers), blocks.header
    with header.path.open("rb") as file, blocks.decoding():
        if has_threads() and blocks.table and max(block.points for block in blocks.table) <= most:
            file.seek(blocks.start)
            for batch in _batches(blocks.table, most):
                yield blocks.decode(file.read(sum(each.size for each in batch)), batch, selection)
        else:  # on one core, which can stop within a block
            file.seek(header["points_start"])
            decoder = lazrs.LasZipDecompressor(file, blocks.record, selection)
            for start in range(0, header.count, most):
                rows = np.empty((min(most, header.count - start), header["point_size"]), np.uint8)
                decoder.decompress_many(rows.reshape(-1))
                yield rows


def new_record(point_format: int, extra_bytes: int) -> bytes:
    """The data of LASzip's record for such points."""
    record = bytearray(lazrs.LazVlr.new_for_compression(point_format, extra_bytes).record_data())
    items = items_of(record)
    items["version"][items["type"] == WAVE_PACKET] = 1  # lazrs says 2, which LASzip refuses
    return bytes(record)


def compress(stream: BinaryIO, record: bytes, chunks: Iterable[np.ndarray]) -> None:
    """Write these (n, point size) bytes. lazrs never gets the stream: it would hide an OSError."""
    vlr, start, table = lazrs.LazVlr(record), stream.tell(), []
    stream.write(bytes(8))
    for rows in _in_multiples(chunks, vlr.chunk_size()):
        packed = lazrs.compress_points(vlr, rows.reshape(-1), has_threads())
        table += lazrs.read_chunk_table(io.BytesIO(packed), vlr)
        stream.write(memoryview(packed)[8 : int.from_bytes(packed[:8], "little")])
    table_start, packed_table = stream.tell(), io.BytesIO()
    lazrs.write_chunk_table(packed_table, table, vlr)
    stream.seek(start)
    stream.write(table_start.to_bytes(8, "little"))
    stream.seek(table_start)
    stream.write(packed_table.getvalue())


def _batches(table: list[Block], most: int) -> Iterator[list[Block]]:
    batch: list[Block] = []
    points = 0
    for block in table:
        if points + block.points > most:
            yield batch
            batch, points = [], 0
        batch.append(block)
        points += block.points
    yield batch


def _in_multiples(chunks: Iterable[np.ndarray], step: int) -> Iterator[np.ndarray]:
    """The same rows, cut so that only the last piece ends within a block."""
    held = None  # A chunk waits for the next, so that the last blocks of all share the cores.
    for rows in chunks:
        if held is not None:
            if whole := len(held) - len(held) % step:
                yield held[:whole]
            if whole < len(held):
                rows = np.concatenate([held[whole:], rows])
        held = rows
    if held is not None:
        yield held
