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
    def in_cubes(cls, points: np.ndarray, width: float = 1) -> Self:  # (N, 3) in voxels
        return cls.by(pack(0, *np.floor(points.T / width).astype(np.int64)))

    def __len__(self) -> int:
        return len(self.keys)

    def mean(self, values: np.ndarray) -> np.ndarray:  # (N, K) -> (G, K) float32
        return _mean(np.ascontiguousarray(values, np.float32), self.of, self.sizes)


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
