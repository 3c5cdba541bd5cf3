"""Finding the scan and the point that each click means."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pointmatch.errors import InputError
from pointmatch.geometry.bounds import Bounds
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, read_clicks, require_checked
from pointmatch.io.files import PathLike
from pointmatch.io.folders import list_files, loosely
from pointmatch.io.units import METRES

SUFFIXES = (".txt", ".csv")  # of click files
TOLERANCE = 3  # voxels from a click to its point


class Matches(NamedTuple):
    points: np.ndarray  # (K,) the place in the file of each click's point
    labels: np.ndarray  # (K,)
    distances: np.ndarray  # (K,) to that point, in the model's unit


def files_by_scan(
    listed: Iterable[Path], scans: Mapping[str, Path]
) -> tuple[dict[str, Path], list[Path]]:
    """NAME.txt belongs to the scan NAME.*. Also returns the files that belong to none."""
    taken = {path.resolve() for path in scans.values()}  # text scans, in the same folder
    files, unused = dict[str, Path](), list[Path]()
    for path in (each for each in listed if each.resolve() not in taken):
        stem = path.stem
        names = [stem] if stem in scans else [n for n in scans if loosely(n) == loosely(stem)]
        if len(names) != 1:
            unused.append(path)
        elif files.setdefault(names[0], path) != path:
            raise InputError(f"{files[names[0]]} and {path} are for one scan. Join them.")
    return files, unused


def clicks_by_scan(place: PathLike, scans: Mapping[str, Path]) -> dict[str, list[Click]]:
    """A scan may go without clicks, but not the reverse."""
    files, unused = files_by_scan(list_files(Path(place).expanduser(), SUFFIXES), scans)
    for path in unused:
        known = ", ".join(list(scans)[:10]) + (", ..." if len(scans) > 10 else "")
        raise InputError(f"{path} has no scan: none is called {path.stem}. The scans are {known}.")
    clicks = {name: read_clicks(path) for name, path in files.items()}
    if not any(clicks.values()):
        raise InputError(f"{place} holds no clicks.")
    require_checked(click for own in clicks.values() for click in own)
    return clicks


def click_labels(clicks: Sequence[Click], classes: Classes) -> np.ndarray:  # (K,)
    require_checked(clicks)
    labels = [classes.index(click.name) for click in clicks]
    for click, label in zip(clicks, labels, strict=True):
        if label is None:
            raise InputError(
                f"{click.place}: the class map lacks {click.name!r}."
                f" It has {', '.join(classes.names)}."
            )
    return np.array(labels, np.int16)


def match_clicks(
    clicks: Sequence[Click],
    labels: np.ndarray,  # (K,)
    scan: Path,
    batches: Iterable[np.ndarray],  # records with `xyz` as in the file, and `index`
    factors: np.ndarray | None,  # (3,) from there to the unit of the voxel size
    voxel_size: float,
) -> Matches:
    """The scan's nearest point to each click, matched in float64."""
    points, distances = np.zeros(len(clicks), np.int64), np.full(len(clicks), np.inf)
    if not clicks:
        return Matches(points, labels, distances)
    limit, scale = TOLERANCE * voxel_size, np.ones(3) if factors is None else factors
    places = np.array([click.xyz for click in clicks])
    tree, bounds = KDTree(places * scale), Bounds()
    for records in batches:
        bounds.add(xyz := records["xyz"])
        # A tree of the few clicks finds the candidates far sooner than one of the scan is built.
        away, _ = tree.query(xyz * scale, distance_upper_bound=limit, workers=-1)
        near = records[np.isfinite(away)]
        away, found = KDTree(near["xyz"] * scale).query(tree.data)
        closer = away < distances
        points[closer], distances[closer] = near["index"][found[closer]], away[closer]

    if (far := distances > limit).any():
        click, low, high = clicks[int(far.argmax())], bounds.low, bounds.high
        spans = ", ".join(f"{axis} {low[i]:.2f} to {high[i]:.2f}" for i, axis in enumerate("xyz"))
        raise InputError(
            f"{click.place}: no point of {scan.name} lies within {limit / scale[0]:.3g} of"
            f" {click.xyz}.\nThe scan spans {spans}. {_likely_cause(places, far, bounds)}"
        )
    first: dict[int, int] = {}
    for number, point in enumerate(points.tolist()):
        if labels[other := first.setdefault(point, number)] != labels[number]:
            raise InputError(
                f"{clicks[number].place} calls a point {clicks[number].name!r}, and"
                f" {clicks[other].place} calls the same point {clicks[other].name!r}."
                " Was it picked again to correct it? Delete the wrong line."
            )
    return Matches(points, labels, distances)


def _likely_cause(places: np.ndarray, far: np.ndarray, scan: Bounds) -> str:
    if far.mean() < 0.5:
        return "Most other clicks match. Is this one mistyped, or from another list?"
    if not scan.holds(places):
        if scan.holds(places[:, [1, 0, 2]]):
            return "Are x and y swapped in the list?"
        distant = np.abs(scan.low).max() > scan.span  # or else anything small would fit
        for name in ("ft", "cm", "mm"):
            if distant and any(scan.holds(places * METRES[name] ** n) for n in (1, -1)):
                return f"Is one of the two in {name}, and the other in metres?"
    gap = (scan.low + scan.high) / 2 - np.median(places[far], axis=0)
    return (
        f"{far.sum()} of {len(far)} clicks miss it, by about {tuple(map(round, gap.tolist()))}."
        " Were they exported without CloudCompare's global shift, or picked in another scan?"
    )
