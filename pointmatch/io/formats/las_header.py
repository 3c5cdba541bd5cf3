"""Where the parts of a LAS file lie.

laspy rewrites the records that it knows and trusts every count, so the bytes are walked here.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from pointmatch.errors import InputError

MAX_RECORDS = 100_000
VLR = struct.Struct("<2x16sHH32s")
EVLR = struct.Struct("<2x16sHQ32s")
# Name: the first minor version that has it, its offset, its form.
ENTRIES = {
    "encoding": (0, 6, "<H"),
    "header_size": (0, 94, "<H"),
    "points_start": (0, 96, "<I"),
    "vlr_count": (0, 100, "<I"),
    "format": (0, 104, "<B"),
    "point_size": (0, 105, "<H"),
    "legacy_count": (0, 107, "<I"),
    "waveform_start": (3, 227, "<Q"),
    "evlr_start": (4, 235, "<Q"),
    "evlr_count": (4, 243, "<I"),
    "count": (4, 247, "<Q"),
}

Key = tuple[bytes, int]  # a record's user and number


class Record(NamedTuple):
    """A VLR or an EVLR. Its data stays in the file, as waveforms run to gigabytes."""

    key: Key
    start: int
    data_start: int
    end: int


class Header:
    """The head of a file and the places of its records. `header["count"]` gives an entry."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.file_size = os.fstat(file.fileno()).st_size
            self._bytes = file.read(2**16)
            if not self._bytes.startswith(b"LASF"):
                raise InputError(f"{path} is no LAS file: it does not start with LASF.")
            if not 227 <= self["header_size"] <= self["points_start"] <= self.file_size:
                raise self.damaged("its header is cut off, or puts the points outside the file")
            self._bytes = self._bytes[: self["header_size"]]
            self.vlrs = self._walk(file, VLR, len(self._bytes), self["vlr_count"])
            self.evlrs = self._walk(file, EVLR, self["evlr_start"], self["evlr_count"])
        self.count = self["count"] or self["legacy_count"]
        self.point_format, self.compressed = self["format"] & 63, self["format"] >> 6 == 2
        numbers = np.frombuffer(self._bytes, "<f8", 12, 131)
        self.scales, self.offsets = numbers[:3], numbers[3:6]
        self.bounds = np.stack([numbers[7::2], numbers[6::2]])  # (2, 3): lowest, highest
        if not (np.abs(numbers[:6]) < 1e100).all() or not self.scales.all():
            raise self.damaged(f"its scales are {self.scales} and its offsets {self.offsets}")

    def __getitem__(self, name: str) -> int:
        """0 for an entry that this version lacks."""
        minor, offset, form = ENTRIES[name]
        if offset + struct.calcsize(form) > len(self._bytes) or self._bytes[25] < minor:
            return 0
        return struct.unpack_from(form, self._bytes, offset)[0]

    def changed(self, **entries: int) -> bytearray:
        """The header's bytes with these entries."""
        changed = bytearray(self._bytes)
        for name, value in entries.items():
            if value != self[name]:
                _, offset, form = ENTRIES[name]
                struct.pack_into(form, changed, offset, value)
        return changed

    def data(self, key: Key) -> list[bytes]:
        """Of each such record. Only for the small kinds: a megabyte is the most that is read."""
        records = (record for record in self.vlrs + self.evlrs if record.key == key)
        return [
            self.read(each.data_start, min(each.end - each.data_start, 2**20)) for each in records
        ]

    def read(self, start: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def next_part(self, position: int) -> int:
        """Where the EVLRs or the waveforms start after that position, or else the file ends."""
        starts = [self["waveform_start"], *(record.start for record in self.evlrs[:1])]
        return min([self.file_size, *(start for start in starts if start >= position)])

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is truncated or damaged: {cause}.")

    def miscounted(self, held: str) -> InputError:
        return self.damaged(f"its header claims {self.count:,} points, but it holds {held}")

    def _walk(self, file: BinaryIO, form: struct.Struct, start: int, count: int) -> list[Record]:
        first, last = (
            (0, self["points_start"]) if form is VLR else (self["points_start"], self.file_size)
        )
        records: list[Record] = []
        while len(records) < count <= MAX_RECORDS and first <= start <= last - form.size:
            file.seek(start)
            user, number, size, _ = form.unpack(file.read(form.size))
            if (end := start + form.size + size) > last:
                break
            records.append(Record((user.split(b"\0")[0], number), start, start + form.size, end))
            start = end
        if len(records) < count:
            kind = "VLRs" if form is VLR else "EVLRs"
            raise self.damaged(f"the {kind} that its header claims ({count:,}) do not fit in it")
        return records
