"""The shape of the surface around each voxel: its principal components."""

from typing import NamedTuple

import numpy as np
from numba import njit

from backbones.engines.cpu.pairs import neighbour_table
from pointmatch.geometry.groups import Groups


class Shape(NamedTuple):
    """With deviations s1 >= s2 >= s3 along the principal axes, as in Demantke et al. (2011)."""

    neighbours: np.ndarray  # (27, V) the rows of the voxels around each, or -1
    centres: np.ndarray  # (V, 3)
    dimensions: np.ndarray  # (V, 3) linear (s1 - s2) / s1, planar (s2 - s3) / s1, scattered s3 / s1
    normals: np.ndarray  # (V, 3) the axis of s3, pointing up


def local_shape(points: np.ndarray, voxels: Groups) -> Shape:
    """Fit the points of each voxel and of the 26 around it."""
    neighbours = neighbour_table(voxels.keys)
    moments = _moments(points, voxels.of, np.zeros((len(voxels), 10)))  # with huge pages
    centres = (moments[:, 1:4] / moments[:, :1]).astype(np.float32)
    return Shape(neighbours, centres, *_components(moments, neighbours))


def own_shape(points: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """The dimensions and the normal of each group's own points."""
    alone = np.arange(len(groups), dtype=np.int32)[None]
    return _components(_moments(points, groups.of, np.zeros((len(groups), 10))), alone)


@njit(nogil=True, cache=True)
def _moments(points: np.ndarray, voxel_of: np.ndarray, moments: np.ndarray) -> np.ndarray:
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        for k, term in enumerate((1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)):
            moments[voxel_of[i], k] += term
    return moments


@njit(nogil=True, cache=True)
def _components(moments: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dimensions = np.empty((len(moments), 3), np.float32)
    normals, sums = np.empty_like(dimensions), np.empty(10)
    found = np.empty(len(neighbours), np.uint32)
    for i in range(len(moments)):
        sums[:], count = 0, 0
        for k in range(len(neighbours)):  # without a branch, which would be mispredicted
            found[count] = neighbours[k, i]
            count += neighbours[k, i] >= 0
        for j in found[:count]:
            for m in range(10):
                sums[m] += moments[j, m]
        n = sums[0]
        x, y, z = sums[1] / n, sums[2] / n, sums[3] / n
        blur = 1e-3  # makes a lone point a ball, and every covariance positive definite
        xx, yy, zz = (
            sums[4] / n - x * x + blur,
            sums[5] / n - y * y + blur,
            sums[6] / n - z * z + blur,
        )
        xy, xz, yz = sums[7] / n - x * y, sums[8] / n - x * z, sums[9] / n - y * z
        high, middle, low = _eigenvalues(xx, yy, zz, xy, xz, yz)
        s1, s2, s3 = np.sqrt(high), np.sqrt(max(middle, 0)), np.sqrt(max(low, 0))
        dimensions[i] = (s1 - s2) / s1, (s2 - s3) / s1, s3 / s1
        normals[i] = _null_vector(xx - low, yy - low, zz - low, xy, xz, yz)
    return dimensions, normals


@njit(nogil=True, cache=True)
def _eigenvalues(
    xx: float, yy: float, zz: float, xy: float, xz: float, yz: float
) -> tuple[float, float, float]:
    """Of a symmetric matrix, falling. The closed form is many times as fast as LAPACK."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    p = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-12
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(min(1.0, max(-1.0, determinant / (2 * p * p * p)))) / 3
    high, low = mean + 2 * p * np.cos(angle), mean + 2 * p * np.cos(angle + 2 * np.pi / 3)
    return high, 3 * mean - high - low, low


@njit(nogil=True, cache=True)
def _null_vector(
    xx: float, yy: float, zz: float, xy: float, xz: float, yz: float
) -> tuple[float, float, float]:
    """Of a singular symmetric matrix: the longest cross product of two rows, pointing up."""
    best, longest = (0.0, 0.0, 1.0), 1e-9
    for x, y, z in (
        (xy * yz - xz * yy, xz * xy - xx * yz, xx * yy - xy * xy),
        (xy * zz - xz * yz, xz * xz - xx * zz, xx * yz - xy * xz),
        (yy * zz - yz * yz, yz * xz - xy * zz, xy * yz - yy * xz),
    ):
        length = np.sqrt(x * x + y * y + z * z)
        if length > longest:
            scale = (1 if z >= 0 else -1) / length
            best, longest = (x * scale, y * scale, z * scale), length
    return best
