"""SemanticKITTI, with the 19 classes of its single-scan benchmark."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from pointmatch.datasets.items import Annotated, Item, one_per_point, visible
from pointmatch.datasets.public import PublicDataModule, Split
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.io.arrays import ArraySource
from pointmatch.io.classes import Classes
from pointmatch.io.scan import Scan

CLASSES = Classes.parse(  # a moving thing counts as its class; 0, 1, 52 and 99 are ignored
    "{car: [10, 252], bicycle: 11, motorcycle: 15, truck: [18, 258],"
    " other-vehicle: [20, 13, 16, 256, 257, 259], person: [30, 254], bicyclist: [31, 253],"
    " motorcyclist: [32, 255], road: [40, 60], parking: 44, sidewalk: 48, other-ground: 49,"
    " building: 50, fence: 51, vegetation: 70, trunk: 71, terrain: 72, pole: 80, traffic-sign: 81}"
)
_SEQUENCES = {"train": [*range(8), 9, 10], "val": [8], "test": range(11, 22)}
_FRAMES = (
    *(4541, 1101, 4661, 801, 271, 2761, 1101, 1101, 4071, 1591, 1201),
    *(921, 1061, 3281, 631, 1901, 1731, 491, 1801, 4981, 831, 2721),
)


class SemanticKITTIDataModule(PublicDataModule):
    """SemanticKITTI as it is downloaded. Each sweep of the scanner is a scene."""

    title = "SemanticKITTI"
    usual = InputSpec(CLASSES, 0.05, ("intensity", "position"), "ward")
    landmarks = ("sequences",)
    download = (
        "the velodyne scans and the labels from http://www.semantic-kitti.org/dataset.html, and"
        " unpack both in one place"
    )
    sizes: ClassVar = {f"sequence {n:02}": frames for n, frames in enumerate(_FRAMES)}

    def parts(self, split: Split) -> list[str]:
        return [f"sequence {n:02}" for n in _SEQUENCES[split]]

    def scenes_in(self, part: str) -> list[Item]:
        folder = self.root / "sequences" / part.removeprefix("sequence ")
        kinds = {"velodyne": "bin"} | ({} if part in self.parts("test") else {"labels": "label"})
        found = [visible(folder / kind, f"{'[0-9]' * 6}.{end}") for kind, end in kinds.items()]
        # Frames count from 0, so a gap is a missing scene.
        count = max((int(paths[-1].stem) + 1 for paths in found if paths), default=0)
        return [
            Item.of(
                f"{folder.name}/{frame:06}",
                _read,
                *(folder / kind / f"{frame:06}.{end}" for kind, end in kinds.items()),
            )
            for frame in range(count)
        ]

    @staticmethod
    def submitted(name: str, codes: np.ndarray) -> tuple[str, bytes]:
        sequence, frame = name.split("/")
        return f"sequences/{sequence}/predictions/{frame}.label", codes.astype("<u4").tobytes()


def _read(sweep: Path, labelled: Path | None = None) -> Annotated:
    table = _records(sweep, np.dtype(("<f4", 4)))
    scan = Scan(sweep, ArraySource(table[:, :3], {"intensity": table[:, 3]}))
    if labelled is None:
        return Annotated.of(scan)
    packed = one_per_point(labelled, _records(labelled, np.dtype("<u4")), len(scan))
    # The high half is the instance. It is 0 for road and the like, which so count as one thing.
    things = np.unique(packed, return_inverse=True)[1]
    return Annotated.of(scan, CLASSES.to_labels(packed & 0xFFFF), things)


def _records(path: Path, dtype: np.dtype) -> np.ndarray:
    if path.stat().st_size % dtype.itemsize:
        raise InputError(f"{path} is truncated: it ends inside a point.")
    return np.fromfile(path, dtype)
