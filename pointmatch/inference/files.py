"""Predicting files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pointmatch.io.classes import Classes
from pointmatch.io.files import PathLike, read_scan, refuse_overwriting, write_scan
from pointmatch.io.folders import find_scans
from pointmatch.io.scan import Scan
from pointmatch.progress import with_progress


def predict_files(
    segment: Callable[[Scan], np.ndarray],
    classes: Classes,
    places: Sequence[PathLike],
    output: Path,
) -> list[Path]:
    """Write a classified copy of each scan into `output`, under the same name."""
    copies = {path: output / path.name for path in find_scans(*places).values()}
    refuse_overwriting(copies.values(), copies)
    for path, copy in with_progress(copies.items(), "Predicting"):
        scan = read_scan(path)
        scan.check_codes([codes[0] for codes in classes.codes])
        write_scan(copy, scan, segment(scan))
    return list(copies.values())
