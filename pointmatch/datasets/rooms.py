"""The demo's data: generated rooms, saved as ordinary scans and click files."""

from pathlib import Path
from typing import Any

import numpy as np

from pointmatch.datasets.cache import building, cache_folder
from pointmatch.datasets.furniture import CLASSES, Room, generate_room
from pointmatch.datasets.scans import ScanDataModule
from pointmatch.errors import require_positive
from pointmatch.io.clicks import Click, write_clicks
from pointmatch.io.formats.ply import write_ply

VERSION = 1  # raise it when the rooms change


class RoomsDataModule(ScanDataModule):
    """Furnished rooms with one click per thing, and other rooms to validate on.

    Args:
        train_rooms: How many rooms are clicked and trained on.
        val_rooms: How many are kept unseen.
    """

    def __init__(self, train_rooms: int = 16, val_rooms: int = 4, **settings: Any) -> None:
        require_positive(train_rooms=train_rooms, val_rooms=val_rooms)
        self.counts = {"train": train_rooms, "val": val_rooms}
        name = f"rooms-v{VERSION}-{train_rooms}-{val_rooms}"
        self.folder = cache_folder(settings.get("cache_dir")) / name
        super().__init__(
            train=self.folder / "train",
            clicks=self.folder / "clicks",
            val=self.folder / "val",
            classes={name: code for code, name in enumerate(CLASSES)},
            **settings,
        )

    def prepare_data(self) -> None:
        with building(self.folder):
            for split, count in self.counts.items():
                for number in range(count):
                    self._generate(split, number)

    def _generate(self, split: str, number: int) -> None:
        scan = self.folder / split / f"{split}_{number:02}.ply"
        clicks = self.folder / "clicks" / f"{scan.stem}.txt"
        if scan.exists() and (split == "val" or clicks.exists()):
            return
        rng = np.random.default_rng([int(split == "val"), number])
        room = generate_room(rng)
        save_room(scan, room)
        if split == "train":
            write_clicks(clicks, one_click_per_thing(room, rng))


def save_room(path: Path, room: Room) -> None:
    write_ply(
        path,
        dict(zip("xyz", room.xyz.astype(np.float32).T, strict=True))
        | dict(zip(("red", "green", "blue"), room.rgb.T, strict=True))
        | {"label": room.labels.astype(np.uint8), "instance": room.instances.astype(np.uint16)},
    )


def one_click_per_thing(room: Room, rng: np.random.Generator) -> list[Click]:
    rows = [
        rng.choice(np.flatnonzero(room.instances == each)) for each in np.unique(room.instances)
    ]
    return [
        Click(CLASSES[room.labels[row]], tuple(room.xyz[row].round(4).tolist())) for row in rows
    ]
