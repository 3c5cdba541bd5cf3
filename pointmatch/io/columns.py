"""What the columns of a table without a header hold, as far as their values tell."""

import numpy as np

SAMPLE = 1000  # rows to guess from
_COLOUR, _NORMAL = ["red", "green", "blue"], ["nx", "ny", "nz"]


def guess_fields(sample: np.ndarray) -> dict[str, int]:
    """The column of each field: by the guessed names, and all as `column_N`, counted from 1."""
    named = {name: column for column, name in enumerate(guess_names(sample)) if column > 2}
    return named | {f"column_{column + 1}": column for column in range(3, sample.shape[1])}


def guess_names(sample: np.ndarray) -> list[str]:
    """A name for each column of the (n, columns) first rows, which start with x, y and z."""
    names = ["x", "y", "z", *_guess(np.asarray(sample[:SAMPLE, 3:], np.float64))]
    return [name or f"column_{column}" for column, name in enumerate(names, start=1)]


def _guess(values: np.ndarray) -> list[str]:
    return [""] * values.shape[1]
