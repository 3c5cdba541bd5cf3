"""What is prepared once and kept on disk: keyed by its input, written whole, and safe to delete."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import BaseFileLock, FileLock

from pointmatch.io.atomic import atomic_write

# Raise it when a reader, a scene, a label protocol or the teacher gives other results.
VERSION = 3
UNREADABLE = (OSError, ValueError)  # what an absent or damaged entry raises


@dataclass(frozen=True)
class Values:
    """An entry of one array."""

    values: np.ndarray


def cache_folder(folder: str | Path | None) -> Path:
    if folder:
        return Path(folder).expanduser()
    from platformdirs import user_cache_path  # the GPU tests run without it

    return user_cache_path("pointmatch")


def key_of(*inputs: object) -> str:
    return hashlib.sha256(repr((VERSION, inputs)).encode()).hexdigest()[:32]


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def cached[Arrays: Any](entry: Path, kind: type[Arrays], build: Callable[[], Arrays]) -> Arrays:
    """A dataclass of arrays, mapped from disk, so that it takes memory only while it is read."""
    with suppress(*UNREADABLE):
        return load(entry, kind)
    save(entry, build())
    return load(entry, kind)


def building(entry: Path) -> BaseFileLock:
    """A lock under which one process at a time builds this entry."""
    (entry.parent / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(entry.parent / ".locks" / entry.name)


def save(entry: Path, arrays: Any) -> None:
    """An entry is its arrays in NumPy's format, one after another, and their checksum."""
    with atomic_write(entry) as stream:
        for field in fields(arrays):
            array = np.asarray(getattr(arrays, field.name), order="C")
            header = np.lib.format.header_data_from_array_1_0(array)
            np.lib.format.write_array_header_1_0(stream, header)
            stream.write(array.reshape(-1).view(np.uint8).data)  # np.save hides why a write failed
        stream.write(_checksum(stream).to_bytes(4, "little"))


def load[Arrays: Any](entry: Path, kind: type[Arrays]) -> Arrays:
    stat = entry.stat()
    _require_intact(entry, stat.st_size, stat.st_ctime_ns)
    whole = np.asarray(np.memmap(entry, mode="r"))
    arrays = []
    with entry.open("rb") as file:
        for _ in fields(kind):
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            start, size = file.tell(), int(np.prod(shape)) * dtype.itemsize
            arrays.append(whole[start : start + size].view(dtype).reshape(shape))
            file.seek(start + size)
    return kind(*arrays)


@cache
def _require_intact(entry: Path, *_: int) -> None:
    """Once for each state of the file."""
    with entry.open("rb") as file:
        if _checksum(file) != 0x2144DF1C:  # that of any bytes followed by their own
            raise ValueError(f"{entry} is damaged.")


def _checksum(file: BinaryIO) -> int:
    checksum = file.seek(0)
    while block := file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum
