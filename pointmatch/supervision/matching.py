"""Finding the scan and the point that each click means."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, read_clicks
from pointmatch.io.files import PathLike
from pointmatch.io.folders import find_files
from pointmatch.io.scan import Scan

TOLERANCE = 3  # voxels from a click to its point


def clicks_by_scan(place: PathLike, scans: Mapping[str, Path]) -> dict[str, list[Click]]:
    """NAME.txt belongs to the scan NAME.*. A scan may go without clicks, but not the reverse."""
    files = find_files([place], (".txt", ".csv"))
    for name, path in files.items():
        if name not in scans:
            known = ", ".join(list(scans)[:10]) + (", ..." if len(scans) > 10 else "")
            raise InputError(f"{path} has no scan: none is called {name}. The scans are {known}.")
    clicks = {name: read_clicks(path) for name, path in files.items()}
    if not any(clicks.values()):
        raise InputError(f"{place} holds no clicks.")
    return clicks


def click_labels(clicks: Sequence[Click], classes: Classes) -> np.ndarray:  # (K,)
    labels = [classes.index(click.name) for click in clicks]
    for click, label in zip(clicks, labels, strict=True):
        if label is None:
            raise InputError(
                f"{click.place}: the class map lacks {click.name!r}."
                f" It has {', '.join(classes.names)}."
            )
    return np.array(labels, np.int16)


def click_points(clicks: Sequence[Click], scan: Scan, voxel_size: float) -> np.ndarray:  # (K,)
    """The scan's nearest point to each click, matched in float64."""
    if not clicks:
        return np.empty(0, np.int64)
    limit = TOLERANCE * voxel_size
    xyz = np.array([click.xyz for click in clicks])
    # A tree of the few clicks finds the candidates far sooner than one of the scan is built.
    away, _ = KDTree(xyz).query(scan.xyz, distance_upper_bound=limit, workers=-1)
    near = np.flatnonzero(np.isfinite(away))
    distances, found = KDTree(scan.xyz[near]).query(xyz)
    for click, distance in zip(clicks, distances, strict=True):
        if distance > limit:
            low, high = scan.xyz.min(0), scan.xyz.max(0)
            spans = ", ".join(
                f"{axis} {low[i]:.2f} to {high[i]:.2f}" for i, axis in enumerate("xyz")
            )
            raise InputError(
                f"{click.place}: no point of {scan.path.name} lies within {limit:.3g} of"
                f" {click.xyz}.\nThe scan spans {spans}. Is this the list of another scan, or was"
                " it exported without CloudCompare's global shift?"
            )
    return near[found]
