"""Finding scans and click files."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pointmatch.errors import InputError
from pointmatch.io.files import SOURCES, PathLike, open_source
from pointmatch.io.source import NoPointsError

_ANYTHING = (".txt", ".csv", ".npy")  # such a file in a folder need not be a scan


def find_scans(*places: PathLike) -> dict[str, Path]:
    """The scans at these files and folders, by name without the extension."""
    return by_stem(list_scans(places)[0])


def list_scans(places: Iterable[PathLike]) -> tuple[list[Path], list[Path]]:
    """The scans at these files and folders, and the notes and clicks that lie beside them."""
    scans, others = list[Path](), list[Path]()
    for place in (Path(each).expanduser() for each in places):
        paths = list_files(place, tuple(SOURCES))
        stems = Counter(loosely(path.stem) for path in paths)
        beside = {path for path in paths if _is_no_scan(path, stems[loosely(path.stem)] > 1)}
        if len(beside) == len(paths):  # then reading them tells why
            beside.clear()
        scans += [path for path in paths if path not in beside]
        others += sorted(beside)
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


def _is_no_scan(path: Path, has_namesake: bool) -> bool:
    if path.suffix.lower() not in _ANYTHING:
        return False
    try:
        return getattr(open_source(path), "has_words", False) and has_namesake
    except NoPointsError:
        return True
    except (InputError, OSError):
        return has_namesake
