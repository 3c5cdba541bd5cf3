"""`pl predict` on 5 and 50 million points: its speed, its memory, and what its blocks change."""

import copy
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import laspy

from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets
from pointmatch import load_model, read_scan

# The command itself, which then tells its own peak: a child's `ru_maxrss` starts from its parent's.
_MEASURED = """
import sys
from benchmarks.memory import peak_gigabytes
from pointmatch.cli import main
status = main(sys.argv[1:])
print(peak_gigabytes())
sys.exit(status)
"""


class Cost(NamedTuple):
    speed: float  # points a second
    gigabytes: float


def mosaic(source: Path, points: float, path: Path) -> int:
    """Copies of a tile, next to each other, of at least so many points. Returns their number."""
    las = laspy.read(source)
    width = max(int(axis.max()) - int(axis.min()) for axis in (las.X, las.Y))
    copies = math.ceil(points / len(las.points))
    side = math.ceil(math.sqrt(copies))
    with laspy.open(path, "w", header=copy.deepcopy(las.header)) as writer:
        for number in range(copies):
            moved = las.points.copy()
            moved.X, moved.Y = las.X + number // side * width, las.Y + number % side * width
            writer.write_points(moved)
    return copies * len(las.points)


def cost(name: str, points: int, *words: object) -> Cost:
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", _MEASURED, *map(str, words)])
    seconds = time.perf_counter() - start
    found = Cost(points / seconds, float(printed.split()[-1]))
    print(
        f"{name:18}{points:>12,} points {seconds:6.1f} s {found.speed:>10,.0f} a second"
        f" {found.gigabytes:5.2f} GB",
        flush=True,
    )
    return found


def agreement(model: Path, path: Path, predicted: Path) -> float:
    """With prediction in one piece, in percent."""
    scan = read_scan(path)
    with (
        patch("pointmatch.datasets.parts.BLOCK", len(scan)),
        patch("pointmatch.inference.prediction.WHOLE", math.inf),
    ):
        whole = load_model(model).segment(scan)
    return 100 * (whole == read_scan(predicted).codes()).mean()


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("model", type=Path, help="a fit of scans.yaml on them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Targets() as targets:
        folder, costs = Path(name), {}
        for millions in (5, 50):
            path, out = folder / f"{millions}.laz", folder / f"out{millions}"
            points = mosaic(args.data / "val/town_5.laz", millions * 1e6, path)
            predict = "predict", args.model, path, "--output", out
            costs["--fast", millions] = cost("pl predict --fast", points, *predict, "--fast")
            costs["default", millions] = cost("pl predict", points, *predict)
            costs["score", millions] = cost("pl score", points, "score", out, path)
        val = f"--data.val={path}", f"--data.cache_dir={folder}"
        costs["validate", 50] = cost(
            "pl validate", points, "validate", f"--ckpt_path={args.model}", *val
        )
        for kind, speed in (("default", 150_000), ("--fast", 700_000)):
            small, large = costs[kind, 5].speed, costs[kind, 50].speed
            targets.at_least(f"points a second, {kind}", large, speed)
            targets.at_most(f"times the time a point of 5 million, {kind}", small / large, 1.2)
        targets.at_most("GB", max(each.gigabytes for each in costs.values()), 4)
        same = agreement(args.model, folder / "5.laz", folder / "out5/5.laz")
        targets.at_least("% of the points as in one piece", same, 99.9)


if __name__ == "__main__":
    main()
