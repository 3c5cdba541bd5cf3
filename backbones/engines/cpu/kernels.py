"""The threaded loops around the register blocks.

Whatever is written has one owner, so there are no atomics and every run gives the same bits.
"""

import numpy as np
from numba import njit, prange

from backbones.engines.cpu.blocks import LANES, forward_run, gradient_run, interleave_run
from backbones.engines.cpu.bridge import store, threaded

_CHUNK = 64  # interleaved rows, which stay in the first cache


@threaded
def cut_into_panels(
    kernel: np.ndarray,  # (K, C_in, C_out), or (K, C_out, C_in) if transposed
    panels: np.ndarray,  # (K, blocks, C_in, width), overwritten; both channel counts are padded
    transposed: bool,
    mirrored: bool,
) -> None:
    """Blocks of columns, each in one piece. In bfloat16, each two rows are interleaved."""
    offsets, blocks, _, width = panels.shape
    per_word = 4 // panels.itemsize
    for k in prange(offsets):
        matrix = kernel[offsets - 1 - np.int64(k) if mirrored else np.int64(k)]
        rows, columns = matrix.shape[::-1] if transposed else matrix.shape
        for j in range(blocks):
            panel = panels[k, j].reshape(-1)
            panel[:] = 0
            for i in range(rows):
                first = (i - i % per_word) * width + i % per_word
                for c in range(min(width, columns - j * width)):
                    column = np.uint64(j * width + c)
                    value = matrix[column, i] if transposed else matrix[i, column]
                    store(panel, first + c * per_word, value)


@threaded
def forward(
    x: np.ndarray,  # (N_in, words)
    panels: np.ndarray,  # (K, blocks, words * width)
    scratch: np.ndarray,  # (threads, tile, blocks * width) float32
    out: np.ndarray,  # (N_out, C_out), overwritten
    src: np.ndarray,
    dst: np.ndarray,
    starts: np.ndarray,
    width: int,
) -> None:
    """A thread owns some tiles of output rows, and sums each in its scratch."""
    threads, tile, padded = scratch.shape
    c_in, c_out = x.shape[1], out.shape[1]
    for thread in prange(threads):
        sums = scratch[thread].reshape(-1)
        for t in _tiles_of(starts, np.int64(thread), threads):
            sums[:] = 0
            for k in range(len(panels)):
                start, stop = starts[t, k], starts[t, k + 1]
                for j in range(panels.shape[1]):
                    shift = j * width - t * tile * padded
                    arguments = x, panels[k, j], sums, src, dst, start, stop, c_in, padded, shift
                    forward_run(width // LANES, arguments)
            target = out[t * tile : (t + 1) * tile].reshape(-1)
            length = (
                c_out if c_out < padded else max(len(target), 1)
            )  # without padding, all at once
            for row in range(len(target) // length):
                values = sums[row * padded :]
                for i in range(length):
                    store(target, row * length + i, values[i])


@threaded
def kernel_gradient(
    x: np.ndarray,  # (N_in, C_in), in bfloat16 padded to whole vectors
    dy: np.ndarray,  # (N_out, C_out)
    partials: np.ndarray,  # (parts, K, C_in, C_out), overwritten; their sum is the gradient
    src: np.ndarray,
    dst: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,  # (K,) the group, from 0, that computes each offset
    groups: int,
    width: int,
) -> None:
    """A thread owns one group of offsets over one part of the tiles."""
    parts, offsets = partials.shape[:2]
    for thread in prange(parts * groups):
        part, group = np.int64(thread) // groups, np.int64(thread) % groups
        for k in range(offsets):
            if owners[k] == group:
                partials[part, k] = 0
        xs, dys, rows = _scratch(x.shape[1]), _scratch(dy.shape[1]), _first_rows()
        for t in _tiles_of(starts, part, parts):
            for k in range(offsets):
                start, stop, total = starts[t, k], starts[t, k + 1], partials[part, k]
                if owners[k] != group or start == stop:
                    continue
                if x.itemsize == 4:
                    _add_products(x, dy, total, src, dst, start, stop, width)
                    continue
                # The sum runs over pairs, so two of them must share each word.
                for first in range(start, stop, 2 * _CHUNK):
                    last = min(first + 2 * _CHUNK, stop)
                    interleave_run(1, (x, xs, src, first, last, x.shape[1]))
                    interleave_run(1, (dy, dys, dst, first, last, dy.shape[1]))
                    _add_products(xs, dys, total, rows, rows, 0, (last - first + 1) // 2, width)


@njit(inline="always")
def _add_products(
    x: np.ndarray,
    dy: np.ndarray,
    total: np.ndarray,
    src: np.ndarray,
    dst: np.ndarray,
    start: int,
    stop: int,
    width: int,
) -> None:
    c_in, c_out = total.shape
    for column in range(0, c_out, width):
        arguments = x, dy, total, src, dst, start, stop, x.shape[1], c_in, c_out, column
        gradient_run(width // LANES, arguments)


@njit(nogil=True, cache=True)
def _scratch(channels: int) -> np.ndarray:
    memory = np.empty(_CHUNK * channels + 16, np.int32)
    start = (64 - np.int64(memory.ctypes.data) % 64) // 4  # on a cache line
    return memory[start : start + _CHUNK * channels].reshape(_CHUNK, channels)


@njit(nogil=True, cache=True)
def _first_rows() -> np.ndarray:
    return np.arange(_CHUNK, dtype=np.int32)


@njit(nogil=True, cache=True)
def _tiles_of(starts: np.ndarray, part: int, parts: int) -> range:
    """Consecutive tiles, so that each part has about equally many pairs."""
    first = last = 0
    for t in range(len(starts)):
        middle = (starts[t, 0] + starts[t, -1]) // 2
        owner = middle * parts // (starts[-1, -1] + 1)
        first += owner < part
        last += owner <= part
    return range(first, last)


@njit(nogil=True, cache=True)
def share_offsets(starts: np.ndarray, groups: int) -> np.ndarray:
    """Deal the offsets to groups of about equally many pairs, largest first."""
    sizes = np.zeros(starts.shape[1] - 1, np.int64)
    for t in range(len(starts)):
        for k in range(len(sizes)):
            sizes[k] += starts[t, k + 1] - starts[t, k]
    owners, loads = np.empty_like(sizes), np.zeros(groups, np.int64)
    for _ in range(len(sizes)):
        largest = sizes.argmax()
        owners[largest] = loads.argmin()
        loads[owners[largest]] += sizes[largest]
        sizes[largest] = -1
    return owners
