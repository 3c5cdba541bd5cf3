"""Taking the hills out of a scan, so that a slope looks like flat ground and not like a roof.

A smooth surface is fitted to the slopes between the lowest points of neighbouring cells, and not to
their heights. Walls are jumps, which count for little, so buildings keep standing, though a wide
pitched roof is flattened a little.
"""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.linalg import splu

from backbones import keys
from pointmatch.geometry.groups import Groups

CELL, PATCH = 4, 16  # voxels across: of a cell, and between the nodes of the bilinear surface
JUMPS = (0.6, 0.3, 0.15, 0.1)  # in each round, the misfit in slope from which it counts as a jump
STIFFNESS, FLATNESS = 0.02, 1e-4  # the costs of bending, and of tilting where nothing else decides
_X, _Y = 1 << 2 * keys.BITS, 1 << keys.BITS  # the steps from a key to the next in x and in y
_CORNERS = np.array([0, _Y, _X, _X + _Y])
_RING = np.arange(-1, 3)
_SYMMETRIC = {"SymmetricMode": True}


def terrain(points: np.ndarray) -> np.ndarray:  # (N, 3) in voxels -> (N,)
    """The height of the hills at each point, up to a constant."""
    cells = Groups.by(_squares(points, CELL))
    lowest = points[_lowest(points, cells.of, len(cells))]
    patches = _squares(lowest, PATCH)
    # A ring of further nodes joins parts with a shadow between them.
    nodes = np.unique(np.unique(patches)[:, None] + np.add.outer(_X * _RING, _Y * _RING).ravel())
    corners = np.searchsorted(nodes, patches[:, None] + _CORNERS)

    a, b = np.hstack([_chains(cells.keys, step, 2) for step in (_X, _Y, 2 * _X, 2 * _Y)])
    u, v = (lowest[:, :2] / PATCH % 1).T
    shares = np.column_stack([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v])
    at_cells = _matrix(corners, shares, len(nodes))
    run = np.linalg.norm(lowest[b, :2] - lowest[a, :2], axis=1).clip(1)
    slopes = (lowest[b, 2] - lowest[a, 2]) / run
    to_slopes = sparse.diags_array(1 / run) @ (at_cells[b] - at_cells[a])

    heights, smoothness = np.zeros(len(nodes)), _smoothness(nodes)
    for jump in JUMPS:
        trust = (1 + ((slopes - to_slopes @ heights) / jump) ** 2) ** -2
        weighted = to_slopes.T @ sparse.diags_array(trust)
        system = (weighted @ to_slopes + smoothness).tocsc()  # symmetric, so it needs no pivots
        heights = splu(system, "MMD_AT_PLUS_A", 0, options=_SYMMETRIC).solve(weighted @ slopes)
    return _interpolated(points, cells.of, heights[corners])


def _squares(points: np.ndarray, side: int) -> np.ndarray:  # (N, 3) -> (N,) keys
    x, y = (np.floor(points[:, axis] / side).astype(np.int64) for axis in (0, 1))
    return keys.pack(0, x, y, np.zeros(1, np.int64))


def _smoothness(nodes: np.ndarray) -> sparse.sparray:
    def squares(chains: np.ndarray, *factors: float) -> sparse.sparray:
        differences = _matrix(chains.T, np.broadcast_to(factors, chains.T.shape), len(nodes))
        return differences.T @ differences

    total = 1e-9 * sparse.eye_array(len(nodes))  # decides the constant
    for step in (_X, _Y):
        total += STIFFNESS * squares(_chains(nodes, step, 3), 1, -2, 1)
        total += FLATNESS * squares(_chains(nodes, step, 2), 1, -1)
    return total + 2 * STIFFNESS * squares(_patterns(nodes, _CORNERS), 1, -1, -1, 1)


def _chains(places: np.ndarray, step: int, length: int) -> np.ndarray:
    return _patterns(places, step * np.arange(length))


def _patterns(places: np.ndarray, offsets: np.ndarray) -> np.ndarray:  # (P,) sorted, (K,) -> (K, n)
    """The rows at these offsets from a place, wherever all of them exist."""
    wanted = places + offsets[:, None]
    rows = np.searchsorted(places, wanted)
    return rows[:, (places.take(rows, mode="clip") == wanted).all(axis=0)]


def _matrix(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:  # (n, K) each
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width), float)


@njit(nogil=True, cache=True)
def _lowest(points: np.ndarray, cell_of: np.ndarray, count: int) -> np.ndarray:
    rows = np.full(count, -1)
    for i, cell in enumerate(cell_of):
        own, best = points[i], points[rows[cell]]
        # Ties go by place, so that the order of the points does not matter.
        if rows[cell] < 0 or (own[2], own[0], own[1]) < (best[2], best[0], best[1]):
            rows[cell] = i
    return rows


@njit(nogil=True, cache=True)
def _interpolated(points: np.ndarray, cell_of: np.ndarray, corners: np.ndarray) -> np.ndarray:
    result = np.empty(len(points))
    for i, cell in enumerate(cell_of):
        u, v, h = points[i, 0] / PATCH % 1, points[i, 1] / PATCH % 1, corners[cell]
        result[i] = (1 - u) * ((1 - v) * h[0] + v * h[1]) + u * ((1 - v) * h[2] + v * h[3])
    return result
