"""The header of a PLY file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.head import ending, head_lines, words_of
from pointmatch.io.formats.records import require_size

TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"},
    **{"int": "i4", "uint": "u4", "float": "f4", "double": "f8"},
}
_SPELLINGS = TYPES | {
    spelling: code
    for code in (*TYPES.values(), "i8", "u8", "f2")  # the last three as trimesh writes them
    for spelling in (code, np.dtype(code).name)
}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


def type_name(dtype: np.dtype) -> str:
    """The first of PLY's types that holds this one, or else its widest."""
    return next((name for name, own in TYPES.items() if np.can_cast(dtype, own)), "double")


def length_of(name: str) -> str:
    """The cell that holds the length of that list. No property has a space in its name."""
    return f"{name} length"


@dataclass
class Element:
    name: str
    count: int
    cells: dict[str, np.dtype] = field(default_factory=dict)  # a list is a length, then its items
    lists: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)  # the header's line of each property

    @property
    def dtype(self) -> np.dtype:
        """Of the properties that are no lists."""
        return np.dtype([(name, self.cells[name]) for name in self.lines if name not in self.lists])

    def fixed_columns(self) -> dict[str, int]:
        """Of the cells before all lists; and, counted from the end, of those after them."""
        names = list(self.cells)
        lists = [names.index(name) for name in self.lists]
        before = range(min(lists, default=len(names)))
        after = range(max(lists, default=len(names)) + 1 - len(names), 0)
        return {names[column]: column for column in (*before, *after)}


class Header:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[bytes] = []
        self.elements: list[Element] = []
        self.order = ""
        for line in head_lines(path):
            words = words_of(line)
            if not self.lines and words != ["ply"]:
                raise InputError(f"{path} is no PLY file: it does not begin with the line 'ply'.")
            self.lines.append(line)
            if words == ["end_header"]:
                break
            self._take(words)
        else:
            raise InputError(f"{path} is truncated or damaged: it has no line 'end_header'.")
        if self.lines[0].endswith(b"\r"):  # so a line feed is the first byte of the data
            self.lines[-1] = self.lines[-1].removesuffix(b"\n")
        self.text = self.order == "="
        self.size = sum(map(len, self.lines))
        least = self.size - self.text  # the last row needs no ending
        for each in self.elements:
            sizes = [dtype.itemsize for name, dtype in each.cells.items() if name not in each.lists]
            least += each.count * (2 * len(sizes) if self.text else sum(sizes))
            require_size(path, least, f"{each.count:,} rows of '{each.name}'")

    def element(self, name: str) -> Element | None:
        return next((each for each in self.elements if each.name == name), None)

    def with_properties(self, element: Element, types: Mapping[str, np.dtype]) -> bytes:
        """The header, with each property in the place of its namesake, or else as the last."""
        lines, last = self.lines.copy(), max(element.lines.values())
        added = []
        for name, dtype in types.items():
            line = f"property {type_name(dtype)} {name}".encode() + ending(lines[last])
            if name in element.lines:
                lines[element.lines[name]] = line
            else:
                added.append(line)
        return b"".join([*lines[: last + 1], *added, *lines[last + 1 :]])

    def _take(self, words: list[str]) -> None:
        match words:
            case [] | ["ply"] | ["comment" | "obj_info", *_]:
                pass
            case ["format", form, _] if form in _ORDERS and not self.order:
                self.order = _ORDERS[form]
            case ["element", name, count] if self.order and count.removeprefix("+").isdecimal():
                self.elements.append(Element(name, int(count)))
            case ["property", kind, name] if self.elements:
                self._add(name, {name: kind})
            case ["property", "list", length, kind, name] if self.elements:
                self._add(name, {length_of(name): length, name: kind})
                self.elements[-1].lists.append(name)
            case _:
                raise self._error(f"{' '.join(words)[:60]!r} does not belong here in a PLY header")

    def _add(self, name: str, cells: dict[str, str]) -> None:
        element = self.elements[-1]
        if name in element.lines:
            raise self._error(f"'{element.name}' has two properties {name!r}")
        element.lines[name] = len(self.lines) - 1
        for cell, kind in cells.items():
            if kind not in _SPELLINGS:
                raise self._error(f"{kind!r} is none of PLY's types: {', '.join(TYPES)}")
            element.cells[cell] = np.dtype(self.order + _SPELLINGS[kind])

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {len(self.lines)}: {cause}.")
