"""Finding scans and click files."""

from collections.abc import Iterable
from pathlib import Path

from pointmatch.errors import InputError
from pointmatch.io.files import SOURCES, PathLike


def find_scans(*places: PathLike) -> dict[str, Path]:
    """The scans at these files and folders, by name without the extension."""
    return find_files(places, tuple(SOURCES))


def find_files(places: Iterable[PathLike], suffixes: tuple[str, ...]) -> dict[str, Path]:
    """These files, and the visible ones with such a suffix in these folders, by their stems."""
    found: dict[str, Path] = {}
    for place in (Path(each).expanduser() for each in places):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder.")
        paths = [place]
        if place.is_dir():
            paths = [
                path
                for path in sorted(place.iterdir())
                if path.suffix.lower() in suffixes and not path.name.startswith(".")
            ]
        if not paths:
            raise InputError(f"{place} holds no {' or '.join(suffixes)} file.")
        for path in paths:
            if found.setdefault(path.stem, path) != path:
                raise InputError(
                    f"{found[path.stem]} and {path} have the same name, so their clicks and"
                    " predictions could not be told apart. Rename or move one."
                )
    return found
