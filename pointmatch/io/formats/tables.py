"""The cells and the column titles of a line of text, as people type and save them."""

import csv
import re
from collections.abc import Sequence

SEPARATORS = ";\t, "  # in the order tried: a comma may also be a decimal sign
COMMENT = re.compile(r"//|#(?!N/A|[A-Z/0]+[!?])")  # but no spreadsheet's error, such as #REF!
MISSING = re.compile(r"|#?n/?a|null|none", re.IGNORECASE)
# A number, perhaps with thousands separators.
GROUPED = re.compile(r"[-+\u2212]?\d+([,.'\u2019\s]\d{3})*([.,]\d+)?")
DEGREES = ("lon|long|lng|longitude", "lat|latitude")
# For x, y and z, from the surest name to the least sure.
_AXES = (
    ("x", "easting|east|e", DEGREES[0]),
    ("y", "northing|north|n", DEGREES[1]),
    ("z", "elevation|elev|altitude|alt", "height|h"),
)
_FOOT = 0.3048
METRES = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), _FOOT),
    **dict.fromkeys(("usft", "ftus", "sft", "ussurveyfoot", "ussurveyfeet"), 1200 / 3937),
    **dict.fromkeys(("in", "inch", "inches"), _FOOT / 12),
    **dict.fromkeys(("mm", "millimeters", "millimetres"), 0.001),
    **dict.fromkeys(("cm", "centimeters", "centimetres"), 0.01),
    "km": 1000.0,
}
ANGLES = ("deg", "degree", "degrees", "°")
_UNIT = re.compile(rf"(.+?)(?:[(\[](.*)[)\]]|[_ /]({'|'.join([*METRES, *ANGLES])}))", re.IGNORECASE)


def split(line: str, separator: str) -> list[str]:
    """The cells, up to the last one that holds something."""
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def split_titles(line: str, separator: str) -> list[str]:
    line = line.lstrip(" #/")
    if separator == " ":
        line = re.sub(r"^[\w ]+:\s", "", line)  # as in "# columns: x y z"
        line = re.sub(r"\s+(?=[(\[])", "", line).replace("\t", " ")
    return [cell.strip() for cell in split(line, separator)]


def plain(title: str) -> str:
    """Without its unit, capitals, punctuation and CloudCompare's prefix."""
    name = found[1] if (found := _UNIT.fullmatch(title.strip())) else title
    return re.sub(r"[\W_]", "", name.lower().removeprefix("scalar_"))


def unit_of(title: str) -> str:
    found = _UNIT.fullmatch(title.strip())
    return re.sub(r"[\s_.-]", "", (found[2] or found[3] or "").lower()) if found else ""


def find_axes(titles: Sequence[str]) -> list[int]:
    """The columns of those among x, y and z that have a title."""
    names = [re.sub(r"^(point|position|pos|coord)|coord(inate)?$", "", plain(t)) for t in titles]
    found = (
        [column for each in axis for column, name in enumerate(names) if re.fullmatch(each, name)]
        for axis in _AXES
    )
    return [columns[0] for columns in found if columns]
