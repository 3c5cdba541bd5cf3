"""Pooling and spreading rows, with the same bits in every run.

Of torch's two ways to add into rows, one is deterministic on the CPU and the other on CUDA.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor


def mean_rows(values: Tensor, rows: Tensor, count: int) -> Tensor:  # (N, C), (N,) -> (count, C)
    """The mean of the values that go to each row, or zero where none does."""
    sums = values.new_zeros(count, values.shape[1])
    if values.is_cpu and values.dtype == torch.float32 and not values.requires_grad:
        _add_rows(sums.numpy(), rows.numpy(), values.numpy())  # five times as fast
    elif values.is_cpu:
        sums.index_add_(0, rows, values)
    else:
        sums.index_put_((rows,), values, accumulate=True)
    return sums / torch.bincount(rows, minlength=count).clamp(min=1)[:, None]


@njit(nogil=True, cache=True, boundscheck=True)
def _add_rows(sums: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for i, row in enumerate(rows):
        for column in range(values.shape[1]):
            sums[row, column] += values[i, column]


def joined(parts: list[Tensor]) -> Tensor:
    """torch.cat, which would copy even a single part."""
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """values[rows], whose gradient adds into rows."""
    return values.index_select(0, rows) if values.is_cpu else values[rows]
