"""What is prepared once and kept on disk: keyed by its input, written whole, and safe to delete."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from filelock import BaseFileLock, FileLock

from pointmatch.datasets.scene import Scene, prepare_scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.io.atomic import atomic_write
from pointmatch.io.files import read_scan
from pointmatch.io.scan import Scan

# Raise it when a reader, `prepare_scene`, a label protocol or the teacher gives other results.
VERSION = 1


def cache_folder(folder: str | Path | None) -> Path:
    if folder:
        return Path(folder).expanduser()
    from platformdirs import user_cache_path  # the GPU tests run without it

    return user_cache_path("pointmatch")


def key_of(*inputs: object) -> str:
    return hashlib.sha256(repr((VERSION, inputs)).encode()).hexdigest()[:32]


def cached[Arrays: Any](entry: Path, kind: type[Arrays], build: Callable[[], Arrays]) -> Arrays:
    """A dataclass of arrays, mapped from disk, so that it takes memory only while it is read."""
    with suppress(OSError, ValueError, EOFError):  # absent or damaged
        return _load(entry, kind)
    built = build()
    with atomic_write(entry) as stream:
        for field in fields(kind):
            np.save(stream, getattr(built, field.name))
    return _load(entry, kind)


@dataclass(frozen=True)
class CachedScan:
    """Where a scan's scene is kept. A loaded scene holds a file open, so none is held for long."""

    path: Path
    spec: InputSpec
    entry: Path

    @classmethod
    def of(cls, scan: Scan, spec: InputSpec, folder: Path) -> Self:
        with scan.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
        entry = folder / "scenes" / f"{key_of(content, spec.preparation)}.npy"
        with building(entry):
            cached(entry, Scene, lambda: prepare_scene(scan, spec))
        return cls(scan.path, spec, entry)

    def scene(self) -> Scene:
        return cached(self.entry, Scene, lambda: prepare_scene(read_scan(self.path), self.spec))


def building(entry: Path) -> BaseFileLock:
    """A lock under which one process at a time builds this entry."""
    (entry.parent / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(entry.parent / ".locks" / entry.name)


def _load[Arrays: Any](entry: Path, kind: type[Arrays]) -> Arrays:
    """An entry is its arrays in NumPy's format, one after another."""
    whole = np.asarray(np.memmap(entry, mode="r"))
    arrays = []
    with entry.open("rb") as file:
        for _ in fields(kind):
            np.lib.format.read_magic(file)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
            start, size = file.tell(), int(np.prod(shape)) * dtype.itemsize
            order: Literal["C", "F"] = "F" if fortran else "C"
            arrays.append(whole[start : start + size].view(dtype).reshape(shape, order=order))
            file.seek(start + size)
    return kind(*arrays)
