"""Reading and writing scans, whatever their format."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from pointmatch.errors import InputError, damage_named
from pointmatch.io.arrays import make_scan
from pointmatch.io.atomic import atomic_write
from pointmatch.io.scan import Scan
from pointmatch.io.source import Classified, Source

PathLike = str | os.PathLike[str]
# Each format's library is imported only when such a file is met.
SOURCES = {
    **dict.fromkeys((".las", ".laz"), "pointmatch.io.formats.las:LasSource"),
    ".ply": "pointmatch.io.formats.ply:PlySource",
    ".pcd": "pointmatch.io.formats.pcd:PcdSource",
    ".e57": "pointmatch.io.formats.e57:E57Source",
    **dict.fromkeys((".xyz", ".pts", ".csv", ".txt"), "pointmatch.io.formats.text:TextSource"),
    ".npy": "pointmatch.io.formats.npy:NpySource",
}
_CLASSLESS = (".e57",)  # their copies are PLY


def read_scan(path: PathLike) -> Scan:
    """Read a LAS, LAZ, PLY, PCD, E57, XYZ, PTS, CSV, TXT or NPY file into memory."""
    scan = open_scan(path)
    scan.hold()
    return scan


def as_scan(given: Any) -> Scan:
    """A scan as it is, that of a path, or that of anything which `make_scan` takes."""
    if isinstance(given, str | os.PathLike):
        return open_scan(given)
    return given if isinstance(given, Scan) else make_scan(given)


def open_scan(path: PathLike) -> Scan:
    """A scan whose points stay in its file, which is read anew whenever they are needed."""
    path = Path(path).expanduser()
    return Scan(path, open_source(path))


def open_source(path: Path) -> Source:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.suffix.lower() not in SOURCES:
        raise InputError(f"{path} is not a scan: only {', '.join(SOURCES)} files are read.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    kind = resolve_name(SOURCES[path.suffix.lower()])
    with damage_named(path):
        return kind(path)


def write_scan(
    path: PathLike, scan: Scan, codes: np.ndarray, confidence: np.ndarray | None = None
) -> None:
    """Write a copy of the scan's file with these (N,) class codes, and all else as it was."""
    path, codes = Path(path).expanduser(), np.asarray(codes)
    if SOURCES.get(path.suffix.lower()) != SOURCES[Path(copy_name(scan.path)).suffix.lower()]:
        classless = scan.path.suffix.lower() in _CLASSLESS
        rule = "be PLY, as its format holds no class" if classless else "keep its format"
        raise InputError(f"{path}: a copy of {scan.path.name} must {rule}.")
    if codes.shape != (len(scan),) or (codes.dtype.kind not in "iu" and (codes % 1).any()):
        raise InputError(
            f"{scan.path} needs one whole class code for each of its {len(scan):,} points,"
            f" not {codes.dtype} of shape {codes.shape}."
        )
    if confidence is not None and np.shape(confidence) != codes.shape:
        raise InputError(f"confidence must have shape {codes.shape}, not {np.shape(confidence)}.")
    scan.check_codes(codes)
    refuse_overwriting([path], [scan.path])

    def classified() -> Iterator[Classified]:
        start = 0
        for chunk in scan.chunks():
            rows = slice(start, start := start + len(chunk))
            sure = None if confidence is None else np.asarray(confidence[rows], np.float32)
            yield Classified(chunk, codes[rows].astype(np.int64), sure)

    write_copy(path, scan, classified())


def write_copy(path: Path, scan: Scan, chunks: Iterable[Classified]) -> None:
    scan.require_unchanged()  # all but the points is taken from the file
    with atomic_write(path) as stream:
        scan.source.write(stream, path.suffix.lower(), chunks)
        scan.require_unchanged()


def copy_name(path: Path) -> str:
    return f"{path.stem}.ply" if path.suffix.lower() in _CLASSLESS else path.name


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Compares the files themselves, so that links and letter case hide nothing."""

    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        return {(path.stat().st_dev, path.stat().st_ino): path for path in paths if path.exists()}

    taken = identities(inputs)
    for identity, output in identities(outputs).items():
        if identity in taken:
            raise InputError(f"{output} is an input, and is never overwritten. Write elsewhere.")
