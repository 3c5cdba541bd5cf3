"""An even sample of a scan of any size, and what a model says of it."""

from dataclasses import replace

import numpy as np

from pointmatch.datasets.parts import Preparation, map_scenes
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.survey import Survey, choose_features, choose_voxel_size
from pointmatch.errors import InputError
from pointmatch.inference.classifying import Probabilities, labels_of
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.scan import Scan

MOST = 2_000_000  # points


class Sampled:
    """Every `stride`-th point that has a place, with those of these fields that the scan has."""

    def __init__(self, scan: Scan, fields: list[str]) -> None:
        self.scan, self.stride = scan, (len(scan) - 1) // MOST + 1
        held = {name: scan.field(name) for name in fields if name in scan}
        parts, start = [], 0
        for chunk in scan.chunks(list(held.values())):
            rows = np.arange(-start % self.stride, len(chunk), self.stride)
            parts.append([chunk.xyz()[rows], *(chunk[field][rows] for field in held.values())])
            start += len(chunk)
        xyz, *columns = map(np.concatenate, zip(*parts, strict=True))
        self.placed = np.isfinite(xyz).all(axis=1)
        if not self.placed.any():
            raise InputError(f"{scan.path} has no point with coordinates.")
        self.xyz = xyz[self.placed]
        self.fields = {name: each[self.placed] for name, each in zip(held, columns, strict=True)}

    def take(self, values: np.ndarray) -> np.ndarray:  # (N,) -> (n,)
        return values[:: self.stride][self.placed]

    def require_same_points(self, other: "Sampled") -> None:
        # Another tool may have rounded the coordinates, but a changed order moves them far.
        if (
            len(other.scan) != len(self.scan)
            or (other.placed != self.placed).any()
            or np.abs(other.xyz - self.xyz).max() > 0.01 * max(np.ptp(self.xyz, axis=0).max(), 1)
        ):
            raise InputError(
                f"{other.scan.path} does not hold the {len(self.scan):,} points of"
                f" {self.scan.path} in their order."
            )

    def answers(
        self, preparation: Preparation | None, answer: Probabilities | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (n,) superpoints; and, with `answer`, the labels and their confidence.

        Without a model's preparation, the superpoints are those that a fit would choose.
        """
        superpoints, labels = np.full((2, len(self.placed)), UNLABELLED)
        confidence = np.zeros(len(self.placed), np.float32)

        def keep(scene: Scene) -> None:
            own = scene.indices % self.stride == 0
            places, rows = scene.indices[own] // self.stride, scene.rows[own]
            # A block's ids count from its first point, so that neighbouring blocks differ.
            superpoints[places] = scene.superpoints[rows] + int(scene.indices[0])
            if answer is not None:
                probabilities = answer(scene)[rows]
                labels[places], confidence[places] = labels_of(probabilities), probabilities.max(1)

        if preparation is None:
            found = [Survey.of(self.scan)]
            spec = InputSpec(Classes((), ()), choose_voxel_size(found), choose_features(found))
            preparation = Preparation(replace(spec, level=True))
        map_scenes(keep, self.scan, replace(preparation, partition=True))
        return superpoints[self.placed], labels[self.placed], confidence[self.placed]
