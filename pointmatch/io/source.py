"""What every format offers: its points a chunk at a time, and a copy with classes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np

from pointmatch.errors import InputError

CHUNK = 500_000  # points, at most
MAX_POINTS = 1_000_000_000  # in one scan


class NoPointsError(InputError):
    """A text or array file holds something other than points, such as notes."""


class Unit(NamedTuple):
    """Metres in one step of a coordinate."""

    horizontal: float
    vertical: float


class Chunk(Protocol):
    """Points that follow each other in a file. It stays valid when the next one is read."""

    def __len__(self) -> int: ...

    def xyz(self) -> np.ndarray:
        """(n, 3) float64, not to be changed. A point without a place has NaN."""

    def __getitem__(self, field: str) -> np.ndarray:
        """(n,) in this machine's byte order, and of the same type in every chunk."""


@dataclass(frozen=True)
class Columns:
    """A chunk that is just its arrays."""

    points: np.ndarray  # (n, 3)
    columns: Mapping[str, np.ndarray]  # (n,) each

    def __len__(self) -> int:
        return len(self.points)

    def xyz(self) -> np.ndarray:
        return np.ascontiguousarray(self.points, np.float64)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.columns[field]


class Classified[Own: Chunk](NamedTuple):
    chunk: Own
    codes: np.ndarray  # (n,) int64
    confidence: np.ndarray | None  # (n,) float32 from 0 to 1; given for all chunks, or for none


class Source[Own: Chunk](ABC):
    """A file in one format. Opening it reads only its head, and memory follows `CHUNK`."""

    fields: Sequence[str]
    max_code: int  # the largest class code that a copy holds
    asprs = False  # whether `classification` and `withheld` mean what they do in LAS

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of points. One that the file is too small for is refused."""

    def unit(self) -> Unit | None:
        """What the file states. Coordinates that are no lengths, such as degrees, are refused."""
        return None

    def faces(self) -> np.ndarray | None:
        """(T, 3) rows of the points, if they are a mesh's."""
        return None

    @abstractmethod
    def chunks(self) -> Iterator[Own]:
        """All points, in the file's order. Each call reads the file anew."""

    def skim(self, fields: Collection[str]) -> Iterator[Own]:
        """As `chunks`, for who needs only the coordinates and these fields."""
        return self.chunks()

    @abstractmethod
    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Own]]) -> None:
        """A copy of the file that differs only in its classes and their confidence."""
