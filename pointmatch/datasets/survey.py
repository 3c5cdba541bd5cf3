"""Choosing the voxel size, the features and the crop size from the scans themselves.

Nothing here assumes a unit, so that one rule serves an aerial tile, a street and a room.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median, median_low, mode
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from pointmatch.datasets.features import FEATURES, known_values
from pointmatch.datasets.records import Sample, records_of
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.files import open_scan
from pointmatch.io.scan import Scan
from pointmatch.io.units import METRES, factors, name_of, stated_unit
from pointmatch.progress import with_progress

NEIGHBOURS = 8  # a voxel as wide as the distance to this neighbour holds 2.5 points of a surface
VOXELS_TALL = 64  # the finest voxel worth having cuts the tall things of a scan into so many
COARSER, FINER = 40, 300  # times a model's voxel, beyond which a scan's own means another unit
_SAMPLE = 30_000  # points


@dataclass(frozen=True)
class Survey:
    """What one scan suggests."""

    voxel_size: float  # coarse enough that surfaces have no holes, and that whole things are seen
    features: frozenset[str]

    @classmethod
    def of(cls, scan: Scan, scale: np.ndarray | None = None) -> Self:
        present = [name for name, each in FEATURES.items() if each.is_in(scan)]
        sample = Sample()
        for records in records_of(scan, [f for n in present for f in FEATURES[n].fields], scale):
            sample.add(records)
        if not sample.seen:
            raise InputError(f"{scan.path} is empty: every point is withheld, or has no place.")
        everything = (each["xyz"] for each in records_of(scan, (), scale))
        size = max(_measure(sample.records["xyz"], everything, _SAMPLE))
        return cls(size, frozenset(name for name in present if _varies(sample.records, name)))


def chosen_spec(paths: Sequence[Path], unstated: float | None) -> tuple[InputSpec, dict[str, Path]]:
    """What a fit takes unasked, but for classes; and for which scan a feature is left out."""
    stated = [own.horizontal for path in paths if (own := stated_unit(open_scan(path)))]
    metres, scans = unstated or mode(stated or [1.0]), with_progress(paths, "Surveying scans")
    surveys = [Survey.of(scan, factors(scan, metres, unstated)) for scan in map(open_scan, scans)]
    lacking = {
        name: path
        for name in FEATURES
        for path, each in zip(paths, surveys, strict=True)
        if name not in each.features
    }
    features = choose_features(surveys)
    size, assumed = choose_voxel_size(surveys), not (unstated or stated)
    spec = InputSpec(Classes((), ()), size, features, level=True, unit=metres, unit_assumed=assumed)
    return spec, {k: path for k, path in lacking.items() if any(k in s.features for s in surveys)}


def choose_voxel_size(surveys: Sequence[Survey]) -> float:
    sizes = [each.voxel_size for each in surveys if each.voxel_size > 0]
    middle, lower = median(sizes or [1.0]), median_low(sizes or [1.0])
    # Halfway between two units, neither would be seen to be wrong.
    return float(f"{middle if middle < 10 * lower else lower:.2g}")


def choose_features(surveys: Sequence[Survey]) -> tuple[str, ...]:
    shared = frozenset.intersection(*(each.features for each in surveys))
    return tuple(name for name, each in FEATURES.items() if each.automatic and name in shared)


def choose_crop_side(scenes: Sequence[Scene], points: int) -> int:
    """The side, in voxels, of a square that typically holds so many thinned points."""
    per_column = [
        len(s.points) / len(np.unique(np.floor(s.points[:, :2]) @ (1e6, 1))) for s in scenes
    ]
    return max(32, round(math.sqrt(points / np.median(per_column))))


def scale_for(scan: Scan, spec: InputSpec, unstated: float | None) -> np.ndarray | None:
    """(3,) factors from the scan's coordinates to the model's. None if its unit is not known.

    A model that is not sure of its own is taken to be in metres, unless the scan's spacing fits it
    better as it stands.
    """
    scale, stated = factors(scan, spec.unit or 1, unstated), stated_unit(scan)
    if (spec.unit and not spec.unit_assumed) or not stated or stated.horizontal == 1:
        return scale
    own = stated.horizontal
    if unstated and math.isclose(unstated, own, rel_tol=1e-4):
        return factors(scan, own, None)
    if unstated == 1 or len(scan) < 100 or not (size := Survey.of(scan).voxel_size):
        return scale
    if abs(math.log(size * own / spec.voxel_size)) < abs(math.log(size / spec.voxel_size)):
        return scale
    if spec.unit is None:  # such a model was promised only scans in its own unit
        return np.ones(3)
    raise InputError(
        f"{scan.path} is in {name_of(own)}, and by its spacing so may the model be, whose scans"
        f" stated no unit. State the model's: --unit m, or --unit {name_of(own)}."
    )


def require_likely_unit(path: Path, sample: Sample, spec: InputSpec) -> None:
    """For a scan that states no unit. A few points, or a mere change of density, pass."""
    xyz, voxel = sample.records["xyz"], spec.voxel_size
    if len(xyz) < 100:
        return
    spacing, tall = _measure(xyz, [xyz], _SAMPLE // 10)
    size = max(spacing / math.sqrt(sample.stride), tall)
    low, high = np.quantile(xyz[:: len(xyz) // 1000 + 1, :2], [0.05, 0.95], axis=0)
    width, place = (high - low).max(), np.abs(low).max()
    flag = f"State its unit with --unit, or in training with --data.unit: {', '.join(METRES)}."
    if spacing > 0 and 0 < width < min(voxel / 4, 0.05, tall) and 1 < place <= 360:
        raise InputError(
            f"{path} is {width:.2g} wide at ({low[0]:.4f}, {low[1]:.4f}), which looks like degrees."
            f" Project it to a CRS in metres.\n{flag}"
        )
    if size > COARSER * voxel or (0 < size < voxel / FINER and width < 16 * voxel):
        unit = f" {name_of(spec.unit)}" if spec.unit else ""
        raise InputError(
            f"{path} states no unit, and seems to have another than the model: its spacing calls"
            f" for voxels of {size:.2g}, and the model's are {voxel:g}{unit}.\n{flag}"
        )


def _varies(records: np.ndarray, feature: str) -> bool:
    """Many files have a field, but the same value in it throughout."""
    known = known_values(records, feature)
    return not known or (all(map(len, known)) and any(v.min() < v.max() for v in known))


def _measure(xyz: np.ndarray, everything: Iterable[np.ndarray], size: int) -> tuple[float, float]:
    """The voxel sizes that the spacing and the tall things call for.

    Spacing needs all the points of a few places, and tallness a few points of all places.
    """
    rng = np.random.default_rng(0)
    places, nearest = xyz[rng.integers(len(xyz), size=5)], [xyz[:0]] * 5
    for batch in everything:
        for number, place in enumerate(places):
            found = _nearest(batch, place, size // 5)
            nearest[number] = _nearest(np.vstack([nearest[number], found]), place, size // 5)
    some = xyz[rng.choice(len(xyz), min(len(xyz), size), replace=False)]
    return float(np.median([*map(_spacing, nearest)])), _tallness(some, size // 30) / VOXELS_TALL


def _nearest(xyz: np.ndarray, place: np.ndarray, count: int) -> np.ndarray:
    away = np.maximum(np.abs(xyz[:, 0] - place[0]), np.abs(xyz[:, 1] - place[1]))
    return xyz[np.argpartition(away, min(count, len(xyz)) - 1)[:count]]


def _spacing(xyz: np.ndarray) -> float:
    """The typical distance to the eighth neighbour."""
    xyz = np.unique(xyz, axis=0)
    distances, _ = KDTree(xyz).query(xyz[:: len(xyz) // 1000 + 1], [min(NEIGHBOURS + 1, len(xyz))])
    return float(np.median(distances))


def _tallness(xyz: np.ndarray, tries: int) -> float:
    """The upper quartile of the vertical extent around a point. Narrow columns ignore hills."""
    _, near = KDTree(xyz[:, :2]).query(xyz[:tries, :2], list(range(1, min(32, len(xyz)) + 1)))
    return float(np.quantile(np.ptp(xyz[near, 2], axis=1), 0.75))
