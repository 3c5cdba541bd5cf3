"""The folder of suggestions. It holds one round's, and nothing that a person wrote is lost."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pointmatch.datasets.cache import cache_folder, digest_of, key_of
from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write, remove_partials
from pointmatch.io.clicks import UNCHECKED, Click, write_clicks
from pointmatch.labelling.suggesting import Place, Suggestions


def stale_files(folder: Path) -> list[Path]:
    """An earlier round's. Anything else is refused, but for hidden files such as a Mac leaves."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the suggestions.")
    paths = sorted(path for path in folder.glob("*") if not path.name.startswith("."))
    for path in paths:
        if not _is_untouched(path):
            raise InputError(
                f"{path} has been edited, or is no list of suggestions, and {folder} may hold"
                " nothing else. Move it away, or name another folder."
            )
    return paths


def write_places(folder: Path, places: Sequence[Place]) -> None:
    stale, lists = stale_files(folder), defaultdict(list)
    for place in places:
        click = Click(UNCHECKED + (place.guess or ""), place.xyz)
        lists[folder / f"{place.scan.stem}.txt"].append(click)
    remove_partials([*stale, *lists])
    for path in stale:
        path.unlink()
    for path, clicks in lists.items():
        with suppress(OSError):
            _note(path).unlink()
        write_clicks(path, clicks)
        with suppress(OSError), atomic_write(_note(path)) as stream:
            stream.write(digest_of(path))


def describe(found: Suggestions, folder: Path) -> str:
    scans = len({place.scan for place in found.places})
    lines = [
        f"Wrote {len(found.places):,} place(s) in {scans:,} scan(s) to {folder}. Give each its"
        f" class without the {UNCHECKED}, and add the lines to your clicks.",
    ]
    if found.doubts:
        lines.append("These clicks look wrong, the worst first:")
    lines += [
        f"  {each.click.place}: {each.click.name} looks like {each.guess}" for each in found.doubts
    ]
    return "\n".join(lines)


def _is_untouched(path: Path) -> bool:
    """The note also tells of a guess that was corrected, but kept its mark."""
    if path.suffix != ".txt" or path.is_symlink() or not path.is_file():
        return False
    with suppress(OSError):
        return _note(path).read_bytes() == digest_of(path)
    with path.open("rb") as lines:
        return bool(lines.peek(1)) and all(map(_is_guess, lines))


def _is_guess(line: bytes) -> bool:
    return line.startswith(UNCHECKED.encode()) and line.count(b",") >= 3


def _note(path: Path) -> Path:
    return cache_folder(None) / "suggestions" / key_of(str(path.resolve()))
