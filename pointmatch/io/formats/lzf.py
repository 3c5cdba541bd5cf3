"""LZF, the compression of PCD. Pieces that are compressed apart may be joined.

A control byte below 32 announces that many literal bytes, and one more. Any other is a copy of
earlier output: 3 bits of length (7: add the next byte), and 13 bits of distance.
"""

import numpy as np
from numba import njit, uintp

_LITERALS, _LONGEST, _FARTHEST = 32, 264, 8192


@njit(nogil=True, cache=True)
def decompress(data: np.ndarray, out: np.ndarray) -> bool:
    """Whether `data` is sound, and fills `out` exactly. Both are (n,) uint8."""
    read = written = 0
    while read < len(data):
        control = int(data[uintp(read)])
        read += 1
        if control < _LITERALS:
            length = control + 1
            if read + length > len(data) or written + length > len(out):
                return False
            _copy(data, read, out, written, length)
            read += length
        else:
            length = (control >> 5) + 2
            if length == 9 and read < len(data):
                length += data[uintp(read)]
                read += 1
            if read == len(data):
                return False
            start = written - ((control & 31) << 8) - data[uintp(read)] - 1
            read += 1
            if start < 0 or written + length > len(out):
                return False
            _copy(out, start, out, written, 3)  # most copies are this short, and need no loop
            _copy(out, start + 3, out, written + 3, length - 3)
        written += length
    return written == len(out)


@njit(nogil=True, cache=True)
def compress(data: np.ndarray) -> np.ndarray:  # (n,) uint8 to (m,) uint8
    out = np.empty(len(data) + len(data) // _LITERALS + 2, np.uint8)
    seen = np.full(1 << 14, -_FARTHEST - 1)  # where each hash of three bytes last was
    done = at = written = 0
    while at < len(data) - 2:
        three = _three(data, at)
        key = uintp((three * 2654435761 >> 18) & (len(seen) - 1))
        start, seen[key] = seen[key], at
        if at - start > _FARTHEST or _three(data, start) != three:
            at += 1
            continue
        length, most = 3, min(_LONGEST, len(data) - at)
        while length < most and data[uintp(start + length)] == data[uintp(at + length)]:
            length += 1
        written = _literals(data, done, at, out, written)
        distance = at - start - 1
        out[written] = min(length - 2, 7) << 5 | distance >> 8
        if length >= 9:
            written += 1
            out[written] = length - 9
        out[written + 1] = distance & 255
        written += 2
        done = at = at + length
    return out[: _literals(data, done, len(data), out, written)].copy()


@njit
def _three(data: np.ndarray, at: int) -> np.int64:
    return np.int64(data[uintp(at)] | data[uintp(at + 1)] << 8 | data[uintp(at + 2)] << 16)


@njit
def _literals(data: np.ndarray, start: int, end: int, out: np.ndarray, written: int) -> int:
    while start < end:
        length = min(end - start, _LITERALS)
        out[written] = length - 1
        _copy(data, start, out, written + 1, length)
        start, written = start + length, written + length + 1
    return written


@njit
def _copy(data: np.ndarray, start: int, out: np.ndarray, to: int, length: int) -> None:
    """Byte by byte, as a copy may overlap itself. Unsigned indices spare a test each."""
    for step in range(length):
        out[uintp(to + step)] = data[uintp(start + step)]
