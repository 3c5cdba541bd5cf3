"""What lies around each point, at many scales: all that the teacher is told."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from backbones import keys
from backbones.engines.cpu.pairs import neighbour_table
from pointmatch.geometry.groups import Groups
from pointmatch.geometry.shape import local_shape, own_shape
from pointmatch.superpoints.merging import superpoints

CUBES = (1, 2, 4, 8)  # voxels wide
PILLARS = (1, 3)  # voxels wide, and of any height
SEGMENTS = (48, 300)  # Ward's costs: about a side of a thing, and about a whole one
RAISED = 0.9  # voxels above the ground
REACH = 2 * max(CUBES)  # voxels beyond which only a segment tells of anything


class Table(NamedTuple):
    """Values that many points share."""

    values: np.ndarray  # (G, K)
    of: np.ndarray  # (M,) the row of each point


@dataclass(frozen=True)
class Cells:
    """A grid in which what is raised never meets the ground, lest all low things look like it."""

    groups: Groups
    neighbours: np.ndarray  # (27, G)

    @classmethod
    def of(cls, points: np.ndarray, raised: np.ndarray | int, width: int, tall: bool) -> Self:
        x, y, z = np.floor(points.T / width).astype(np.int64)
        groups = Groups.by(keys.pack(np.asarray(raised, np.int64), x, y, z * (not tall)))
        return cls(groups, neighbour_table(groups.keys))

    def mean(self, values: np.ndarray) -> Table:  # (M, K)
        """Over each cell and those around it."""
        groups = self.groups
        return Table(_around(groups.mean(values), groups.sizes, self.neighbours), groups.of)


@dataclass(frozen=True)
class Surroundings:
    points: np.ndarray  # (M, 3) in voxels
    heights: np.ndarray  # (M, 3) as in `geometry.heights`
    looks: np.ndarray  # (M, F) what the file adds, such as colour, from -1 to 1

    def describe(self, rows: np.ndarray) -> np.ndarray:  # (K,) -> (K, D) float32
        return np.hstack([values[of[rows]] for values, of in self._tables], dtype=np.float32)

    def smooth(self, values: np.ndarray) -> np.ndarray:  # (M, K) -> (M, K)
        """Half a point's own values, and half those nearby and above and below it."""
        tables = [self._cells[each].mean(values) for each in ((2, False), (4, False), (1, True))]
        return values / 2 + sum(means[of] for means, of in tables) / (2 * len(tables))

    @cached_property
    def _cells(self) -> dict[tuple[int, bool], Cells]:
        sizes = [(width, False) for width in CUBES] + [(width, True) for width in PILLARS]
        return {each: Cells.of(self.points, self.heights[:, 1] > RAISED, *each) for each in sizes}

    @cached_property
    def _tables(self) -> list[Table]:
        points, everyone = self.points, np.arange(len(self.points))
        voxels = Groups.in_cubes(points)
        shape = local_shape(points, voxels)
        heights = np.arcsinh(2 * self.heights) / 2
        own = np.hstack([heights, _form(shape.dimensions, shape.normals)[voxels.of], self.looks])
        tables = [Table(own, everyone)]
        for (width, tall), cells in self._cells.items():
            _, _, dimensions, normals = local_shape(points / width, cells.groups)
            of, filled = cells.groups.of, (cells.neighbours >= 0).sum(axis=0)
            away = points - cells.mean(points).values[of]
            places = [away[:, 2], np.einsum("ij,ij->i", away, normals[of])]
            tables += [
                cells.mean(own),
                Table(np.column_stack([_form(dimensions, normals), filled]), of),
                Table(np.arcsinh(2 * np.column_stack(places[: 2 - tall])), everyone),
            ]
            if tall:
                ends = _span(points[:, 2], cells.groups)[of] - points[:, 2:]
                tables.append(Table(np.arcsinh(2 * ends), everyone))
        appearance = voxels.mean(np.hstack([heights, self.looks / 4]))
        for cost in SEGMENTS:
            segments = Groups.by(superpoints(shape, appearance, cost)[voxels.of].astype(np.int64))
            tables.append(Table(np.column_stack([*self._of_segments(segments, own)]), segments.of))
        return tables

    def _of_segments(self, segments: Groups, own: np.ndarray) -> Iterator[np.ndarray]:
        variances = segments.mean((self.points - segments.mean(self.points)[segments.of]) ** 2)
        yield np.log(variances @ np.array([[1, 0], [1, 0], [0, 1]]) + 1e-3)
        yield np.log(segments.sizes)
        yield _form(*own_shape(self.points, segments))
        yield segments.mean(own)
        yield _span(own[:, 2], segments)


def _form(dimensions: np.ndarray, normals: np.ndarray) -> np.ndarray:  # (G, 4)
    return np.hstack([dimensions, normals[:, 2:]])


def _span(values: np.ndarray, groups: Groups) -> np.ndarray:  # (M,) -> (G, 2)
    low, high = (np.full(len(groups), end, values.dtype) for end in (np.inf, -np.inf))
    np.minimum.at(low, groups.of, values)
    np.maximum.at(high, groups.of, values)
    return np.column_stack([low, high])


@njit(nogil=True, cache=True)
def _around(means: np.ndarray, sizes: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    result = np.zeros_like(means)
    for i in range(len(means)):
        count = 0
        for j in neighbours[:, i]:
            if j >= 0:
                count += sizes[j]
                for k in range(means.shape[1]):
                    result[i, k] += np.float32(sizes[j]) * means[j, k]
        for k in range(means.shape[1]):
            result[i, k] /= count
    return result
