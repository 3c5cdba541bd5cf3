"""The loops over the bytes of text rows. An unsigned index spares the test for a negative one."""

import numpy as np
from numba import njit

_SPACE, _TAB, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _E, _NEWLINE = b' \t"+-09e\n'
_POWERS = np.array([float(10**n) for n in range(23)])  # all that float64 holds exactly


@njit(cache=True, nogil=True)
def find_cells(
    text: np.ndarray,  # uint8
    rows: np.ndarray,  # (n, 2) start and stop
    separator: int,  # a space stands for any run of spaces and tabs
) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) start and stop of each cell, without spaces around; (n + 1,) each row's first cell."""
    cells = np.empty((len(text) + len(rows), 2), np.int32)
    firsts = np.zeros(len(rows) + 1, np.int64)
    space = _SPACE if separator == _TAB else _TAB
    other = _TAB if separator == _SPACE else separator
    found = 0
    for row in range(len(rows)):
        at, end = rows[row, 0], rows[row, 1]
        while at <= end:
            while at < end and (text[at] == _SPACE or text[at] == space):
                at += 1
            if at == end and separator == _SPACE:
                break
            start = at
            while at < end and text[at] == _QUOTE:  # again after a doubled quote
                close = at + 1
                while close < end and text[close] != _QUOTE:
                    close += 1
                at = close + 1 if close < end else at + 1
            while at < end and text[np.uint64(at)] not in (separator, other):
                at += 1
            stop = at
            while stop > start and (text[stop - 1] == _SPACE or text[stop - 1] == space):
                stop -= 1
            cells[found, 0], cells[found, 1] = start, stop
            found, at = found + 1, at + 1
        firsts[row + 1] = found
    return cells[:found].copy(), firsts


@njit(cache=True, nogil=True)
def parse_cells(
    text: np.ndarray, cells: np.ndarray, firsts: np.ndarray, columns: np.ndarray, point: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (n, c) numbers in these columns; and the flat places and the lines of text of those
    that are left to `float`, as they are no plain decimals."""
    values = np.empty((len(firsts) - 1, len(columns)))
    places, rest = np.empty(values.size, np.int64), np.empty(len(text) + values.size, np.uint8)
    left = size = 0
    for row in range(len(values)):
        for column in range(len(columns)):
            cell = firsts[row] + columns[column]
            start, stop = cells[cell, 0], cells[cell, 1]
            if stop - start > 1 and text[start] == _QUOTE and text[stop - 1] == _QUOTE:
                start, stop = start + 1, stop - 1
            value = _decimal(text, start, stop, point) if start < stop else np.nan
            values[row, column] = value
            if value != value and start < stop:
                for at in range(start, stop):
                    rest[size + at - start] = text[at]
                rest[size + stop - start], places[left] = _NEWLINE, row * len(columns) + column
                left, size = left + 1, size + stop - start + 1
    return values, places[:left], rest[:size]


@njit(cache=True, nogil=True, inline="always")
def _decimal(text: np.ndarray, at: int, stop: int, point: int) -> float:
    """Correctly rounded, or NaN."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS
    whole, first, mark = np.uint64(0), at, -1
    while at < stop:
        digit = np.uint64(text[np.uint64(at)] - _ZERO)
        if digit <= np.uint64(9) and whole < np.uint64(10**18):
            whole = whole * np.uint64(10) + digit
        elif text[at] == point and mark < 0:
            mark = at
        else:
            break
        at += 1
    digits, power = (at - first, 0) if mark < 0 else (at - first - 1, mark + 1 - at)
    if stop - at == 4 and text[at] | 32 == _E and text[at + 1] in (_PLUS, _MINUS):
        tens, ones = text[at + 2] - _ZERO, text[at + 3] - _ZERO
        if 0 <= tens <= 9 and 0 <= ones <= 9:
            power += (10 * tens + ones) * (1 if text[at + 1] == _PLUS else -1)
            at = stop
    if at < stop or not digits or abs(power) >= len(_POWERS):
        return np.nan
    if whole > np.uint64(2**53):
        return sign * _long_quotient(whole, _POWERS[-power]) if power < 0 else np.nan
    # One operation on two exact numbers rounds only once (Clinger, 1990).
    exact = np.float64(np.int64(whole))
    return sign * (exact / _POWERS[-power] if power < 0 else exact * _POWERS[power])


@njit(cache=True, nogil=True)
def _long_quotient(whole: np.uint64, divisor: float) -> float:
    """For the 17 to 19 digits that NumPy and pandas write. NaN if it is too near a tie to tell."""
    low = whole & np.uint64(2047)
    high = np.float64(whole - low)  # exact, with 53 bits at most
    quotient = high / divisor
    product = quotient * divisor
    (a, b), (c, d) = _halves(quotient), _halves(divisor)
    error = a * c - product + a * d + b * c + b * d  # of the product, exactly (Dekker, 1971)
    rest = (high - product - error + np.float64(low)) / divisor
    below, above = quotient + rest * (1 - 1e-12), quotient + rest * (1 + 1e-12)
    return below if below == above else np.nan


@njit(cache=True, nogil=True)
def _halves(value: float) -> tuple[float, float]:
    scaled = value * (2**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
