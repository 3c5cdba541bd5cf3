"""A user's scans in the cache. Scenes and labels stay on disk until they are asked for."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pointmatch.datasets import cache
from pointmatch.datasets.cache import Values, building, cached, digest_of, key_of
from pointmatch.datasets.parts import Preparation, in_file_order, map_scenes
from pointmatch.datasets.scene import Scene
from pointmatch.errors import InputError
from pointmatch.io.files import open_scan
from pointmatch.io.scan import Scan


@dataclass(frozen=True)
class CachedScan:
    """A loaded entry holds a file open, so none is held for long. What is absent is rebuilt."""

    path: Path
    content: bytes  # its digest
    preparation: Preparation
    label_field: str | None  # None where it has none
    folder: Path

    @classmethod
    def of(
        cls, scan: Scan, preparation: Preparation, label_field: str | None, folder: Path
    ) -> tuple[Self, list[int]]:
        """And its scenes, each named by the first point that it answers for."""
        field = scan.label_field(label_field)
        own = cls(scan.path, digest_of(scan.path), preparation, field, folder)
        with building(own.entry("all")):
            names = cached(own.entry("all"), Values, lambda: own._prepare(scan)).values.tolist()
            if field:
                own._labels(scan)
        return own, names

    def entry(self, name: int | str) -> Path:
        key = key_of(self.content, self.path.suffix.lower(), self.preparation.key, name)
        return self.folder / "scenes" / f"{key}.npy"

    def scene(self, name: int) -> Scene:
        with suppress(*cache.UNREADABLE):
            return cache.load(self.entry(name), Scene)
        self._prepare(self._opened())
        return cache.load(self.entry(name), Scene)

    def labels(self, name: int) -> np.ndarray | None:
        """Those inside the scan, of the points of that scene."""
        return self._labels(None).take(self.scene(name).indices) if self.label_field else None

    def _labels(self, scan: Scan | None) -> np.ndarray:
        classes, field = self.preparation.spec.classes, self.label_field
        entry = self.folder / "labels" / f"{key_of(self.content, classes, field)}.npy"
        return cached(
            entry, Values, lambda: Values((scan or self._opened()).labels(classes, field))
        ).values

    def _prepare(self, scan: Scan) -> Values:
        def keep(scene: Scene) -> int:
            scene = in_file_order(scene)
            cache.save(self.entry(name := int(scene.indices[0])), scene)
            return name

        return Values(np.array(map_scenes(keep, scan, self.preparation), np.int64))

    def _opened(self) -> Scan:
        if digest_of(self.path) != self.content:
            raise InputError(f"{self.path} has changed during the run. Start it again.")
        return open_scan(self.path)
