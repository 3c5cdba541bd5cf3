"""Scans and clicks as Python hands them to a data module."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.arrays import ArraySource
from pointmatch.io.atomic import atomic_write
from pointmatch.io.clicks import Click
from pointmatch.io.files import as_scan
from pointmatch.io.scan import Scan

Scans = str | Path | Scan | Sequence[Any] | Mapping[str, Any]
Clicks = str | Path | Sequence[Any] | Mapping[str, Any]


def as_files(scans: Any, cache: Path) -> str | Path | dict[str, Path] | None:
    """Scans that have no file get one in the cache, where every rank and loader finds it."""
    if scans is None or isinstance(scans, str | Path):
        return scans
    if isinstance(scans, Mapping):
        named = [(str(name), _file_of(each, cache, str(name))) for name, each in scans.items()]
    else:
        paths = [
            _file_of(each, cache) for each in (scans if isinstance(scans, Sequence) else [scans])
        ]
        stems = [path.stem for path in paths]
        named = [
            (stem if stems.count(stem) == 1 else f"{stem} {number}", path)
            for number, (stem, path) in enumerate(zip(stems, paths, strict=True))
        ]
    if not named:
        raise InputError("The list of scans is empty.")
    return dict(named)


def listed_clicks(clicks: Any, scans: Mapping[str, Path]) -> dict[str, list[Click]]:
    """From rows of (class, x, y, z): one list for a single scan, or lists by name or in order."""
    if not isinstance(clicks, Mapping):
        is_flat = len(clicks) and len(clicks[0]) and isinstance(clicks[0][0], str)
        lists = [clicks] if is_flat else clicks
        if len(lists) != len(scans):
            raise InputError(f"There are {len(scans)} scans, but {len(lists)} list(s) of clicks.")
        clicks = dict(zip(scans, lists, strict=True))
    found = {}
    for name, rows in clicks.items():
        if str(name) not in scans:
            raise InputError(f"The clicks of {name!r} have no scan. There are {', '.join(scans)}.")
        found[str(name)] = [_click(row, f"click {n} of {name}") for n, row in enumerate(rows)]
    if not any(found.values()):
        raise InputError("There are no clicks.")
    return found


def _click(row: Any, place: str) -> Click:
    if isinstance(row, Click):
        return row
    try:
        name, x, y, z = row
        xyz = float(x), float(y), float(z)
        if isinstance(name, str) and name.strip() and np.isfinite(xyz).all():
            return Click(name.strip(), xyz, place)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{place}: expected (class name, x, y, z), but found {row!r}.")


def _file_of(given: Any, cache: Path, name: str = "") -> Path:
    if isinstance(given, str | Path):
        return Path(given).expanduser()
    scan = as_scan(given)
    if not isinstance(scan.source, ArraySource):
        scan.require_unchanged()
        return scan.path
    columns = dict(zip("xyz", scan.xyz.T, strict=True)) | scan.source.columns
    records = np.rec.fromarrays(list(columns.values()), [(k, v.dtype) for k, v in columns.items()])
    digest = hashlib.sha256(str(records.dtype).encode())
    digest.update(records.view(np.uint8).data)
    stem = re.sub(r"[^\w .-]", "_", name or scan.path.stem)[:50]
    path = cache / "arrays" / digest.hexdigest()[:32] / f"{stem}.npy"
    with atomic_write(path) as stream:
        np.save(stream, records)
    return path
