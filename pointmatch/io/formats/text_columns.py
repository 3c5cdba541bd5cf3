"""Which column of a text scan holds what: by its header, or else by its first rows."""

import re
from itertools import pairwise

import numpy as np

from pointmatch.io.formats.columns import guess_fields, is_codes, is_whole
from pointmatch.io.formats.tables import find_axes, plain
from pointmatch.io.formats.text_head import NUMBER, Head

_OTHER_NAMES = {
    "red": ("red", "r", "rf", "colorred"),
    "green": ("green", "g", "gf", "colorgreen"),
    "blue": ("blue", "b", "bf", "colorblue"),
    "intensity": ("intensity", "i"),
    "label": ("label", "class", "classcode"),
}
_ADD_HEADER = "Add a first line that names the columns, such as"
_UNCLEAR = f"it is unclear where x, y and z are. {_ADD_HEADER} 'name x y z'."


class TextColumns:
    def __init__(self, head: Head, pts: bool) -> None:
        self._head = head
        self.titles = head.header.titles if head.header else []
        self.width = len(self.titles) or head.width
        self.fields = {
            title or f"column_{column + 1}": column
            for column, title in reversed(list(enumerate(self.titles)))
            if column not in head.words
        }
        self.xyz, guessed = find_axes(self.titles), dict[str, int]()
        if head.header and len(self.xyz) == 2:
            head.header.line.refuse("the header names only two of the columns x, y and z.")
        if len(self.xyz) < 3:
            self.xyz, guessed = self._guess(pts)
        named = {t: c for t, c in reversed(self.fields.items()) if c not in self.xyz}
        for name, others in _OTHER_NAMES.items():
            found = [column for title, column in named.items() if plain(title) in others]
            if found and name not in map(str.lower, named):
                named[name] = found[0]
        self.fields = named | {name: c for name, c in guessed.items() if name not in named}

    @property
    def point(self) -> str:
        """The decimal sign."""
        if self._head.separator != ",":
            for columns in (self.xyz, self.fields.values()):
                cells = [cell for column in columns for cell in self._cells(column)]
                text = "".join(filter(NUMBER.fullmatch, cells))
                if "," in text or "." in text:
                    return max(".,", key=text.count)
        return "," if self._head.separator == ";" else "."

    def _cells(self, column: int) -> list[str]:
        return [cell for row in self._head.sample for cell in row[column : column + 1]]

    def _guess(self, pts: bool) -> tuple[list[int], dict[str, int]]:
        head = self._head
        columns = [c for c in range(head.width) if c not in head.words and any(self._cells(c))]
        if len(columns) < 3:
            head.first.refuse(_UNCLEAR)
        cells = [self._cells(column) for column in columns]
        values = np.array([[_value(cell) for cell in each] for each in cells])  # (columns, n)
        # A copy's confidence has nine decimals, and the class follows it.
        ours = [
            at
            for at in range(3, len(cells) - 1)
            if all(re.fullmatch(r"[01][.,]\d{9}", cell) for cell in cells[at])
            and all(map(str.isdigit, cells[at + 1]))
        ]
        own = np.nan_to_num(values[: min(ours, default=len(values))], posinf=0, neginf=0)
        if head.separator == "," and (cause := _split_numbers(cells, own)):
            head.first.refuse(
                f"the commas seem to be {cause} as well as separators. Save the"
                f" numbers plainly. If they are plain, add a header such as 'x,y,z,...'."
            )
        skip = int(self._leads(own, all(cell.lstrip("-").isdigit() for cell in cells[0])))
        guessed = guess_fields(values[skip:].T, [at - skip for at in ours], pts)
        fields = {n: columns[at + skip] for n, at in guessed.items() if not n.startswith("column_")}
        label = guessed.get("label")
        if skip and is_codes(own[0]) and not (label and is_codes(values[label + skip])):
            fields["label"] = columns[0]
        xyz = columns[skip : skip + 3]
        if head.separator != "\t" and xyz[2] - xyz[0] > 2:  # tabs are doubled to align columns
            head.first.refuse(_UNCLEAR)
        return xyz, fields | {f"column_{c + 1}": c for c in columns if c not in xyz}

    def _leads(self, values: np.ndarray, digits_only: bool) -> bool:
        """Whether the first column is an id or a class code, and x comes after it."""
        if len(values) < 4 or not is_whole(first := values[0]):
            return False
        measured, steps = [not is_whole(column) for column in values[1:4]], np.diff(first)
        on_map = all(measured[:2]) and abs(np.median(values[1:3], axis=1)).min() > 1e4
        counts = len(first) > 2 and np.mean(steps == 1) > 0.9
        jumps = is_codes(first) and (steps > 0).any() and (steps < 0).any()
        scattered = len(np.unique(values[1])) > len(first) / 2  # unlike the y of a grid
        if on_map or (all(measured) and digits_only and scattered and (counts or jumps)):
            return True
        might = all(measured) and (digits_only or (steps.any() and (counts or is_codes(first))))
        if might or (len(first) >= 10 and (counts or jumps) and not is_codes(values[3])):
            self._head.first.refuse(
                "the first column holds whole numbers, and could be x, a class code or a point's"
                f" id. {_ADD_HEADER} 'id x y z'."
            )
        return False


def _value(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else np.nan


def _split_numbers(cells: list[list[str]], values: np.ndarray) -> str | None:
    """What else the commas are, if they cut every row's numbers into equally many pieces."""
    padded = any(re.match(r"0\d", cell) for column in cells[1:6] for cell in column)
    for before, after in pairwise(cells[:3]):
        pairs = map(",".join, zip(before, after, strict=True))
        grouped = all(re.fullmatch(r"-?\d{1,3},\d{3}(\.\d+)?", pair) for pair in pairs)
        close = len(set(before)) < 3  # as the thousands of neighbours are
        if grouped and len(values) > 3 and (padded or (close and not is_whole(values[1:5]))):
            return "thousands separators"
    if len(values) > 5 and is_whole(values[:6]) and values[1:6:2].min() >= 0:
        x, y, z = abs(values[:3]).max(axis=1)
        if padded or 100 * max(y, values[3].max(), 1) < min(x, z):
            return "decimal signs"
    return None
