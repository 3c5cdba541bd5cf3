"""A file's points."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from pointmatch.errors import InputError, damage_named
from pointmatch.io.classes import Classes
from pointmatch.io.source import MAX_POINTS, Chunk, Source

LABEL_FIELDS = ("scalar_Classification", "classification", "label")
SMALL = 2_000_000  # points, up to which a file is read just once


class Scan:
    """The points of one file, in the file's order. `scan["intensity"]` gives a field."""

    def __init__(self, path: Path, source: Source) -> None:
        self.path, self.source = path, source
        self._held: list[Chunk] | None = None
        self.stamp = stamp_of(path)
        with damage_named(path):
            self._count = source.count
        if not self._count:
            raise InputError(f"{path} is empty: it holds no points.")
        if self._count > MAX_POINTS:
            raise InputError(
                f"{path} claims {self._count:,} points, and the limit is {MAX_POINTS:,}."
                " If it has so many, cut it into tiles."
            )

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"Scan({str(self.path)!r}, {len(self):,} points)"

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __getitem__(self, name: str) -> np.ndarray:  # (N,)
        field = self.field(name)
        return np.concatenate([chunk[field] for chunk in self.chunks([field])])

    @cached_property
    def xyz(self) -> np.ndarray:  # (N, 3) float64
        return np.concatenate([chunk.xyz() for chunk in self.chunks([])])

    def hold(self) -> None:
        """Read all points now, and keep them in memory."""
        self._held = list(self._read(None))

    def chunks(self, fields: Collection[str] | None = None) -> Iterator[Chunk]:
        """With `fields`, they may lack all others."""
        if self._held is None and len(self) <= SMALL:
            self.hold()
        return self._read(fields) if self._held is None else iter(self._held)

    def require_unchanged(self) -> None:
        if stamp_of(self.path) != self.stamp:
            raise InputError(f"{self.path} has changed or gone since it was read. Read it again.")

    def _read(self, fields: Collection[str] | None) -> Iterator[Chunk]:
        found = 0
        self.require_unchanged()
        with damage_named(self.path):
            for chunk in self.source.chunks() if fields is None else self.source.skim(fields):
                if (found := found + len(chunk)) > len(self):
                    raise InputError(f"{self.path} holds more than its {len(self):,} points.")
                yield chunk
        self.require_unchanged()
        if found < len(self):
            raise InputError(
                f"{self.path} is truncated: it holds {found:,} of its {len(self):,} points."
            )

    def field(self, name: str) -> str:
        """How the file spells that name."""
        field = self._find(name)
        if field is None:
            raise InputError(f"{self.path} has no field {name!r}. It has {', '.join(self.fields)}.")
        return field

    @property
    def fields(self) -> Sequence[str]:
        return self.source.fields

    def faces(self) -> np.ndarray | None:  # (T, 3)
        """The triangles, if the points are a mesh's."""
        with damage_named(self.path):
            faces = self.source.faces()
        if faces is not None and not 0 <= faces.min() <= faces.max() < len(self):
            raise InputError(f"{self.path} is damaged: a face names a vertex that it lacks.")
        return faces

    def label_field(self, name: str | None = None) -> str | None:
        """That field, or the first of the usual ones, if the scan has it."""
        return next((each for each in ([name] if name else LABEL_FIELDS) if each in self), None)

    def codes(self, field: str | None = None) -> np.ndarray:  # (N,)
        """The class code of each point, from that field or the usual one."""
        return self[self.code_field(field)]

    def code_field(self, name: str | None = None) -> str:
        """As `label_field`, but it must exist."""
        return self.field(self.label_field(name) or name or "classification")

    def labels(self, classes: Classes, field: str | None = None) -> np.ndarray:  # (N,)
        """The class of each point, or -1 where its code is not listed."""
        field = self.code_field(field)
        return np.concatenate([classes.to_labels(chunk[field]) for chunk in self.chunks([field])])

    def check_codes(self, codes: Sequence[int] | np.ndarray) -> None:
        """Refuse class codes that a copy of this file could not hold."""
        low, high, limit = np.min(codes), np.max(codes), self.source.max_code
        if low < 0 or high > limit:
            raise InputError(
                f"{self.path} holds class codes from 0 to {limit}, so it cannot take code"
                f" {low if low < 0 else high}. Use other codes, or a format that holds more:"
                " LAS 1.4 from point format 6 holds up to 255."
            )

    def _find(self, name: str) -> str | None:
        """The exact name if present. Otherwise ignore case, spaces and CloudCompare's prefix."""
        if name in self.fields:
            return name
        return next(
            (field for field in self.fields if plain_field(field) == plain_field(name)), None
        )


def stamp_of(path: Path) -> tuple[int, int] | None:
    """Changes whenever the file is written."""
    stat = path.stat() if path.exists() else None
    return None if stat is None else (stat.st_size, stat.st_mtime_ns)


def plain_field(name: str) -> str:
    return name.lower().removeprefix("scalar_").replace("_", "").replace(" ", "")
