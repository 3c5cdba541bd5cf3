"""Putting numbers into text, for all rows at once."""

from collections.abc import Sequence

import numpy as np

_DECIMALS = 9  # enough to give back any float32 from 1/64 to 1


def as_text(values: np.ndarray, prefix: str, point: str) -> np.ndarray:
    """(n, length) uint8, padded with zeros, of (n,) whole numbers from 0, or floats from 0 to 1."""
    is_float = values.dtype.kind == "f"
    whole = np.rint(values.astype(np.float64) * 10**_DECIMALS) if is_float else values
    whole = whole.astype(np.uint32 if is_float else np.uint64)
    length = _DECIMALS + 1 if is_float else len(str(whole.max(initial=0)))
    text = np.zeros((len(prefix) + length + is_float, len(values)), np.uint8)
    for place in range(length):
        rest = whole // 10
        shown = True if is_float or not place else whole > 0
        text[-1 - place], whole = (whole - rest * 10 + ord("0")) * shown, rest
    if is_float:
        text[len(prefix)], text[len(prefix) + 1] = text[len(prefix) + 1], ord(point)
    if prefix:
        text[0] = ord(prefix)
    return text.T


def splice(text: np.ndarray, edits: Sequence[tuple[np.ndarray, np.ndarray]]) -> bytes:
    """Replace each edit's (n, 2) spans, one to a row, by its lines from `as_text`."""
    edits = sorted(edits, key=lambda edit: edit[0][0, 0])
    spans = np.stack([spans for spans, _ in edits], axis=1).reshape(-1, 2)
    sizes = np.stack([np.count_nonzero(new, axis=1) for _, new in edits], axis=1).ravel()
    new = np.hstack([new for _, new in edits]).ravel()
    runs = np.diff(spans.ravel(), prepend=0, append=len(text))  # kept, replaced, ..., kept
    is_kept = np.arange(len(runs)) % 2 == 0
    kept = text[is_kept.repeat(runs)] if runs[1::2].any() else text
    runs[1::2] = sizes
    is_old = is_kept.repeat(runs)
    result = np.empty(len(is_old), np.uint8)
    result[is_old], result[~is_old] = kept, new[new > 0]
    return result.tobytes()
