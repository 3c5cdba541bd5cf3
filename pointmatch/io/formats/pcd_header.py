"""The header of a PCD file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.head import ending, head_lines, words_of
from pointmatch.io.formats.records import MAX_COLUMNS

PADDING = "_ "  # and a number: no field of a file has a space in its name
_KINDS = ("ascii", "binary", "binary_compressed")
_KEYS = "VERSION FIELDS SIZE TYPE COUNT WIDTH HEIGHT VIEWPOINT POINTS DATA"
_TYPES = {"F4", "F8", *(kind + size for kind in "IU" for size in "1248")}
_DEFAULTS = {"SIZE": "4", "TYPE": "F", "COUNT": "1"}  # old headers leave these out


class Header:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[bytes] = []
        self._places: dict[str, int] = {}  # the line of each key
        for line in head_lines(path):
            self.lines.append(line)
            key = next(iter(words_of(line)), "#").upper().replace("COLUMNS", "FIELDS")
            if key.startswith("#"):
                continue
            if key not in _KEYS.split() or key in self._places:
                raise InputError(
                    f"{path}, line {len(self.lines)}: {key[:30]!r} does not belong here."
                    f" A PCD header has one line each of {_KEYS}."
                )
            self._places[key] = len(self.lines) - 1
            if key == "DATA":
                break
        if not {"FIELDS", "DATA"} <= set(self._places):
            raise InputError(f"{path} is truncated or no PCD file: it lacks FIELDS or DATA.")
        self.size = sum(map(len, self.lines))
        self.kind = " ".join(self._values("DATA")).lower()
        if self.kind not in _KINDS:
            raise self._error("DATA", f"must be one of {', '.join(_KINDS)}")
        self.dtype, self.count = self._dtype(), self._count()

    def with_fields(self, types: Mapping[str, np.dtype]) -> bytes:
        """The header, with each field in the place of its namesake, or else as the last."""
        names = self._values("FIELDS")
        table = {"FIELDS": names} | {key: self._per_field(key) for key in _DEFAULTS}
        for name, dtype in types.items():
            at = names.index(name) if name in names else len(names)
            described = (name, str(dtype.itemsize), dtype.kind.upper(), "1")
            for values, value in zip(table.values(), described, strict=True):
                values[at : at + 1] = [value]
        lines, first = self.lines.copy(), self._places["FIELDS"]
        for key in table.keys() & self._places:
            lines[self._places[key]] = b""
        end = ending(self.lines[first])
        lines[first] = b"".join(" ".join([k, *v]).encode() + end for k, v in table.items())
        return b"".join(lines)

    def _dtype(self) -> np.dtype:
        names = self._values("FIELDS")
        names = [f"{PADDING}{at}" if name == "_" else name for at, name in enumerate(names)]
        if len(set(names)) < len(names):
            raise self._error("FIELDS", "names a field twice")
        sizes, kinds, counts = map(self._per_field, _DEFAULTS)
        types = [kind.upper() + size for kind, size in zip(kinds, sizes, strict=True)]
        if not set(types) <= _TYPES:
            key = "TYPE" if "TYPE" in self._places else "SIZE"
            raise self._error(key, "must be F with SIZE 4 or 8, or I or U with 1, 2, 4 or 8")
        lengths = [int(count) if count.isdecimal() else 0 for count in counts]
        if not all(lengths) or sum(lengths) > MAX_COLUMNS:
            key = "COUNT" if "COUNT" in self._places else "FIELDS"
            raise self._error(key, f"must give each field values, up to {MAX_COLUMNS:,} in all")
        shapes = [(length,) if length > 1 else () for length in lengths]
        return np.dtype(list(zip(names, [f"<{t.lower()}" for t in types], shapes, strict=True)))

    def _count(self) -> int:
        stated = {}
        for key in self._places.keys() & {"WIDTH", "HEIGHT", "POINTS"}:
            if not (value := " ".join(self._values(key))).isdecimal():
                raise self._error(key, "must be a whole number")
            stated[key] = int(value)
        grid = stated.get("WIDTH", 0) * (stated.get("HEIGHT") or 1)
        if grid and stated.get("POINTS", grid) != grid:
            raise self._error("POINTS", f"must be WIDTH times HEIGHT, which is {grid:,}")
        return stated.get("POINTS", grid)

    def _values(self, key: str) -> list[str]:
        return words_of(self.lines[self._places[key]])[1:]

    def _per_field(self, key: str) -> list[str]:
        count = len(self._values("FIELDS"))
        values = self._values(key) if key in self._places else [_DEFAULTS[key]] * count
        if len(values) != count:
            raise self._error(key, f"has {len(values)} values for {count} fields")
        return values

    def _error(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self._places[key] + 1}: {key} {cause}.")
