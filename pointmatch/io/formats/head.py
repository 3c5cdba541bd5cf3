"""The text with which a file begins, and copying what does not change."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LONGEST = 1 << 22  # bytes of a head, and that are copied at once


def head_lines(path: Path) -> Iterator[bytes]:
    """The first lines, each with whichever ending it has."""
    left = _LONGEST
    with path.open(encoding="latin-1", newline="") as file:  # a character is a byte
        while line := file.readline(left):
            left -= len(line)
            yield line.encode("latin-1")


def words_of(line: bytes) -> list[str]:
    return line.decode("utf-8-sig", "replace").split()


def ending(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


def copy_bytes(file: BinaryIO, start: int, stop: int, stream: BinaryIO) -> None:
    file.seek(start)
    stream.writelines(file.read(min(_LONGEST, stop - at)) for at in range(start, stop, _LONGEST))
