"""What the network is told about each point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from augment import Kind
from pointmatch.errors import InputError
from pointmatch.geometry.grid import Grid
from pointmatch.geometry.heights import WINDOWS, floor_of, heights
from pointmatch.geometry.shape import Shape, local_shape
from pointmatch.io.scan import Scan


class Thinned(NamedTuple):
    points: np.ndarray  # (M, 3) in voxels
    means: dict[str, np.ndarray]  # (M, columns) of what each feature measures in the file


@dataclass
class Gridded:
    """A part of a scan on its grid, with what several features share."""

    grid: Grid
    means: dict[str, np.ndarray]
    wider: np.ndarray  # (W, 3) its points and those around them
    rows: np.ndarray  # (W,) bool: which are its own
    whole: Callable[[], Thinned]  # all the scan, or an even sample of it
    voxel_size: float

    @cached_property
    def shape(self) -> Shape:
        return local_shape(self.grid.points, self.grid.voxels)


@dataclass(frozen=True)
class Feature:
    kinds: tuple[Kind, ...]  # one per column
    compute: Callable[[Gridded], np.ndarray]  # (M, columns), for the thinned points
    fields: tuple[str, ...] = ()  # what it reads from the file
    contrast: float = 0  # how much it counts in telling superpoints apart
    automatic: bool = True  # chosen where every training scan has it
    # From these fields, and their largest value in the scan, to the columns that a cell averages.
    measure: Callable[[list[np.ndarray], float], Sequence[np.ndarray]] = lambda fields, _: fields

    def is_in(self, scan: Scan) -> bool:
        return all(name in scan for name in self.fields)


class Measures:
    """Reads some features off a scan's records."""

    def __init__(self, path: Path, names: Sequence[str], sample: np.ndarray) -> None:
        self.names = [name for name in names if FEATURES[name].fields]
        self.known = {name: known_values(sample, name) for name in self.names}
        if lacking := [name for name, known in self.known.items() if not all(map(len, known))]:
            refuse_lacking(path, lacking[0], names)
        self.largest = {name: float(max(map(np.max, each))) for name, each in self.known.items()}
        # LAS has these fields even where nothing was measured. Without intensity, little is lost.
        for name in ("colour", "returns") if len(sample) > 100 else ():
            if self.largest.get(name) == 0:
                refuse_lacking(path, name, names)

    def of(self, records: np.ndarray) -> np.ndarray:  # (n, K) float32
        columns: list[np.ndarray] = []
        for name in self.names:
            pairs = zip(FEATURES[name].fields, self.known[name], strict=True)
            fields = [_filled(records[field], known) for field, known in pairs]
            columns += FEATURES[name].measure(fields, self.largest[name])
        return np.array(columns, np.float32).reshape(-1, len(records)).T

    def by_name(self, means: np.ndarray) -> dict[str, np.ndarray]:
        ends = np.cumsum([len(FEATURES[name].kinds) for name in self.names], dtype=int)
        return dict(zip(self.names, np.split(means, ends, axis=1), strict=False))


def known_values(records: np.ndarray, feature: str) -> list[np.ndarray]:
    """Of each of its fields. CloudCompare writes NaN where a field has no value."""
    return [records[name][np.isfinite(records[name])] for name in FEATURES[feature].fields]


def _filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values
    return np.where(finite, values, np.median(known))


def _height(data: Gridded) -> np.ndarray:
    return heights(data.wider, floor_of(data.whole().points[:, 2])).compress(data.rows, axis=0)


def _shape(data: Gridded) -> np.ndarray:
    level = data.shape.normals[:, 2]
    return (2 * np.column_stack([data.shape.dimensions, level]) - 1).take(data.grid.voxels.of, 0)


def _unit_colours(rgb: list[np.ndarray], brightest: float) -> list[np.ndarray]:
    """A field's type does not tell its depth: 8-bit colour often sits in 16-bit fields."""
    depth = 1 if brightest <= 1 else 255 if brightest <= 255 else 65535
    return [each.astype(np.float32) / depth for each in rgb]


def unit_colours(scan: Scan) -> np.ndarray:  # (N, 3) from 0 to 1
    rgb = [np.nan_to_num(scan[name]) for name in FEATURES["colour"].fields]
    return np.column_stack(_unit_colours(rgb, np.max(rgb)))


def _intensity(data: Gridded) -> np.ndarray:
    """Its rank within the scan, as every sensor has a scale of its own."""
    values = data.whole().means["intensity"][:, 0]
    sample = values[:: len(values) // 100_000 + 1]
    steps, counts = np.unique(np.quantile(sample, np.linspace(0, 1, 33)), return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    return np.interp(data.means["intensity"], steps, 2 * ranks - 1)


def _echoes(fields: list[np.ndarray], _: float) -> list[np.ndarray]:
    number, count = fields
    return [count > 1, number < count, number > 1]


def _signed(name: str) -> Callable[[Gridded], np.ndarray]:
    return lambda data: 2 * data.means[name] - 1


def _position(data: Gridded) -> np.ndarray:
    middle = data.whole().points.mean(axis=0, dtype=np.float64).astype(np.float32)
    return (data.grid.points - middle) * data.voxel_size


_RGB, _RETURNS = ("red", "green", "blue"), ("return_number", "number_of_returns")
FEATURES = {
    "height": Feature((Kind.LENGTH,) * len(WINDOWS), _height, (), 1),
    "shape": Feature((Kind.SCALAR,) * 4, _shape),
    "colour": Feature((Kind.COLOUR,) * 3, _signed("colour"), _RGB, 1, measure=_unit_colours),
    "intensity": Feature((Kind.COLOUR,), _intensity, ("intensity",), 0.3),
    "returns": Feature((Kind.SCALAR,) * 3, _signed("returns"), _RETURNS, 0.2, measure=_echoes),
    # The paper's, for whole rooms. A scan may be cut anywhere, so it is never chosen unasked.
    "position": Feature((Kind.POSITION,) * 3, _position, automatic=False),
}


def refuse_lacking(path: Path, name: str, names: Sequence[str]) -> NoReturn:
    others = ", ".join(each for each in names if each != name)
    raise InputError(
        f"{path} has no {name} (fields {', '.join(FEATURES[name].fields)} are absent or blank),"
        f" which the model uses. Train without it: --data.features '[{others}]'"
    )
