"""The list of classes. It is kept beside the clicks, for its order, and for those without any."""

import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pointmatch.errors import InputError
from pointmatch.io.atomic import atomic_write
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import UNCHECKED, Click
from pointmatch.labelling.page.click_file import ClickFile

LONGEST = 60  # characters


def load_classes(path: Path, clicked: Iterable[str]) -> Classes:
    """The kept ones, and then any others that are clicked. Most have no codes yet."""
    classes = Classes((), ())
    with suppress(OSError, ValueError, TypeError, AttributeError):  # the clicks tell most of it
        kept = json.loads(path.read_bytes())
        classes = Classes(tuple(kept), tuple(map(tuple, kept.values())))
    for name in dict.fromkeys(clicked):
        if not name.startswith(UNCHECKED) and classes.index(name) is None:
            classes = with_class(classes, name)
    return classes


def save_classes(path: Path, classes: Classes) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(classes.to_dict()).encode())


def with_class(
    classes: Classes, name: str, codes: tuple[int, ...] = (), at: int | None = None
) -> Classes:
    """In the place of class `at`, or else as the last."""
    pairs = list(zip(classes.names, classes.codes, strict=True))
    at = len(pairs) if at is None else at
    pairs[at : at + 1] = [(name, codes)]
    return Classes(*zip(*pairs, strict=True))


def without_class(classes: Classes, at: int) -> Classes:
    names, codes = classes.names, classes.codes
    return Classes(names[:at] + names[at + 1 :], codes[:at] + codes[at + 1 :])


def with_map(classes: Classes, given: Classes) -> tuple[Classes, list[str]]:
    """Without the entries whose codes another class holds, as after a rename. Also says which."""
    others = {k: set(v) for k, v in classes.to_dict().items() if given.index(k) is None}
    notes = []
    for typed, codes in zip(given.names, given.codes, strict=True):
        at = classes.index(name := checked_name(typed))
        holder = next((other for other, own in others.items() if own & set(codes)), None)
        if holder:
            notes.append(f"{name} of --classes is left out, as {holder} has its code.")
        if at is not None:
            classes = with_class(classes, classes.names[at], () if holder else codes, at)
        elif not holder:
            classes = with_class(classes, name, codes)
    return classes, notes


def checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not name:
        raise InputError("Type the name of the class first.")
    if len(name) > LONGEST or not name.isprintable():
        raise InputError(f"A class needs a name of at most {LONGEST} visible characters.")
    if name.startswith(UNCHECKED):
        raise InputError(f"A name cannot start with {UNCHECKED}, which marks an unchecked guess.")
    if name[0] in "=+-@":
        raise InputError(f"A name cannot start with {name[0]}: a spreadsheet would see a formula.")
    with tempfile.TemporaryDirectory() as folder:
        trial = ClickFile(Path(folder, "trial.txt"))
        try:
            trial.exchange([], [trial.line_for(Click(name, (1.5, 2.5, 3.5)))])
        except InputError:
            raise InputError(f"A click file cannot hold the name {name!r}. Use a word.") from None
    return name
