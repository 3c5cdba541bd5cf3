"""One scene of a public data set: its files, and what they hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pointmatch.datasets.cache import key_of
from pointmatch.datasets.truth import Truth
from pointmatch.errors import InputError, damage_named
from pointmatch.io.arrays import ArraySource
from pointmatch.io.classes import UNLABELLED
from pointmatch.io.scan import Scan


class Annotated(NamedTuple):
    scan: Scan
    truth: Truth

    @classmethod
    def of(
        cls, scan: Scan, labels: np.ndarray | None = None, things: np.ndarray | None = None
    ) -> Self:
        nothing = np.full(len(scan), UNLABELLED)
        labels, things = (nothing if each is None else each for each in (labels, things))
        return cls(scan, Truth(labels.astype(np.int16), things.astype(np.int32)))


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    reader: Callable[..., Annotated]  # takes the files
    files: tuple[Path, ...]
    size: int  # of the files, in bytes
    signature: str  # changes with them; hashing their content would take minutes at every start

    @classmethod
    def of(cls, name: str, reader: Callable[..., Annotated], *files: Path) -> Self:
        for path in files:
            if not path.is_file():
                raise InputError(f"The scene {name} lacks {path}.")
        stats = [(str(path.resolve()), path.stat()) for path in files]
        signature = key_of(name, [(path, each.st_size, each.st_mtime_ns) for path, each in stats])
        return cls(name, reader, files, sum(each.st_size for _, each in stats), signature)

    def read(self) -> Annotated:
        return self.reader(*self.files)


def coloured_scan(path: Path, xyz: np.ndarray, rgb: np.ndarray, **more: np.ndarray) -> Scan:
    colours = dict(zip(("red", "green", "blue"), rgb.T, strict=True))
    return Scan(path, ArraySource(xyz, colours | more))


def read_array(path: Path, columns: int, rows: int | None = None) -> np.ndarray:  # (N, columns)
    """A .npy file, of which nothing is unpickled."""
    with damage_named(path):
        array = np.load(path, allow_pickle=False)
        array = array[:, None] if array.ndim == 1 else array
    if array.shape[1:] != (columns,) or array.dtype.kind not in "iuf":
        raise InputError(f"{path} should hold {columns} number(s) a point, not {array.shape}.")
    return array if rows is None else one_per_point(path, array, rows)


def one_per_point(path: Path, values: np.ndarray, points: int) -> np.ndarray:
    if len(values) != points:
        raise InputError(f"{path} has {len(values):,} rows, but its scene has {points:,} points.")
    return values


def visible(folder: Path, pattern: str) -> list[Path]:
    """In order, and without the hidden files that macOS leaves in archives."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
