"""Finding scans and click files."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pointmatch.errors import InputError, message_of
from pointmatch.io.files import SOURCES, PathLike, open_source
from pointmatch.io.source import NoPointsError

_ANYTHING = (".txt", ".csv", ".npy")  # such a file in a folder need not be a scan
_NOTE = 50_000  # bytes of notes, clicks or control points


def find_scans(place: PathLike | Mapping[str, Path]) -> dict[str, Path]:
    """The scans at this file or folder, by name without the extension."""
    return dict(place) if isinstance(place, Mapping) else by_stem(list_scans([place])[0])


def list_scans(places: Iterable[PathLike]) -> tuple[list[Path], list[str]]:
    """The scans at these files and folders, and why other files beside them are none."""
    scans, others = list[Path](), list[str]()
    for place in (Path(each).expanduser() for each in places):
        paths = list_files(place, tuple(SOURCES))
        stems = Counter(loosely(path.stem) for path in paths)
        beside = {p: why for p in paths if (why := _why_no_scan(p, stems[loosely(p.stem)] > 1))}
        if len(beside) == len(paths):  # then reading them tells why
            beside.clear()
        scans += [path for path in paths if path not in beside]
        others += beside.values()
    return list(dict.fromkeys(scans)), others


def list_files(place: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """This file, or the visible ones with such a suffix in this folder."""
    if not place.exists():
        raise InputError(f"{place}: no such file or folder.")
    if not place.is_dir():
        return [place]
    visible = (path for path in sorted(place.iterdir()) if not path.name.startswith("."))
    paths = [path for path in visible if path.suffix.lower() in suffixes and not path.is_dir()]
    if not paths:
        raise InputError(f"{place} holds no {' or '.join(suffixes)} file.")
    return paths


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if found.setdefault(path.stem, path) != path:
            raise InputError(
                f"{found[path.stem]} and {path} have the same name, so their clicks and"
                " predictions could not be told apart. Rename or move one."
            )
    return found


def loosely(name: str) -> str:
    """As a Mac's disk tells names apart, and without the mark of COPC."""
    return unicodedata.normalize("NFC", name).casefold().removesuffix(".copc")


def _why_no_scan(path: Path, has_namesake: bool) -> str | None:
    """A large file that nothing explains counts as a scan, so that reading it fails aloud."""
    if path.suffix.lower() not in _ANYTHING or not path.is_file():
        return None
    small = path.stat().st_size < _NOTE
    try:
        has_words = getattr(open_source(path), "has_words", False)
    except (InputError, OSError) as error:
        other = isinstance(error, NoPointsError) or not path.stat().st_size
        return message_of(error) if other + small + has_namesake >= 2 else None
    return f"{path} is a list of named points." if has_words and (small or has_namesake) else None
