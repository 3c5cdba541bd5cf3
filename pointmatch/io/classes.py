"""The classes of a task: their names, and the codes that stand for them in files."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from pointmatch.errors import InputError

UNLABELLED = -1

_ASPRS = {
    "other": 1,
    "unclassified": 1,
    "ground": 2,
    "low vegetation": 3,
    "medium vegetation": 4,
    "high vegetation": 5,
    "building": 6,
    "noise": 7,
    "low noise": 7,
    "water": 9,
    "rail": 10,
    "road": 11,
    "road surface": 11,
    "wire guard": 13,
    "wire": 14,
    "wire conductor": 14,
    "transmission tower": 15,
    "wire connector": 16,
    "bridge": 17,
    "bridge deck": 17,
    "high noise": 18,
    "overhead structure": 19,
    "snow": 21,
}
_NOISE = (7, 18)
_VEGETATION = (5, 3, 4)
_EXAMPLE = "'{ground: [2], vegetation: [5, 3, 4]}'"


@dataclass(frozen=True)
class Classes:
    """Class i is called `names[i]`. It is read from any of `codes[i]`, and written as the first."""

    names: tuple[str, ...]
    codes: tuple[tuple[int, ...], ...]

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def parse(cls, classes: Mapping[str, Sequence[int] | int | None] | str) -> Self:
        """From a map of names to codes, its YAML text, or a YAML file that holds it."""
        where = "The class map"
        given: Any = classes
        if isinstance(given, str):
            try:
                if not given.lstrip().startswith("{"):
                    where, given = given, Path(given).expanduser().read_bytes()
                given = yaml.safe_load(given)
            except (OSError, yaml.YAMLError) as error:
                raise InputError(f"{where} cannot be read: {error}") from error
        if not isinstance(given, Mapping) or len(given) < 2:
            raise InputError(f"{where} must map two or more names to codes, as in {_EXAMPLE}.")

        codes: dict[str, list[int]] = {}
        for name, value in given.items():
            listed = [] if value is None else np.atleast_1d(np.array(value, object)).tolist()
            if not isinstance(name, str) or any(type(c) is not int or c < 0 for c in listed):
                raise InputError(
                    f"{where}: {name}: {value} is not a name with whole codes from 0,"
                    f" as in {_EXAMPLE}."
                )
            for other in codes:
                if _plain(name) == _plain(other) or set(listed) & set(codes[other]):
                    raise InputError(f"{where}: {other} and {name} share a name or a code.")
            codes[name] = listed
        return cls._with_free_codes(codes)

    @classmethod
    def from_names(cls, names: Iterable[str], earlier: Self | None = None) -> Self:
        """One class for each name, whatever its letter case, in alphabetical order.

        Those of an earlier model keep their codes.
        """
        spellings = {_plain(name): name for name in sorted(names)}
        known = {_plain(k): v for k, v in earlier.to_dict().items()} if earlier else {}
        return cls._with_free_codes({spellings[p]: known.get(p, []) for p in sorted(spellings)})

    @classmethod
    def _with_free_codes(cls, codes: dict[str, list[int]]) -> Self:
        """A class without a code gets the ASPRS code of its name, else one with no such meaning."""

        def free(candidates: Iterable[int]) -> list[int]:
            taken = set(chain(*codes.values()))
            return [code for code in candidates if code not in taken]

        for name in codes:
            if _plain(name) in _ASPRS:
                codes[name] = codes[name] or free([_ASPRS[_plain(name)]])
        for name in codes:
            if _plain(name) == "vegetation":
                codes[name] = codes[name] or free(_VEGETATION)
            # 23 to 31 come first because every LAS point format can hold them.
            codes[name] = codes[name] or free([*range(23, 32), *range(64, 64 + 2 * len(codes))])[:1]
        return cls(tuple(codes), tuple(map(tuple, codes.values())))

    @property
    def no_code(self) -> int:
        """The lowest code that stands for no class."""
        return next(code for code in count() if code not in chain(*self.codes))

    @property
    def noise(self) -> tuple[int, ...]:
        """LAS's codes for noise, unless a class has them."""
        return tuple(code for code in _NOISE if code not in chain(*self.codes))

    def to_dict(self) -> dict[str, list[int]]:
        return {name: list(codes) for name, codes in zip(self.names, self.codes, strict=True)}

    def legend(self) -> str:
        return ", ".join(f"{name} = {codes[0]}" for name, codes in self.to_dict().items())

    def index(self, name: str) -> int | None:
        """The class of that name, whatever its letter case."""
        return next((i for i, own in enumerate(self.names) if _plain(own) == _plain(name)), None)

    def to_labels(self, codes: np.ndarray) -> np.ndarray:  # (N,) -> (N,) int16
        labels = np.full(len(codes), UNLABELLED, np.int16)
        for label, own in enumerate(self.codes):
            labels[np.isin(codes, own)] = label
        return labels

    def require_labelled(self, count: int, place: object) -> None:
        if not count:
            raise InputError(
                f"{place}: no point has a code of the class map {self.to_dict()}."
                " Are the labels in another field, or under other codes?"
            )

    def to_codes(self, labels: np.ndarray) -> np.ndarray:  # (N,) -> (N,)
        return np.array([codes[0] for codes in self.codes])[labels]


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())
