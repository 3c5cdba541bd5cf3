"""LAS, LAZ and COPC. A copy is the file's own bytes, but for the classes and what they move."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointmatch.io.formats import laz
from pointmatch.io.formats.crs import stated_unit
from pointmatch.io.formats.las_header import VLR, Header, Record
from pointmatch.io.formats.las_points import EXTRA_BYTES, Extra, LasChunk, Layout
from pointmatch.io.formats.laz_blocks import LASZIP, Blocks
from pointmatch.io.source import CHUNK, Classified, Source, Unit

COPC = {(b"copc", 1), (b"copc", 1000)}  # an index into the compressed bytes, which change


class LasSource(Source[LasChunk]):
    asprs = True

    def __init__(self, path: Path) -> None:
        self._header = header = Header(path)
        self._layout = Layout(header)
        self._blocks = Blocks(self._layout) if header.compressed else None
        self._points_end = self._blocks.end if self._blocks else _end_of_points(self._layout)
        if header.evlrs and header.evlrs[0].start < self._points_end:
            raise header.damaged("its EVLRs start among its points")
        self.fields = self._layout.fields
        self.max_code = 255 if header.point_format >= 6 else 31

    @property
    def count(self) -> int:
        return self._header.count

    def unit(self) -> Unit | None:
        return stated_unit(self._header)

    def chunks(self) -> Iterator[LasChunk]:
        return self.skim(self.fields)

    def skim(self, fields: Collection[str]) -> Iterator[LasChunk]:
        """Chunks in which only the coordinates and these fields are valid."""
        # Points with hundreds of extra bytes come in smaller chunks.
        most = min(CHUNK, 2**27 // self._layout.size)
        parts = laz.decompress(self._blocks, most, fields) if self._blocks else self._read(most)
        return (LasChunk(rows, self._layout) for rows in parts)

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[LasChunk]]) -> None:
        header, layout, chunks = self._header, self._layout, iter(chunks)
        first = next(chunks)
        place, described = (None, None) if first.confidence is None else layout.confidence()
        size = layout.size + (4 if described else 0)
        points = (self._classified(each, size, place) for each in chain([first], chunks))
        new = {EXTRA_BYTES: described} if described else {}
        if suffix == ".laz":
            new[LASZIP] = laz.new_record(header.point_format, size - layout.format.size)
        stale = {*COPC, LASZIP, *new}
        vlrs, evlrs = (
            [each for each in own if each.key in stale] for own in (header.vlrs, header.evlrs)
        )

        stream.write(header.changed())
        vlrs_end = header.vlrs[-1].end if header.vlrs else header["header_size"]
        self._copy(stream, header["header_size"], vlrs_end, vlrs)
        for key, data in new.items():
            stream.write(VLR.pack(*key, len(data), key[0]) + data)
        self._copy(stream, vlrs_end, header["points_start"], [])
        points_start = stream.tell()
        if LASZIP in new:
            laz.compress(stream, new[LASZIP], points)
        else:
            stream.writelines(rows.data for rows in points)
        shift = stream.tell() - self._points_end
        self._copy(stream, self._points_end, header.file_size, evlrs)

        def moved(start: int) -> int:
            if not self._points_end <= start < header.file_size:
                return start
            return (
                start + shift - sum(each.end - each.start for each in evlrs if each.start < start)
            )

        evlr_count = len(header.evlrs) - len(evlrs)
        changed = header.changed(
            points_start=points_start,
            vlr_count=len(header.vlrs) - len(vlrs) + len(new),
            format=header.point_format | (128 if LASZIP in new else 0),
            point_size=size,
            waveform_start=moved(header["waveform_start"]),
            evlr_start=moved(header["evlr_start"]) if evlr_count or not evlrs else 0,
            evlr_count=evlr_count,
        )
        stream.seek(0)
        stream.write(changed)

    def _read(self, most: int) -> Iterator[np.ndarray]:
        with self._header.path.open("rb") as file:
            file.seek(self._header["points_start"])
            for start in range(0, self.count, most):
                count, size = min(most, self.count - start), self._layout.size
                yield np.fromfile(file, np.uint8, count * size).reshape(count, size)

    def _classified(self, each: Classified[LasChunk], size: int, place: Extra | None) -> np.ndarray:
        rows = np.empty((len(each.chunk), size), np.uint8)
        rows[:, : self._layout.size] = each.chunk.rows
        self._layout.standard(rows)["classification"] = each.codes.astype(np.uint8)
        if place:
            place.view(rows)[:] = each.confidence
        return rows

    def _copy(self, stream: BinaryIO, start: int, end: int, without: list[Record]) -> None:
        """That stretch of the file, less these records in it."""
        for stop, resume in [*((each.start, each.end) for each in without), (end, end)]:
            for at in range(start, stop, 2**24):
                stream.write(self._header.read(at, min(2**24, stop - at)))
            start = resume


def _end_of_points(layout: Layout) -> int:
    """In a file that is not compressed. Padding may follow them, but no uncounted points."""
    header, start = layout.header, layout.header["points_start"]
    end = start + header.count * layout.size
    if end > header.file_size:
        raise header.miscounted(f"{(header.file_size - start) // layout.size:,}")
    more, rest = divmod(header.next_part(end) - end, layout.size)
    if more and any(following := header.read(end, layout.size)):
        xyz = LasChunk(np.frombuffer(following, np.uint8)[None], layout).xyz()
        if not rest or ((header.bounds[0] <= xyz) & (xyz <= header.bounds[1])).all():
            raise header.miscounted(f"{header.count + more:,}")
    return end
