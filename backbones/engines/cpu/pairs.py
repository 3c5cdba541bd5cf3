"""Kernel maps for the CPU: pairs of input and output rows, grouped for the cache."""

from typing import NamedTuple

import numpy as np
from numba import njit

from backbones.keys import BITS

TILE = 512  # output rows that stay in cache while every offset adds to them
_NOWHERE = 27  # a row beyond the offsets


class Pairs(NamedTuple):
    """Tile t of the output rows meets offset k in the run starts[t, k] : starts[t, k + 1]."""

    src: np.ndarray  # (P,) int32 input rows
    dst: np.ndarray  # (P,) int32 output rows
    starts: np.ndarray  # (tiles, K + 1)
    tile: int
    outputs: int

    @property
    def offsets(self) -> int:
        return self.starts.shape[1] - 1


def group_pairs(table: np.ndarray, threads: int) -> Pairs:
    """The pairs of a (K, outputs) table of input rows, in which -1 is no row."""
    outputs = table.shape[1]
    tiles = threads * max(1, -(-outputs // (threads * TILE)))  # as many for each thread
    tile = -(-outputs // tiles)
    src, dst = np.empty((2, np.count_nonzero(table >= 0) + 1), np.int32)  # NumPy's has huge pages
    starts = _group(table, tiles, tile, src, dst)
    return Pairs(src[: starts[-1, -1]], dst[: starts[-1, -1]], starts, tile, outputs)


@njit(nogil=True, cache=True)
def _group(
    table: np.ndarray, tiles: int, tile: int, src: np.ndarray, dst: np.ndarray
) -> np.ndarray:
    offsets = len(table)
    starts = np.empty((tiles, offsets + 1), np.int64)
    p = np.uint64(0)
    for t in range(tiles):
        for k in range(offsets):
            starts[t, k] = p
            for i, row in enumerate(table[k, t * tile : (t + 1) * tile]):
                src[p], dst[p] = row, t * tile + i  # written always and kept if real: no branch
                p += np.uint64(row >= 0)
        starts[t, offsets] = p
    return starts


def neighbour_table(keys: np.ndarray) -> np.ndarray:  # (V,) sorted -> (27, V) int32
    """The row of each voxel's neighbour at each offset, or -1."""
    table = np.full((_NOWHERE + 1, len(keys)), -1, np.int32)
    _enter_neighbours(keys, table)
    return table[:_NOWHERE]


@njit(nogil=True, cache=True)
def _enter_neighbours(keys: np.ndarray, table: np.ndarray) -> None:
    """Keys are sorted, so the three neighbours in one vertical line are found by a merge.

    Each pair is found once, from its later voxel. Branches would be mispredicted, so what is no
    neighbour is written too, and unsigned rows spare the test for negative ones.
    """
    count, one = np.uint64(len(keys)), np.uint64(1)
    for i in range(len(keys)):
        table[13, i] = i
        if i and keys[i] - keys[i - 1] == 1:
            table[4, i], table[22, i - 1] = i - 1, i
    for dx, dy in ((-1, -1), (-1, 0), (-1, 1), (0, -1)):
        below, line, j = (dx << 2 * BITS) + (dy << BITS) - 1, dx + 1 + 3 * (dy + 1), np.uint64(0)
        for i in range(count):
            lowest = keys[i] + below
            j += np.uint64(keys[j] < lowest)
            j += np.uint64(keys[j] < lowest)
            while keys[j] < lowest:
                j += one
            for step in range(3):
                m = min(j + np.uint64(step), count - one)
                rise = keys[m] - lowest
                k = line + 9 * rise
                table[np.uint64(k if rise < 3 else _NOWHERE), i] = m
                table[np.uint64(26 - k if rise < 3 else _NOWHERE), m] = i
