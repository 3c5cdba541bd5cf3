"""Units of length: what a scan states, and what brings it to a model's."""

from typing import Literal

import numpy as np

from pointmatch.errors import InputError, damage_named
from pointmatch.io.scan import Scan
from pointmatch.io.source import Unit

UnitName = Literal["m", "cm", "mm", "ft", "us-ft"]
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}


def metres_in(name: UnitName | None) -> float | None:
    if name is not None and name not in METRES:
        raise InputError(f"unit must be one of {', '.join(METRES)}, not {name!r}.")
    return None if name is None else METRES[name]


def name_of(metres: float) -> str:
    names = (name for name, each in METRES.items() if abs(each / metres - 1) < 1e-7)
    return next(names, f"{metres:g} m")


def stated_unit(scan: Scan) -> Unit | None:
    with damage_named(scan.path):
        return scan.source.unit()


def factors(scan: Scan, target: float, unstated: float | None) -> np.ndarray | None:
    """(3,) from its coordinates to lengths of `target` metres. None if its unit is not known."""
    unit = stated_unit(scan) or (None if unstated is None else Unit(unstated, unstated))
    if unit is None:
        return None
    return np.array([unit.horizontal, unit.horizontal, unit.vertical]) / target
