"""One grid per scan, which voxels, thinning, tiles and superpoints share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from backbones import keys
from pointmatch.errors import InputError
from pointmatch.geometry.groups import Groups
from pointmatch.geometry.terrain import terrain
from pointmatch.io.scan import Scan

MAX_REACH = 100_000  # voxels from the middle of a scan; leaves room in a key for a view's offset
# Files round their coordinates. With this shift none lies on a cell's face, where the last bit
# of a float would decide which cell it is in.
_SHIFT = 0.2371530979


@dataclass(frozen=True)
class Grid:
    """A scan thinned to one point in each cell, which is an eighth of a voxel."""

    origin: np.ndarray  # (3,) float64, in the file's coordinates
    cells: Groups  # of the scan's points
    points: np.ndarray  # (M, 3) float32: the mean of each cell, in voxels from the origin
    voxels: Groups  # of the cells; both are sorted by voxel, and so by x first

    @classmethod
    def of(
        cls, scan: Scan, voxel_size: float, parts: np.ndarray | None = None, level: bool = False
    ) -> Self:
        """Points of different `parts`, which are (N,) ids from 0, never share a cell.

        With `level`, z counts from the hills, and no longer leads back to the file's.
        """
        middle = np.median(scan.xyz[:: len(scan) // 100_000 + 1], axis=0)
        origin = middle - _SHIFT * voxel_size
        places = scan.xyz - origin
        places /= voxel_size
        _require_reach(scan, places, voxel_size)
        if level:
            places[:, 2] -= terrain(places)
            _require_reach(scan, places, voxel_size)
        voxel, octant, inside = _locate(places)
        del places
        cells = Groups.by(keys.pack(0, *voxel) << 3 | octant)
        if parts is not None:
            split = Groups.by(cells.of.astype(np.int64) << 32 | parts)
            cells = Groups(cells.keys[split.keys >> 32], split.of, split.sizes)
        corners = np.column_stack(keys.unpack(cells.keys >> 3)[1:])
        # The margin keeps a point in its voxel through float32's rounding.
        points = (corners + cells.mean(inside).clip(1 / 64, 63 / 64)).astype(np.float32)
        return cls(origin, cells, points, Groups.by(cells.keys >> 3))


def _require_reach(scan: Scan, places: np.ndarray, voxel_size: float) -> None:
    if (reach := max(places.max(), -places.min())) > MAX_REACH:
        raise InputError(
            f"{scan.path} has a point {reach * voxel_size:,.0f} from its middle, but voxels of"
            f" {voxel_size:g} reach {MAX_REACH * voxel_size:,.0f}. Remove stray points, or cut it"
            " into tiles."
        )


@njit(nogil=True, cache=True)
def _locate(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's voxel (3, N), its cell in that voxel (N,), and its place in it (N, 3)."""
    voxel = np.empty((3, len(xyz)), np.int64)
    octant, inside = np.zeros(len(xyz), np.uint8), np.empty(xyz.shape, np.float32)
    for i in range(len(xyz)):
        for axis in range(3):
            place = xyz[i, axis]
            voxel[axis, i] = np.floor(place)
            inside[i, axis] = place - voxel[axis, i]
            octant[i] |= (inside[i, axis] >= 0.5) << axis
    return voxel, octant, inside
