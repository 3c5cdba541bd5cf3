"""Writing a click as the other lines of its file are written."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from pointmatch.io.clicks import Click, Header, line_of
from pointmatch.io.formats.tables import SEPARATORS, split

_NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]+([eE][-+]?\d+)?\s*")


class Form(NamedTuple):
    separator: str = ","
    columns: Sequence[int] = (0, 1, 2, 3)  # of the name, x, y and z
    titled: bool = False
    decimal: str = "."

    @classmethod
    def of(cls, above: Sequence[str], example: str | None) -> Self:
        """From the lines above a file's clicks, and one of these."""
        form = cls()
        if headers := [header for line in above if (header := Header.of(line))]:
            form = cls(headers[-1].separator, headers[-1].columns, True)
        elif example:
            form = next(cls._fitting(example), form)
        if example and form.separator != "," and re.search(r"\d,\d", example):
            return form._replace(decimal=",")
        return form

    @classmethod
    def _fitting(cls, line: str) -> "filter[Self]":
        def fits(form: Self) -> bool:
            cells = split(line, form.separator)
            numbers = cells[:3] if form.columns[0] else cells[-3:]
            return len(cells) > 3 and all(map(_NUMBER.fullmatch, numbers))

        orders = (0, 1, 2, 3), (3, 0, 1, 2)
        return filter(fits, (cls(each, order) for each in SEPARATORS for order in orders))

    def line(self, click: Click) -> str:
        cells = ["-" if self.separator == " " else ""] * (max(self.columns) + 1)
        numbers = (repr(each).replace(".", self.decimal) for each in click.xyz)
        for column, cell in zip(self.columns, [click.name, *numbers], strict=True):
            cells[column] = cell
        return line_of(cells, self.separator)

    def renamed(self, line: str, name: str) -> str:
        """Its numbers and other cells keep their text."""
        cells = split(line, self.separator)
        if not self.titled:  # the old name may fill several cells
            cells = [*cells[:3], ""] if self.columns[0] else ["", *cells[-3:]]
        cells[self.columns[0]] = name
        return line_of(cells, self.separator)
