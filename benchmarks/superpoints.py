"""The speed of preparing scans, superpoints included, and their purity beside a grid's."""

import time
from pathlib import Path

import numpy as np

from benchmarks import lidarhd
from benchmarks.targets import Targets
from benchmarks.tasks import aerial
from pointmatch import RoomsDataModule, ScanDataModule, read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.io.folders import find_scans
from pointmatch.superpoints.purity import pure_points


def grid_of(xyz: np.ndarray, count: int) -> np.ndarray:  # (N,) cells
    """The coarsest cubic grid, to 1%, with at least so many occupied cells."""
    xyz = xyz - xyz.min(axis=0)

    def cells(side: float) -> np.ndarray:
        return np.unique(xyz // side @ (2.0**32, 2.0**16, 1), return_inverse=True)[1]

    fine, coarse = xyz.max() / 2**15, xyz.max()
    while coarse > 1.01 * fine:
        middle = (fine * coarse) ** 0.5
        fine, coarse = (middle, coarse) if cells(middle).max() >= count - 1 else (fine, middle)
    return cells(fine)


def measure(name: str, data: ScanDataModule, folder: Path, targets: Targets) -> None:
    spec = data.spec
    scans = [read_scan(path) for path in find_scans(folder).values()]
    prepare_scene(scans[0], spec)  # loads the compiled code
    start = time.perf_counter()
    scenes = [prepare_scene(scan, spec) for scan in scans]
    speed = sum(map(len, scans)) / (time.perf_counter() - start)

    counts = np.zeros(4)
    for scan, scene in zip(scans, scenes, strict=True):
        truth, ours = scan.labels(spec.classes), scene.superpoints[scene.rows]
        grid = grid_of(scan.xyz, ours.max() + 1)
        pure = (pure_points(parts, truth, len(spec.classes)) for parts in (ours, grid))
        counts += (ours.max() + 1, (truth >= 0).sum(), *pure)
    purity, of_grid = 100 * counts[2:] / counts[1]
    print(f"{name}: {counts[0]:,.0f} superpoints, purity {purity:.1f}%, the grid's {of_grid:.1f}%")
    targets.at_least("million points a second", speed / 1e6, 0.5)
    targets.at_most("of the grid's impure points", (100 - purity) / (100 - of_grid), 0.75)


def main() -> None:
    data = lidarhd.parser_with_data(__doc__).parse_args().data
    rooms = RoomsDataModule()
    rooms.prepare_data()
    with Targets() as targets:
        measure("aerial scans", aerial(data).data_module(), data / "val", targets)
        measure("rooms", rooms, rooms.folder / "val", targets)


if __name__ == "__main__":
    main()
