"""Taking the hills out of a scan, so that a slope looks like flat ground and not like a roof.

A smooth surface is fitted to the slopes between the lowest points of neighbouring cells, and not to
their heights. Walls are jumps, which count for little, so buildings keep standing, though a wide
pitched roof is flattened a little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from pointmatch.geometry.blocks import Block
from pointmatch.geometry.groups import Groups, square_keys, square_of

CELL, PATCH = 4, 16  # voxels across: of a cell, and between the nodes of the bilinear surface
JUMPS = (0.6, 0.3, 0.15, 0.1)  # in each round, the misfit in slope from which it counts as a jump
STIFFNESS, FLATNESS = 0.02, 1e-4  # the costs of bending, and of tilting where nothing else decides
OVERLAP = 48  # voxels by which the windows of a large scan reach into each other
_X, _Y = 1 << 32, 1  # the steps from a key to the next in x and in y
_CORNERS = np.array([0, _Y, _X, _X + _Y])
_RING = np.arange(-1, 3)
_SYMMETRIC = {"SymmetricMode": True}


class Hills(NamedTuple):
    """Those of one window."""

    nodes: np.ndarray  # (P,) sorted keys
    heights: np.ndarray  # (P,) up to a constant on each island
    islands: np.ndarray  # (P,) ids from 0
    weights: np.ndarray  # (P,) falling across the overlap


class Terrain(NamedTuple):
    nodes: np.ndarray  # (P,) sorted keys
    heights: np.ndarray  # (P,)

    @classmethod
    def joining(cls, windows: Sequence[Hills]) -> "Terrain":
        """Each island is lifted to agree with those it overlaps, and then they are blended."""
        firsts = np.cumsum([0, *(each.islands.max() + 1 for each in windows)])
        places, heights, islands, weights = map(np.concatenate, zip(*windows, strict=True))
        islands = islands + firsts[:-1].repeat([len(each.nodes) for each in windows])
        nodes, of = np.unique(places, return_inverse=True)
        totals = np.bincount(of, weights)
        shared = sparse.csr_array((weights, (islands, of)))
        system = sparse.diags_array(shared.sum(axis=1) + 1e-6) - (shared / totals) @ shared.T
        misfits = (np.bincount(of, weights * heights) / totals)[of] - heights
        lifts = _solve(system, np.bincount(islands, weights * misfits))
        return cls(nodes, np.bincount(of, weights * (heights + lifts[islands])) / totals)

    def at(self, points: np.ndarray) -> np.ndarray:  # (N, 3) in voxels -> (N,)
        patches = Groups.of_few(_squares(points, PATCH))
        corners = np.searchsorted(self.nodes, patches.keys[:, None] + _CORNERS)
        return _interpolated(points, patches.of, self.heights[corners])


def lowest_points(points: np.ndarray) -> np.ndarray:  # (N, 3) in voxels -> (cells, 3), sorted
    cells = Groups.of_few(_squares(points, CELL))
    return points[_lowest(points, cells.of, len(cells))]


def fit_hills(lowest: np.ndarray, window: Block) -> Hills:
    cells = _squares(lowest, CELL)
    patches = _squares(lowest, PATCH)
    # A ring of further nodes joins parts with a shadow between them.
    nodes = np.unique(np.unique(patches)[:, None] + np.add.outer(_X * _RING, _Y * _RING).ravel())
    corners = np.searchsorted(nodes, patches[:, None] + _CORNERS)

    a, b = np.hstack([_chains(cells, step, 2) for step in (_X, _Y, 2 * _X, 2 * _Y)])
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
        system = weighted @ to_slopes + smoothness
        heights = _solve(system, weighted @ slopes)
    places, (low, high) = np.column_stack(square_of(nodes)) * float(PATCH), window.grown(OVERLAP)
    weights = (np.minimum(places - low, high - places) / (2 * OVERLAP)).clip(1e-3, 1).prod(axis=1)
    return Hills(nodes, heights, connected_components(system)[1], weights)


def _solve(system: sparse.sparray, right: np.ndarray) -> np.ndarray:
    """It is symmetric, so it needs no pivots."""
    return splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options=_SYMMETRIC).solve(right)


def _squares(points: np.ndarray, side: int) -> np.ndarray:  # (N, 3) -> (N,) keys
    return square_keys(points, np.zeros(2), float(side))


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
