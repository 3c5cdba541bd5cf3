"""S3DIS v1.2, aligned or not."""

import filecmp
import io
import re
from pathlib import Path
from typing import ClassVar

import numpy as np

from pointmatch.datasets.folds import FoldedDataModule
from pointmatch.datasets.items import Annotated, Item, coloured_scan, visible
from pointmatch.datasets.sources.pointcept import pointcept_item
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError, damage_named
from pointmatch.io.classes import Classes

CLASSES = Classes.parse(  # in Pointcept's order
    "{ceiling: 0, floor: 1, wall: 2, beam: 3, column: 4, window: 5, door: 6, table: 7, chair: 8,"
    " sofa: 9, bookcase: 10, board: 11, clutter: 12}"
)
# Each was published with one control byte: in place of a 0, and as NUL in place of a space.
_FLAWED = (
    "Area_5/office_19/Annotations/ceiling_1.txt",
    "Area_5/hallway_6/Annotations/ceiling_1.txt",
)


class S3DISDataModule(FoldedDataModule):
    """S3DIS as it is downloaded, or as Pointcept prepares it. Fold n holds out Area n."""

    title = "S3DIS"
    usual = InputSpec(CLASSES, 0.02, ("colour", "position"), "spg")
    landmarks = ("Area_[1-6]",)
    download = (
        "Stanford3dDataset_v1.2.zip or its aligned version, from"
        " http://buildingparser.stanford.edu/dataset.html, and unpack it"
    )
    sizes: ClassVar = {f"Area_{n}": size for n, size in enumerate((44, 40, 23, 49, 68, 48), 1)}

    def scenes_in(self, part: str) -> list[Item]:
        area = self.root / part
        rooms = {each.name for each in visible(area, "*") if each.is_dir()}
        for listing in area.glob(f"{part}_alignmentAngle.txt"):
            with damage_named(listing):
                rooms |= set(re.findall(r"^(\w+_\d+)\s", listing.read_text("utf-8"), re.MULTILINE))
        return [_item(f"{part}/{room}", area / room) for room in sorted(rooms)]


def _item(name: str, room: Path) -> Item:
    """A room's own file repeats its annotations' points, and may be misnamed or broken."""
    if any(room.glob("*.npy")) and not (room / "Annotations").is_dir():
        return pointcept_item(name, room, "segment", CLASSES)
    if not (things := visible(room / "Annotations", "*.txt")):
        raise InputError(f"The scene {name} lacks {room / 'Annotations'}, or it is empty.")
    return Item.of(name, _read, *(path for path in things if not _is_copy(path)))


def _is_copy(path: Path) -> bool:
    """As `wall_3 (1).txt` in Area 5's office_36, which would count its wall twice."""
    original = path.with_stem(path.stem.removesuffix(" (1)"))
    return original != path and original.is_file() and filecmp.cmp(original, path, shallow=False)


def _read(*things: Path) -> Annotated:
    labels, tables = [_label(path) for path in things], [_table(path) for path in things]
    table, sizes = np.concatenate(tables), [len(each) for each in tables]
    scan = coloured_scan(things[0].parent, table[:, :3], table[:, 3:])
    return Annotated.of(scan, np.repeat(labels, sizes), np.arange(len(things)).repeat(sizes))


def _label(path: Path) -> int:
    name = path.stem.split("_")[0]
    label = CLASSES.index("clutter" if name == "stairs" else name)
    if label is None:
        raise InputError(f"{path} is not named after a class: {', '.join(CLASSES.names)}.")
    return label


def _table(path: Path) -> np.ndarray:  # (N, 6)
    text = path.read_bytes()
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if path.as_posix().endswith(_FLAWED):
        text = re.sub(rb"[^ -~\s]", lambda bad: b"0" if bad[0][0] else b" ", text, count=1)
    with damage_named(path, "table of x y z r g b"):
        table = np.loadtxt(io.BytesIO(text), ndmin=2, comments=None, encoding="latin1")
    if table.shape[1] != 6 or not np.isfinite(table).all():
        raise InputError(f"{path} should hold six finite numbers a line: x y z r g b.")
    return table
