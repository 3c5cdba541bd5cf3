"""Reading, preparing and serving generated scenes of the public data sets' size, on one core."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from itertools import count
from pathlib import Path

import torch

from benchmarks import layouts
from benchmarks.targets import Targets
from pointmatch import S3DISDataModule, ScanNetDataModule
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.prepared import Draw, Entries
from pointmatch.superpoints.mesh import mesh_segments
from pointmatch.superpoints.spg import spg_partition

# Prepares every scene, serves and scores each, and prints its peak memory.
ONE_PASS = """
import sys
from benchmarks.memory import peak_gigabytes
from pointmatch import ScanNetDataModule
data = ScanNetDataModule(sys.argv[1], cache_dir=sys.argv[1], prepare_workers=1)
samples = data.samples(0)
points = sum(len(samples[index].points) for index in range(len(samples.scenes)))
labels = sum(int(each.truth.sum()) for each in data.evaluations("val", data.spec))
print(1000 * peak_gigabytes())
"""


def seconds(function: Callable[[], object], repeats: int) -> float:
    """The median, after one call that loads the compiled code."""
    return statistics.median(timeit.repeat(function, number=1, repeat=repeats + 1)[1:])


def scannet(folder: Path, targets: Targets) -> None:
    layouts.write_scannet(folder, 150_000, (1, 1, 0))
    data, numbers = ScanNetDataModule(folder, "1-per-thing", cache_dir=folder), count()
    (item,), draw = data.items("train"), Draw(data.protocol, 0, None)
    took = seconds(lambda: Entries(item, data.spec, draw, folder / str(next(numbers))).build(), 9)
    targets.at_most("s to prepare a ScanNet scene of 150,000 vertices", took, 0.5)
    samples = data.samples(0)
    targets.at_most("ms to serve it", 1000 * seconds(lambda: samples[next(numbers)], 99), 10)
    room, faces, _ = layouts.meshed_room("", 150_000)
    print(f"{seconds(lambda: mesh_segments(room.xyz.astype(float), faces), 5):.2f} s to segment it")


def s3dis(folder: Path, targets: Targets) -> None:
    for aligned in (True, False):
        root = folder / f"aligned {aligned}"
        layouts.write_s3dis_room(root / "Area_1/office_1", 1_000_000, aligned)
        (item,) = S3DISDataModule(root).scenes_in("Area_1")
        name = f"s to read an S3DIS room of a million points, {'aligned' if aligned else 'or not'}"
        targets.at_most(name, seconds(item.read, 3), 1)
    scene = prepare_scene(item.read().scan, S3DISDataModule.usual, partition=False)
    took = seconds(lambda: spg_partition(scene.points, (scene.features[:, :3] + 1) / 2), 1)
    targets.at_most("s for its SPG partition", took, 10)


def memory(folder: Path, targets: Targets) -> None:
    peaks = []
    for scenes in (10, 100):
        layouts.write_scannet(folder, 150_000, (scenes, scenes // 5, 0))
        printed = subprocess.check_output([sys.executable, "-c", ONE_PASS, folder])
        peaks.append(float(printed.split()[-1]))
        print(f"{peaks[-1]:.0f} MB at the peak, with {scenes} training scenes")
        shutil.rmtree(folder)
    targets.at_most("times the memory for ten times the scenes", peaks[1] / peaks[0], 1.05)


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, Targets() as targets:
        for measure in (scannet, s3dis, memory):
            measure(Path(folder, measure.__name__), targets)


if __name__ == "__main__":
    main()
