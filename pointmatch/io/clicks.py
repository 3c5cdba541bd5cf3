"""Click files: one `name,x,y,z` line per click, as CloudCompare's picking list exports them."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NoReturn, Self

from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write
from pointmatch.io.formats.tables import COMMENT, SEPARATORS, find_axes, plain, split, split_titles

UNCHECKED = "?"  # starts the name of a guess that no person has confirmed
_NAME_TITLES = (
    "class",
    "classification",
    "label",
    "label name",
    "name",
    "code",
    "description",
)  # best first


@dataclass(frozen=True)
class Click:
    name: str  # of its class
    xyz: tuple[float, float, float]
    place: str = ""  # its file and line, for messages


def read_clicks(path: Path) -> list[Click]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    clicks: list[Click] = []
    header = None
    for number, line in enumerate(lines, start=1):
        place = f"{path}, line {number}"
        # The header comes again where files were joined.
        if (found := Header.of(line)) and (not clicks or found == header):
            header = found
        elif not _is_remark(line, above_clicks=not clicks):
            try:
                clicks.append(header.parse(line, place) if header else _parse(line, place))
            except InputError:
                is_title = not clicks and not header and _is_title(line, lines[number:])
                if not is_title and not COMMENT.match(line.lstrip()):
                    raise
    return clicks


def write_clicks(path: Path, clicks: Iterable[Click]) -> None:
    lines = (line_of([click.name, *map(str, click.xyz)]) + "\n" for click in clicks)
    with atomic_write(path) as stream:
        stream.write("".join(lines).encode())


def line_of(cells: Iterable[str], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="").writerow(cells)
    return text.getvalue()


def require_checked(clicks: Iterable[Click]) -> None:
    if guesses := [click for click in clicks if click.name.startswith(UNCHECKED)]:
        first, more = guesses[0], f", as are {len(guesses) - 1} more" if guesses[1:] else ""
        raise InputError(
            f"{first.place or first.xyz}: {first.name!r} is an unchecked guess{more}. Look at the"
            f" place, and give it its class without the {UNCHECKED}, or delete the line."
        )


def _is_remark(line: str, above_clicks: bool) -> bool:
    """An empty row; or, above the clicks, a title. What might be a broken click is none."""
    if not line.strip(SEPARATORS + '"'):
        return True
    numbers = [word for word in re.split(r"[\s;,\"]+", line) if _number(word) is not None]
    return above_clicks and len(numbers) < 2 and all(map(str.isdigit, numbers))


def _is_title(line: str, others: list[str]) -> bool:
    """Whether it is a sentence with numbers in it, while the clicks have cells."""
    has_cells = any(split(other, each)[3:] for other in others for each in SEPARATORS.strip(" "))
    cells = re.split(r"[;,\t]", line.strip(SEPARATORS))
    is_prose = len(cells) < 3 and all(re.search(r"[^\W\d]", cell) for cell in cells)
    return has_cells and is_prose and sum(_number(word) is not None for word in line.split()) < 3


class Header(NamedTuple):
    separator: str
    columns: list[int]  # of the name, x, y and z
    width: int

    @classmethod
    def of(cls, line: str) -> Self | None:
        """One as a scan may have it: with units, easting and northing, and any other columns."""
        for separator in SEPARATORS:
            titles = split_titles(line, separator)
            axes = find_axes(titles)
            others = [column for column in range(len(titles)) if column not in axes]
            usual = map(plain, ("class name", *_NAME_TITLES))
            names = [c for name in usual for c in others if plain(titles[c]) == name]
            if len(axes) == 3 and (names or len(others) == 1):
                return cls(separator, [(names or others)[0], *axes], len(titles))
        return None

    def parse(self, line: str, place: str) -> Click:
        cells = split(line, self.separator)
        if not max(self.columns) < len(cells) <= self.width:
            _refuse(line, place)
        name, *numbers = (cells[column] for column in self.columns)
        return _click(name, numbers, line, place) or _refuse(line, place)


def _parse(line: str, place: str) -> Click:
    for separator in SEPARATORS:
        cells = split(line, separator)
        # The name is first or last. It may hold the separator, as CloudCompare quotes nothing.
        for name, numbers in ((cells[:-3], cells[-3:]), (cells[3:], cells[:3])):
            if separator != " " and len(name) > 1 and any(_number(n) is not None for n in name):
                continue
            if click := _click(separator.join(name), numbers, line, place):
                return click
    _refuse(line, place)


def _click(name: str, numbers: list[str], line: str, place: str) -> Click | None:
    x, y, z, *_ = [*map(_number, numbers), None, None, None]
    if x is None or y is None or z is None:
        return None
    name = name.strip()
    if not name or _number(name) is not None or re.fullmatch(r"Point #\d+", name):
        raise InputError(
            f"{place}: the click has no class name: {line.strip()!r}. In CloudCompare,"
            " name each pick after its class, and export the list as 'label name,x,y,z'."
        )
    return Click(name, (x, y, z), place)


def _refuse(line: str, place: str) -> NoReturn:
    cause = f"expected a class name and x, y, z, but found {line.strip()[:80]!r}."
    if re.search(r"(?<![\d.])\d{1,3}([,'\s]\d{3}\.|[.'\s]\d{3},)\d", line):
        cause += " Thousands separators are not read."
    elif len(split(line, ",")) > 5 and "." not in line and ";" not in line:
        cause += " Commas cannot be decimal signs as well as separators."
    raise InputError(f"{place}: {cause}")


def _number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
