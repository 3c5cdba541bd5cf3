"""Grouping rows by a key, and means over the groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numba import njit

from backbones.keys import pack


@dataclass(frozen=True)
class Groups:
    """Rows grouped by a key."""

    keys: np.ndarray  # (G,) sorted
    of: np.ndarray  # (N,) the group of each row
    sizes: np.ndarray  # (G,)

    @classmethod
    def by(cls, row_keys: np.ndarray) -> Self:
        ordered, order = (each.numpy() for each in torch.from_numpy(row_keys).sort())
        return cls(*_runs(ordered, order))

    @classmethod
    def of_sorted(cls, row_keys: np.ndarray) -> Self:
        return cls(*_runs(row_keys, np.arange(len(row_keys))))

    @classmethod
    def of_few(cls, row_keys: np.ndarray) -> Self:
        """As `by`, and several times as fast where the groups are large."""
        found, of = _hashed(row_keys)
        few = cls.by(found)
        of = few.of[of]
        return cls(few.keys, of, np.bincount(of).astype(np.int32))

    @classmethod
    def in_cubes(cls, points: np.ndarray, width: float = 1) -> Self:  # (N, 3) in voxels
        return cls.by(pack(0, *np.floor(points.T / width).astype(np.int64)))

    def __len__(self) -> int:
        return len(self.keys)

    def mean(self, values: np.ndarray) -> np.ndarray:  # (N, K) -> (G, K) float32
        return _mean(np.ascontiguousarray(values, np.float32), self.of, self.sizes)

    def order(self) -> np.ndarray:  # (N,)
        """The rows, group after group."""
        return _order(self.of, self.sizes.cumsum() - self.sizes)


@njit(nogil=True, cache=True)
def square_keys(points: np.ndarray, origin: np.ndarray, side: float) -> np.ndarray:  # (N,)
    """x * 2**32 + y of each point's square, which sorts by x and then y."""
    result = np.empty(len(points), np.int64)
    for i in range(len(points)):
        x, y = (points[i, 0] - origin[0]) / side, (points[i, 1] - origin[1]) / side
        result[i] = (int(np.floor(x)) << 32) + int(np.floor(y))
    return result


def square_of(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:  # x and y, int32
    y = keys.astype(np.int32)
    return ((keys - y) >> 32).astype(np.int32), y


@njit(nogil=True, cache=True)
def _hashed(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in any order, and each row's among them."""
    of, bits = np.empty(len(keys), np.int32), 16
    while True:
        table, found, count = np.full(1 << bits, -1, np.int32), np.empty(1 << bits - 1, np.int64), 0
        for i, key in enumerate(keys):
            slot = (key * -0x61C8864680B583EB >> 64 - bits) & len(table) - 1
            while table[slot] >= 0 and found[table[slot]] != key:
                slot = (slot + 1) & len(table) - 1
            if table[slot] < 0:
                if count == len(found):
                    break
                table[slot], found[count] = count, key
                count += 1
            of[i] = table[slot]
        else:
            return found[:count], of
        bits += 3


@njit(nogil=True, cache=True)
def _order(of: np.ndarray, starts: np.ndarray) -> np.ndarray:
    order = np.empty(len(of), np.int64)
    for i, group in enumerate(of):
        order[starts[group]] = i
        starts[group] += 1
    return order


@njit(nogil=True, cache=True)
def _runs(ordered: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    of, sizes = np.empty(len(order), np.int32), np.zeros(len(order), np.int32)
    distinct, group = np.empty_like(ordered), -1
    for i in range(len(order)):
        group += i == 0 or ordered[i] != ordered[i - 1]
        distinct[group], of[order[i]] = ordered[i], group
        sizes[group] += 1
    return distinct[: group + 1].copy(), of, sizes[: group + 1].copy()


@njit(nogil=True, cache=True)
def _mean(values: np.ndarray, of: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(sizes), values.shape[1]))
    for i in range(len(values)):
        for column in range(values.shape[1]):
            sums[of[i], column] += values[i, column]
    means = np.empty(sums.shape, np.float32)
    for group in range(len(sizes)):
        for column in range(values.shape[1]):
            means[group, column] = sums[group, column] / sizes[group]
    return means
