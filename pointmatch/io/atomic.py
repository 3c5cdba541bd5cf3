"""Files that appear whole or not at all."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write to a hidden file beside `path`, which takes its place once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{_mark(path)}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:  # a full disk does not say which file it stopped
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_partials(paths: Iterable[Path]) -> None:
    """What killed processes left of these files, which nothing else may be writing now."""
    marks = {(path.parent, _mark(path)) for path in paths}
    for folder in {folder for folder, _ in marks}:
        for partial in folder.glob(".*.partial"):
            if (folder, partial.name.split(".")[1]) in marks:
                partial.unlink(missing_ok=True)


def _mark(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
