"""What accuracy is measured on. Each task is a folder with train/, val/ and clicks/drawN/."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np

from benchmarks import lidarhd, street
from pointmatch import ScanDataModule, read_scan
from pointmatch.datasets import furniture
from pointmatch.datasets.cache import building, cache_folder, key_of
from pointmatch.datasets.rooms import one_click_per_thing, save_room
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, write_clicks
from pointmatch.io.folders import find_scans
from pointmatch.io.formats.ply import write_ply
from pointmatch.supervision.matching import clicks_by_scan

DRAWS = (0, 1, 2)
SPLITS = ("train", "val")
FOLDER = cache_folder(None) / "benchmarks"


@dataclass(frozen=True)
class Task:
    folder: Path
    classes: Mapping[str, list[int]]

    def clicks(self, draw: int) -> Path:
        return self.folder / f"clicks/draw{draw}"

    def read_clicks(self, draw: int) -> dict[str, list[Click]]:
        return clicks_by_scan(self.clicks(draw), find_scans(self.folder / "train"))

    def data_module(self, level: bool | None = None) -> ScanDataModule:
        scans, classes = self.folder / "train", dict(self.classes)
        return ScanDataModule(scans, self.clicks(0), classes=classes, level=level)

    def flags(self, clicks: Path | None) -> list[str]:
        """For `pl fit`. Without clicks, it takes all labels."""
        flags = [f"--data.train={self.folder}/train", f"--data.classes={json.dumps(self.classes)}"]
        return flags + ([f"--data.clicks={clicks}"] if clicks else [])


def aerial(data: Path) -> Task:
    return Task(data.resolve(), lidarhd.CLASSES)


def hills(data: Path) -> Task:
    """The aerial scans and their clicks, lifted onto hills with slopes of up to 35 degrees."""

    def lift(name: str, xyz: np.ndarray) -> np.ndarray:  # (N,) metres
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        waves = np.exp(2j * np.pi * rng.random(3)) * 2 * np.pi / np.array([260, 140, 75])
        phases = xyz[:, :2] @ np.array([waves.real, waves.imag]) + rng.uniform(0, 7, 3)
        return np.sin(phases) @ (np.array([0.3, 0.25, 0.15]) / np.abs(waves))

    def make(task: Task) -> None:
        for split in SPLITS:
            (task.folder / split).mkdir(parents=True, exist_ok=True)
            for name, path in find_scans(data / split).items():
                las = laspy.read(path)
                las.z = las.z + lift(name, las.xyz)
                las.write(task.folder / split / path.name)
        for draw in DRAWS:
            for name, clicks in aerial(data).read_clicks(draw).items():
                xyz = np.array([click.xyz for click in clicks])
                xyz[:, 2] += lift(name, xyz)
                lifted = map(Click, [click.name for click in clicks], map(tuple, xyz.tolist()))
                write_clicks(task.clicks(draw) / f"{name}.txt", list(lifted))

    return _made("hills", lidarhd.CLASSES, make)


def rooms(_: Path) -> Task:
    """Those of the demo, with one click per thing."""

    def make(task: Task) -> None:
        for split, count in zip(SPLITS, (16, 8), strict=True):
            for number in range(count):
                room = furniture.generate_room(np.random.default_rng([split == "val", number]))
                save_room(task.folder / split / f"{number}.ply", room)
                for draw in DRAWS if split == "train" else ():
                    clicks = one_click_per_thing(room, np.random.default_rng([2, draw, number]))
                    write_clicks(task.clicks(draw) / f"{number}.txt", clicks)

    return _made("rooms", _numbered(furniture.CLASSES), make)


def streets(_: Path) -> Task:
    """With 6 clicks per class and scan."""

    def make(task: Task) -> None:
        for split, count in zip(SPLITS, (5, 4), strict=True):
            for number in range(count):
                xyz, labels = street.generate_street(
                    np.random.default_rng([split == "val", number])
                )
                fields = dict(zip("xyz", xyz.astype(np.float32).T, strict=True))
                write_ply(
                    task.folder / split / f"{number}.ply", fields | {"label": labels.astype("u1")}
                )
        for draw in DRAWS:
            draw_clicks(task, task.clicks(draw), 6, draw)

    return _made("streets", _numbered(street.CLASSES), make)


TASKS = {each.__name__: each for each in (aerial, hills, rooms, streets)}


def draw_clicks(task: Task, folder: Path, per_class: int, draw: int) -> Path:
    """So many random points of each class in each training scan."""
    classes = Classes.parse(dict(task.classes))
    for name, path in find_scans(task.folder / "train").items():
        scan, rng = read_scan(path), np.random.default_rng([draw, zlib.crc32(name.encode())])
        labels = scan.labels(classes)
        clicks = [
            Click(each, tuple(scan.xyz[row].tolist()))
            for label, each in enumerate(classes.names)
            for row in rng.permutation(np.flatnonzero(labels == label))[:per_class]
        ]
        write_clicks(folder / f"{name}.txt", clicks)
    return folder


def mistaken(task: Task, draw: int) -> Path:
    """The clicks of a draw, with one in twenty given another class."""
    clicks, rng = task.read_clicks(draw), np.random.default_rng(draw)
    places = [(name, row) for name, own in clicks.items() for row in range(len(own))]
    for place in rng.choice(len(places), round(len(places) / 20), replace=False):
        name, row = places[place]
        others = [each for each in task.classes if each != clicks[name][row].name]
        clicks[name][row] = Click(str(rng.choice(others)), clicks[name][row].xyz)
    folder = FOLDER / "clicks" / f"{task.folder.name}-{draw}-mistaken"
    for name, own in clicks.items():
        write_clicks(folder / f"{name}.txt", own)
    return folder


def _numbered(names: tuple[str, ...]) -> dict[str, list[int]]:
    return {name: [code] for code, name in enumerate(names)}


def _made(name: str, classes: Mapping[str, list[int]], make: Callable[[Task], None]) -> Task:
    sources = [Path(each).read_bytes() for each in (__file__, street.__file__, furniture.__file__)]
    task = Task(FOLDER / key_of(sources) / name, classes)
    with building(task.folder):
        if not (task.folder / "done").exists():
            make(task)
            (task.folder / "done").touch()
    return task
