"""Voxel coordinates packed into one int64 each, which sorts by batch item, then x, y and z."""

import numpy as np
import torch
from torch import Tensor

BITS = 18  # for each axis; the batch item has the other 9
MAX_COORDINATE = 130_000  # short of 2**17, so that no neighbour's key carries into the next axis
MAX_ITEMS = 512
_BIAS = 1 << BITS - 1
_MASK = (1 << BITS) - 1
_AXES = 1 << 2 * BITS | 1 << BITS | 1  # times a number, it puts that number in each axis


def pack[Ints: (Tensor, np.ndarray)](item: Ints | int, x: Ints, y: Ints, z: Ints) -> Ints:
    """Keys of int64 coordinates that are known to be in range."""
    return (item << 3 * BITS) | (x + _BIAS) << 2 * BITS | (y + _BIAS) << BITS | (z + _BIAS)


def unpack[Ints: (Tensor, np.ndarray)](keys: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The batch item, x, y and z of each key."""
    x, y, z = ((keys >> shift & _MASK) - _BIAS for shift in (2 * BITS, BITS, 0))
    return keys >> 3 * BITS, x, y, z


def parents[Ints: (Tensor, np.ndarray)](keys: Ints) -> Ints:
    """The key of the voxel that holds each of these, on a grid half as fine."""
    halved = keys >> 1 & _AXES * (_MASK >> 1)
    return (keys & -1 << 3 * BITS) | halved + _AXES * (_BIAS >> 1)


def octants[Ints: (Tensor, np.ndarray)](keys: Ints) -> Ints:
    """Where each voxel lies in the one twice as large: x % 2 + 2 (y % 2) + 4 (z % 2)."""
    return (keys >> 2 * BITS & 1) | (keys >> BITS - 1 & 2) | (keys & 1) << 2


def unique(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted distinct keys, and each key's row among them. Twice as fast as torch.unique."""
    if keys.is_cpu and (keys[1:] >= keys[:-1]).all():
        return keys.unique_consecutive(return_inverse=True)
    keys, order = keys.sort()
    keys, ranks = keys.unique_consecutive(return_inverse=True)
    return keys, torch.empty_like(ranks).scatter_(0, order, ranks)


def to_keys(coords: Tensor) -> Tensor:  # (N, 4) [batch, x, y, z] -> (N,)
    """Pack coordinates, refusing those that a key cannot hold."""
    if coords.ndim != 2 or coords.shape[1] != 4 or coords.is_floating_point():
        raise ValueError(
            "coords must be (N, 4) integers [batch, x, y, z],"
            f" not {tuple(coords.shape)} {coords.dtype}."
        )
    columns = coords.T.contiguous().long()
    if len(coords):
        low, high = torch.stack([columns.amin(1), columns.amax(1)]).tolist()
        if low[0] < 0 or high[0] >= MAX_ITEMS:
            raise ValueError(
                f"Batch indices must lie from 0 to {MAX_ITEMS - 1};"
                f" these span {low[0]} to {high[0]}."
            )
        if min(low[1:]) < -MAX_COORDINATE or max(high[1:]) > MAX_COORDINATE:
            raise ValueError(
                f"Voxel coordinates must lie from {-MAX_COORDINATE} to {MAX_COORDINATE}; these span"
                f" {min(low[1:])} to {max(high[1:])}. Subtract an origin, or use larger voxels."
            )
    return pack(*columns)


def to_coords(keys: Tensor) -> Tensor:  # (N,) -> (N, 4) int32
    return torch.stack(unpack(keys), dim=1).int()
