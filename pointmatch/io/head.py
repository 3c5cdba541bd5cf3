"""The text with which a PLY or a PCD file begins."""

from collections.abc import Iterator
from pathlib import Path

_LONGEST = 1 << 22  # characters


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
