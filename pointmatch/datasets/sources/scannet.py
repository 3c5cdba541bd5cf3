"""ScanNet v2, with the 20 classes of its benchmark."""

import json
from collections import Counter
from pathlib import Path
from typing import ClassVar

import numpy as np

from pointmatch.datasets.features import FEATURES
from pointmatch.datasets.items import Annotated, Item, coloured_scan, one_per_point, visible
from pointmatch.datasets.parts import SEGMENT_FIELD
from pointmatch.datasets.public import PublicDataModule, Split
from pointmatch.datasets.sources.pointcept import pointcept_item
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError, damage_named
from pointmatch.io.classes import Classes
from pointmatch.io.files import read_scan
from pointmatch.io.pickled import read_integer_arrays

CLASSES = Classes.parse(  # by their NYU40 ids
    "{wall: 1, floor: 2, cabinet: 3, bed: 4, chair: 5, sofa: 6, table: 7, door: 8, window: 9,"
    " bookshelf: 10, picture: 11, counter: 12, desk: 14, curtain: 16, refrigerator: 24,"
    " shower curtain: 28, toilet: 33, sink: 34, bathtub: 36, otherfurniture: 39}"
)
_FILES = (  # the test scenes have only the first
    "_vh_clean_2.ply",
    "_vh_clean_2.labels.ply",
    "_vh_clean_2.0.010000.segs.json",
    ".aggregation.json",
)
_REPOSITORY = "https://github.com/ScanNet/ScanNet"


class ScanNetDataModule(PublicDataModule):
    """ScanNet v2 as it is downloaded, or as Pointcept prepares it."""

    title, scored_voxel = "ScanNet", 0.02
    usual = InputSpec(CLASSES, 0.02, ("colour", "position"), "mesh")
    landmarks = ("scans", "scans_test", "train/scene*", "val/scene*", "test/scene*")
    download = f"ScanNet v2 (scans/ and scans_test/) and its split lists, as {_REPOSITORY} explains"
    sizes: ClassVar = {"train split": 1201, "val split": 312, "test split": 100}

    def parts(self, split: Split) -> list[str]:
        return [f"{split} split"]

    def scenes_in(self, part: str) -> list[Item]:
        split = part.removesuffix(" split")
        if not any(self.root.glob("scans*")):
            labels = None if split == "test" else "segment20"
            folders = visible(self.root / split, "scene*")
            return [pointcept_item(each.name, each, labels, CLASSES) for each in folders]
        folder, ends = ("scans_test", _FILES[:1]) if split == "test" else ("scans", _FILES)
        return [
            Item.of(name, _read, *(self.root / folder / name / (name + end) for end in ends))
            for name in self._listed(split)
        ]

    def items(self, split: Split) -> list[Item]:
        items = super().items(split)
        if split == "train":
            for name, count in Counter(each.name for each in items + self.items("val")).items():
                if count > 1:
                    raise InputError(f"{name} is both a train and a val scene of {self.root}.")
        return items

    def official_points(self, count: int, items: list[Item]) -> dict[str, tuple[int, ...]]:
        if count not in (20, 50, 100, 200):
            raise InputError(f"ScanNet lists 20, 50, 100 or 200 official points, not {count}.")
        path = self._find(
            f"points{count}",
            ("tasks/points", "points", ""),
            "It comes in limited-annotation-points.zip, from ScanNet's data-efficient benchmark.",
        )
        with damage_named(path, "list of official points"):
            lists = {name: tuple(rows.tolist()) for name, rows in read_integer_arrays(path).items()}
        for item in items:
            if item.name not in lists:
                raise InputError(f"{path} lists no points for {item.name}.")
        return lists

    @staticmethod
    def submitted(name: str, codes: np.ndarray) -> tuple[str, bytes]:
        return f"{name}.txt", "\n".join([*map(str, codes.tolist()), ""]).encode()

    def _listed(self, split: str) -> list[str]:
        path = self._find(
            f"scannetv2_{split}.txt",
            ("", "Tasks/Benchmark"),
            f"The download lacks it: get it from {_REPOSITORY}/tree/master/Tasks/Benchmark.",
        )
        with damage_named(path, "UTF-8 list of scenes"):
            return sorted(set(path.read_text(encoding="utf-8-sig").split()))

    def _find(self, name: str, folders: tuple[str, ...], advice: str) -> Path:
        places = [self.root / folder for folder in folders]
        for place in places:
            if (place / name).is_file():
                return place / name
        raise InputError(f"{name} is not in {' or '.join(map(str, places))}. {advice}")


def _read(mesh: Path, *annotations: Path) -> Annotated:
    scan = read_scan(mesh)
    if not annotations:
        return Annotated.of(scan)
    labelled, segmented, aggregated = annotations
    labels = one_per_point(labelled, read_scan(labelled).labels(CLASSES, "label"), len(scan))
    with damage_named(segmented):
        segments = np.array(json.loads(segmented.read_bytes())["segIndices"], np.int64)
        ids, segments = np.unique(one_per_point(segmented, segments, len(scan)), False, True)
    things = np.full(len(ids), -1)  # of each segment
    with damage_named(aggregated):
        for number, group in enumerate(json.loads(aggregated.read_bytes())["segGroups"]):
            things[np.isin(ids, group["segments"])] = number
    rgb = np.column_stack([scan[name] for name in FEATURES["colour"].fields])
    scan = coloured_scan(mesh, scan.xyz, rgb, **{SEGMENT_FIELD: segments})
    return Annotated.of(scan, labels, things[segments])
