"""Batch norm and ReLU for the CPU, each pass over memory doing as much as it can.

Matrices are walked flat, in spans of several rows, so that the inner loops vectorise for any
channel count. Per-channel values are repeated to the length of a span.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from backbones.engines.cpu.bridge import arrays, load, store, thread_count, threaded
from backbones.engines.cpu.memory import copied, empty
from backbones.engines.norm import FusedNorm

_ROWS = 16  # in a span


class CpuNorm(FusedNorm):
    def own(self, x: Tensor, copy: bool = False) -> Tensor:
        return copied(x) if copy or not x.is_contiguous() else x

    def moments(self, x: Tensor) -> Tensor:
        return _sums(_moments, x)

    def settle(self, sums: Tensor | None, bn: Any, momentum: float) -> Tensor:
        mean, variance = bn.running_mean, bn.running_var
        if sums is not None:
            count, total, squares = sums[0]
            count = max(int(count[0]), 1)
            mean = (total / count).float()
            variance = ((squares - total * total / count) / count).clamp_(min=0).float()
            bn.running_mean.lerp_(mean, momentum)
            bn.running_var.lerp_(variance * (count / max(count - 1, 1)), momentum)
            bn.num_batches_tracked.add_(1)
        precision = (variance + bn.eps).rsqrt_()
        scale = bn.weight * precision
        return torch.stack([scale, bn.bias - mean * scale, mean, precision])

    def activate(self, x: Tensor, terms: Tensor) -> Tensor:
        out = empty(*x.shape, dtype=x.dtype)
        _activate(*arrays(x.view(-1), out.view(-1)), _spanned(terms[:2]))
        return out

    def gradient_sums(self, x: Tensor, dy: Tensor, terms: Tensor) -> Tensor:
        return _sums(_gradient_sums, x, dy, torch.from_numpy(_spanned(terms[:2])))

    def settle_gradient(self, sums: Tensor, terms: Tensor, measured: bool) -> Tensor:
        (count, d_bias, products), (scale, _, mean, precision) = sums[0], terms
        d_weight = (products - mean * d_bias) * precision
        share = scale * (-measured / max(int(count[0]), 1))
        slope = share * d_weight * precision
        return torch.stack([d_weight, d_bias, slope, share * d_bias - slope * mean]).float()

    def to_input_gradient(self, x: Tensor, dy: Tensor, terms: Tensor, settled: Tensor) -> None:
        factors = _spanned(torch.cat([terms[:2], settled[2:]]))
        _input_gradient(*arrays(x.view(-1), dy.view(-1)), factors)


def _sums(kernel: Callable[..., None], x: Tensor, *others: Tensor) -> Tensor:  # (1, 3, C)
    count, channels = x.shape
    parts = np.zeros((thread_count(), 2, _ROWS * channels))
    kernel(*arrays(*(tensor.view(-1) for tensor in (x, *others))), parts)
    sums = np.full((1, 3, channels), float(count))
    sums[0, 1:] = parts.reshape(len(parts), 2, _ROWS, channels).sum((0, 2))
    return torch.from_numpy(sums)


def _spanned(per_channel: Tensor) -> np.ndarray:  # (K, C) -> (K, a span)
    return per_channel.numpy().repeat(_ROWS, axis=0).reshape(len(per_channel), -1)


@njit(inline="always")
def _share(size: int, span: int, part: int, parts: int) -> range:
    """Where the spans of one thread's part start."""
    spans = -(-size // span)
    return range(
        np.int64(part) * spans // parts * span, np.int64(part + 1) * spans // parts * span, span
    )


@threaded
def _moments(x: np.ndarray, sums: np.ndarray) -> None:
    parts, _, span = sums.shape
    for part in prange(parts):
        total, squares = sums[part, 0], sums[part, 1]
        for start in _share(len(x), span, part, parts):
            values = x[start : start + span]
            for i in range(len(values)):
                value = np.float64(load(values, i))
                total[i] += value
                squares[i] += value * value


@threaded
def _activate(x: np.ndarray, out: np.ndarray, affine: np.ndarray) -> None:
    scale, shift, span = affine[0], affine[1], affine.shape[1]
    for number in prange(-(-len(x) // span)):
        start = np.int64(number) * span
        values, results = x[start : start + span], out[start : start + span]
        for i in range(len(values)):
            result = load(values, i) * scale[i] + shift[i]
            store(results, i, np.float32(0) if result <= 0 else result)  # keeps NaN, as torch does


@threaded
def _gradient_sums(x: np.ndarray, dy: np.ndarray, affine: np.ndarray, sums: np.ndarray) -> None:
    parts, _, span = sums.shape
    scale, shift = affine[:span], affine[span:]
    for part in prange(parts):
        total, weighted = sums[part, 0], sums[part, 1]
        for start in _share(len(x), span, part, parts):
            values, slopes = x[start : start + span], dy[start : start + span]
            for i in range(len(values)):
                value, slope = load(values, i), load(slopes, i)
                passed = np.float64(slope if value * scale[i] + shift[i] > 0 else np.float32(0))
                total[i] += passed
                weighted[i] += passed * value


@threaded
def _input_gradient(x: np.ndarray, dy: np.ndarray, terms: np.ndarray) -> None:
    scale, shift, per_x, constant, span = terms[0], terms[1], terms[2], terms[3], terms.shape[1]
    for number in prange(-(-len(x) // span)):
        start = np.int64(number) * span
        values, slopes = x[start : start + span], dy[start : start + span]
        for i in range(len(values)):
            value, slope = load(values, i), load(slopes, i)
            passed = slope if value * scale[i] + shift[i] > 0 else np.float32(0)
            store(slopes, i, passed * scale[i] + value * per_x[i] + constant[i])
