"""Reading and writing a million points in each format, beside its usual library alone."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from timeit import repeat
from typing import Any

import laspy
import numpy as np
import pye57
from plyfile import PlyData, PlyElement
from pypcd4 import Encoding, PointCloud

from benchmarks.targets import Targets
from pointmatch import read_scan, write_scan
from pointmatch.io.files import copy_name

POINTS = 1_000_000
NAMES = ("x", "y", "z", "red", "green", "blue")
Library = tuple[Callable[[Path], Any], Callable[[Any, Path], Any]]  # reads, and writes what it read


def best(function: Callable[[], object], times: int = 3) -> float:
    return min(repeat(function, number=1, repeat=times))


def make_files(folder: Path) -> dict[Path, Library]:
    rng = np.random.default_rng(0)
    xyz = rng.normal(0, 0.2, (POINTS, 3)).cumsum(axis=0).round(3)
    table = np.hstack([xyz, rng.integers(256, size=(POINTS, 3))])
    records = np.rec.fromarrays(table.T, names=NAMES, formats=["f8"] * 3 + ["u1"] * 3)
    files: dict[Path, Library] = {}

    def add(name: str, content: Any, read: Any, write: Any, first: Any = None) -> None:
        (first or write)(content, folder / name)
        files[folder / name] = read, write

    las = laspy.create(point_format=7)
    las.header.scales = [0.001] * 3
    las.xyz, (las.red, las.green, las.blue) = xyz, table[:, 3:].T
    for name in ("a.las", "a.laz"):
        add(name, las, lambda path: (found := laspy.read(path), found.xyz)[0], laspy.LasData.write)

    def read_ply(path: Path) -> PlyData:
        ply = PlyData.read(path)
        np.column_stack([ply["vertex"][axis] for axis in "xyz"])  # or else it is only mapped
        return ply

    def as_text(head: str, separator: str) -> Callable[[np.ndarray, Path], None]:
        kinds = ["%.3f"] * 3 + ["%d"] * 3
        return lambda rows, path: np.savetxt(path, rows, kinds, separator, header=head, comments="")

    ply = PlyData([PlyElement.describe(records, "vertex")], text=True)
    add("ascii.ply", table, read_ply, PlyData.write, as_text(ply.header, " "))
    add("binary.ply", PlyData(ply.elements), read_ply, PlyData.write)
    add(
        "a.csv",
        table,
        lambda p: np.loadtxt(p, delimiter=",", skiprows=1),
        as_text(",".join(NAMES), ","),
    )

    def read_pcd(path: Path) -> PointCloud:
        return (cloud := PointCloud.from_path(path), cloud.numpy(NAMES[:3]))[0]

    cloud = PointCloud.from_points(table, NAMES, [np.float64] * 3 + [np.uint8] * 3)
    for kind in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        add(f"{kind.value}.pcd", cloud, read_pcd, lambda c, path, kind=kind: c.save(path, kind))
    add("a.npy", table, np.load, lambda rows, path: np.save(path, rows))

    def write_e57(columns: dict[str, np.ndarray], path: Path) -> None:
        with pye57.E57(str(path), "w") as file:
            file.write_scan_raw(columns)

    def read_e57(path: Path) -> dict[str, np.ndarray]:
        with pye57.E57(str(path)) as file:
            return file.read_scan(0, colors=True, ignore_missing_fields=True)

    fields = [*(f"cartesian{axis}" for axis in "XYZ"), *(f"color{c.title()}" for c in NAMES[3:])]
    add("a.e57", dict(zip(fields, table.T.copy(), strict=True)), read_e57, write_e57)
    return files


def compare(path: Path, library: Library) -> float:
    """Prints a row, and returns our seconds for reading."""
    (read, write), copy = library, path.with_name(f"copy_{copy_name(path)}")
    scan, content, codes = read_scan(path), read(path), np.arange(POINTS) // 100 % 7
    times = 1 if path.name.startswith("ascii") else 3  # those libraries take seconds
    seconds = (
        best(lambda: read_scan(path).xyz),
        best(lambda: read(path), times),
        best(lambda: write_scan(copy, scan, codes)),
        best(lambda: write(content, path.with_stem("other")), times),
    )
    print(f"{path.name:24}" + "".join(f"{1000 * each:10.0f}" for each in seconds), flush=True)
    return seconds[0]


def main() -> None:
    print(f"{'Milliseconds':24}{'read':>10}{'library':>10}{'write':>10}{'library':>10}")
    with tempfile.TemporaryDirectory() as folder, Targets() as targets:
        ours = {path.name: compare(path, own) for path, own in make_files(Path(folder)).items()}
        targets.at_most(
            "times as long for ASCII PLY as for CSV", ours["ascii.ply"] / ours["a.csv"], 1
        )


if __name__ == "__main__":
    main()
