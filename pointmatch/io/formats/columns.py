"""What the columns of a table without a header hold, as far as their values tell.

Columns are judged from the left, so that those which a copy appends change no guess.
"""

from collections.abc import Container

import numpy as np

SAMPLE = 1000  # rows to guess from
COLOUR = ("red", "green", "blue")


def guess_fields(
    sample: np.ndarray,  # (n, columns) the first rows, which start with x, y and z
    confidences: Container[int] | None = None,  # the columns that a copy got as such, if known
    pts: bool = False,  # whose intensity comes before the colour
) -> dict[str, int]:
    """The column of each field: by guessed names, and all as `column_N`, counted from 1."""
    values = np.nan_to_num(np.asarray(sample[:SAMPLE], np.float64), posinf=0, neginf=0).T
    last, fields = len(values) - 1, dict[str, int]()
    if confidences is None:
        confidences = [c for c in range(3, last) if _is_confidence(values[c], values[c + 1])]
    places = [c for c in range(3, last - 1) if c not in confidences and c + 1 not in confidences]
    if first := next((c for c in places if _is_normal(values[c : c + 3])), None):
        fields |= {"nx": first, "ny": first + 1, "nz": first + 2}
    rest = [column for column in range(3, last + 1) if column not in fields.values()]
    starts = [start for start in (0, 1) if _is_colour(values[rest[start : start + 3]])]
    if len(starts) == 2:
        starts = _likelier(values[rest[:4]], rest[3] in confidences, pts)
    if len(starts) == 1:
        fields |= dict(zip(COLOUR, rest[starts[0] :], strict=False))
    taken = set(fields.values())
    alone = rest and not starts and rest[0] not in confidences and _is_intensity(values[rest[0]])
    if starts == [1] or alone:
        fields["intensity"] = rest[0]
    is_free = last in rest and last not in taken and np.isfinite(sample[:SAMPLE, last]).any()
    if is_free and is_whole(values[last]) and (values[last].min() >= 0 or is_codes(values[last])):
        fields["label"] = last
        if last - 1 in rest and last - 1 not in taken and _is_share(values[last - 1]):
            fields["class_confidence"] = last - 1
    return fields | {f"column_{column + 1}": column for column in range(3, last + 1)}


def is_whole(values: np.ndarray) -> bool:
    return not (values % 1).any()


def is_codes(column: np.ndarray) -> bool:
    """Whether it holds a few whole numbers, which are small or come again and again."""
    kinds = len(np.unique(column))
    few = kinds <= 32 and (np.abs(column).max() < 64 or 4 * kinds <= len(column))
    return bool(few and is_whole(column))


def _is_share(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _is_confidence(column: np.ndarray, following: np.ndarray) -> bool:
    """The likeliest class is never very unlikely, while some surface is nearly always dark."""
    high = column.min() > 0.1 and np.median(column) > 0.5
    return bool(high and _is_share(column) and is_whole(following))


def _is_intensity(column: np.ndarray) -> bool:
    return not is_codes(column) and np.abs(column).max() < 2**16


def _is_normal(triple: np.ndarray) -> bool:
    lengths = np.linalg.norm(triple.clip(-2, 2), axis=0)
    has_direction = not is_whole(triple) or triple.min() < 0
    return bool(has_direction and ((abs(lengths - 1) < 0.02) | (lengths == 0)).all())


def _is_colour(triple: np.ndarray) -> bool:
    """Whether three columns have a colour's range, and are about as varied as each other."""
    if len(triple) < 3 or triple.min() < 0:
        return False
    if not is_whole(triple):
        return _is_share(triple) and not any(map(is_whole, triple))
    kinds, tops = [len(np.unique(column)) for column in triple], triple.max(axis=1)
    one_depth = tops.max() < 256 or ((tops == 0) | ((tops >= 256) & (tops < 2**16))).all()
    return bool(one_depth and not 0 < tops.max() < 20 and max(kinds) <= 4 * min(kinds) + 8)


def _likelier(four: np.ndarray, ends_in_confidence: bool, pts: bool) -> list[int]:
    """Where the colour starts in four columns; both places, if nothing tells."""
    if len(four.T) >= 20 and four.std(axis=1).all():
        # The channels of real colours rise and fall together.
        first, last = np.corrcoef(four)[[0, 3], 1:3].mean(axis=1)
        if max(first, last) > 0.6 and abs(first - last) > 0.3:
            return [int(last > first)]
    if ends_in_confidence or (is_codes(four[3]) and (four[3].max() < 64 or not is_codes(four[2]))):
        return [0]
    return [1] if pts else [0, 1]
