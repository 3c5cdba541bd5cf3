"""The header of an NPY file.

It has room for neither comments nor the names of columns. So a copy tells by the spaces before the
closing brace, which no reader minds, how many of its last columns were added: only these may be
overwritten in a copy of the copy.
"""

from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from pointmatch.errors import InputError

_LONGEST = 1 << 16  # bytes
_ENDS = (b", }", b",    }", b",     }")  # with no column added, as NumPy writes it; one; two


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype
    size: int  # bytes
    added: int  # columns: none, the class, or the confidence and the class


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            raise InputError(f"{path} is no NPY file. Write one with numpy.save.")
        version, _ = file.read(2)
        length = int.from_bytes(file.read(2 if version == 1 else 4), "little")
        text = file.read(min(length, _LONGEST))
        if len(text) < length:
            raise InputError(f"{path} is truncated or damaged: its header does not end.")
        if version == 3:  # in UTF-8, for which NumPy offers no reader
            text = text.decode().encode("ascii", "backslashreplace")
        stream = BytesIO(len(text).to_bytes(4, "little") + text)
        added = next((n for n, end in enumerate(_ENDS) if text.rstrip().endswith(end)), 0)
        return Header(*npy.read_array_header_2_0(stream), file.tell(), added)


def write_header(
    stream: BinaryIO, shape: tuple[int, ...], fortran: bool, descr: Any, added: int = 0
) -> None:
    text = ascii({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
    text = text.removesuffix(b"}") + _ENDS[added]
    text += b" " * (-(len(text) + npy.MAGIC_LEN + 3) % npy.ARRAY_ALIGN) + b"\n"
    stream.write(npy.magic(1, 0) + len(text).to_bytes(2, "little") + text)
