"""Cutting a scan into blocks of whole squares, which no superpoint crosses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

SQUARE = 256  # voxels across; the scan's middle is that of a square
_LONGEST = 2**16  # voxels across a block, which keys and float32 hold


class Block(NamedTuple):
    """The places with low <= (x, y) < high, in voxels."""

    low: np.ndarray  # (2,)
    high: np.ndarray

    def grown(self, margin: float) -> "Block":
        return Block(self.low - margin, self.high + margin)

    def moved(self, step: np.ndarray) -> "Block":
        return Block(self.low + step, self.high + step)

    def holds(self, points: np.ndarray) -> np.ndarray:  # (N, 3) -> (N,)
        (left, front), (right, back) = self.low.tolist(), self.high.tolist()
        x, y = points[:, 0], points[:, 1]
        return (x >= left) & (x < right) & (y >= front) & (y < back)


def squares_of(places: np.ndarray) -> np.ndarray:  # (N, 2) in voxels -> (N, 2)
    return (np.floor(places).astype(np.int64) + SQUARE // 2) // SQUARE


def blocks(
    corners: np.ndarray,  # (B, 2) of some boxes, in voxels
    width: int,  # of each, at most a square's
    weights: np.ndarray,  # (B,)
    budget: float,
) -> list[Block]:
    """Blocks that cover the boxes. Each weighs about the budget at most, or is one square."""
    ends = (-0.01, width + 0.01)
    touched = [corners + width / 2] + [corners + np.array([x, y]) for x in ends for y in ends]
    squares, of = np.unique(squares_of(np.vstack(touched)), axis=0, return_inverse=True)
    return list(_halves(squares, np.bincount(of[: len(weights)], weights, len(squares)), budget))


def _halves(squares: np.ndarray, weights: np.ndarray, budget: float) -> Iterator[Block]:
    low, high = squares.min(axis=0), squares.max(axis=0) + 1
    axis, pieces = (high - low).argmax(), np.ceil(weights.sum() / budget)
    if len(squares) == 1 or (pieces <= 1 and (high - low)[axis] * SQUARE <= _LONGEST):
        yield Block((low - 0.5) * SQUARE, (high - 0.5) * SQUARE)
        return
    lines, of = np.unique(squares[:, axis], return_inverse=True)
    if pieces > 1:
        shares = np.bincount(of, weights).cumsum()[:-1] / weights.sum()
        last = np.abs(shares - pieces // 2 / pieces).argmin()
    else:  # at the widest gap, or else in the middle
        middles = np.abs(lines[1:] - lines.mean())
        last = np.lexsort((middles, -np.diff(lines)))[0]
    for half in (of <= last, of > last):
        yield from _halves(squares[half], weights[half], budget)
