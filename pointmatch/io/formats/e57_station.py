"""One station of an E57 file: a cloud in the scanner's own frame, and its pose."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointmatch.errors import InputError

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOURS = ("colorRed", "colorGreen", "colorBlue")
INTEGERS = ("u1", "i1", "u2", "i2", "u4", "i4")  # those of PLY

Node = Any  # of libE57's tree
Limits = tuple[float, float]


class Stored(NamedTuple):
    """How a station keeps a field."""

    dtype: np.dtype  # that holds its values
    bits: int
    limits: Limits | None


class Station:
    """What the XML says of a station. It keeps no node, so it outlives the open file."""

    def __init__(self, path: Path, number: int, node: Node) -> None:
        from pye57 import libe57

        self.number, self.count = number, node["points"].childCount()
        self.name = node["name"].value() if node.isDefined("name") else ""
        self.stored = dict(_fields(libe57.StructureNode(node["points"].prototype())))
        axes = [each for each in (CARTESIAN, SPHERICAL) if set(each) <= set(self.stored)]
        if self.count and not axes:
            raise InputError(f"{path}: station {number} has no coordinates.")
        self.axes = axes[0] if axes else CARTESIAN
        self.quaternion = _numbers(node, "pose/rotation/", "wxyz")
        if not any(self.quaternion):
            self.quaternion = (1.0, 0.0, 0.0, 0.0)
        self.translation = _numbers(node, "pose/translation/", "xyz")
        if not np.isfinite([*self.quaternion, *self.translation]).all():
            raise InputError(f"{path} is damaged: the pose of station {number} is no number.")
        self.limits: dict[str, Limits | None] = {}
        for field in (each for each in ("intensity", *COLOURS) if each in self.stored):
            group = "colorLimits" if field in COLOURS else "intensityLimits"
            low, high = _numbers(node, f"{group}/{field}", ("Minimum", "Maximum"))
            self.limits[field] = _span(low, high) or self.stored[field].limits

    def read(self, file: Node, most: int) -> Generator[dict[str, np.ndarray], None, None]:
        """(n <= most,) float64 for each field, in buffers that the next step overwrites."""
        from pye57 import libe57

        size = min(most, self.count)
        arrays = {field: np.empty(size) for field in self.stored}
        buffers = libe57.VectorSourceDestBuffer()
        for field, array in arrays.items():
            buffers.append(libe57.SourceDestBuffer(file, field, array, size, True, True))
        reader = file.root()["data3D"][self.number]["points"].reader(buffers)
        try:
            while count := reader.read():
                yield {field: array[:count] for field, array in arrays.items()}
        finally:
            reader.close()

    def xyz(self, arrays: dict[str, np.ndarray]) -> np.ndarray:  # (n, 3)
        """In the file's frame, with NaN where the beam did not return."""
        x, y, z = (arrays[axis] for axis in self.axes)
        with np.errstate(invalid="ignore", over="ignore"):  # an invalid point may hold anything
            if self.axes == SPHERICAL:
                across = x * np.cos(z)
                x, y, z = across * np.cos(y), across * np.sin(y), x * np.sin(z)
            xyz = np.column_stack([x, y, z])
            if any(self.quaternion[1:]):
                # Not BLAS, whose last bit depends on the size of the chunk.
                matrix = Rotation.from_quat(self.quaternion, scalar_first=True).as_matrix()
                for axis, (a, b, c) in enumerate(matrix):
                    xyz[:, axis] = a * x + b * y + c * z
            if any(self.translation):
                xyz += self.translation
        state = "sphericalInvalidState" if self.axes == SPHERICAL else "cartesianInvalidState"
        if state in arrays:
            xyz[arrays[state] != 0] = np.nan
        return xyz


def _fields(structure: Node, prefix: str = "") -> Iterator[tuple[str, Stored]]:
    """Those that hold numbers, by their paths."""
    from pye57 import libe57

    for index in range(structure.childCount()):
        node = structure[index]
        name = prefix + node.elementName()
        match node:
            case libe57.StructureNode() | libe57.VectorNode():
                yield from _fields(node, f"{name}/")
            case libe57.FloatNode():
                bits = 32 if node.precision() == libe57.E57_SINGLE else 64
                yield (
                    name,
                    Stored(np.dtype(f"f{bits // 8}"), bits, _span(node.minimum(), node.maximum())),
                )
            case libe57.ScaledIntegerNode():
                bits = (node.maximum() - node.minimum()).bit_length()
                yield (
                    name,
                    Stored(np.dtype("f8"), bits, _span(node.scaledMinimum(), node.scaledMaximum())),
                )
            case libe57.IntegerNode():
                low, high = node.minimum(), node.maximum()
                top = high + (name == "returnIndex")  # it will count from 1
                fits = (t for t in INTEGERS if np.iinfo(t).min <= low and top <= np.iinfo(t).max)
                yield (
                    name,
                    Stored(np.dtype(next(fits, "f8")), (high - low).bit_length(), _span(low, high)),
                )


def _span(low: float, high: float) -> Limits | None:
    """None for a range that is empty, or just that of a wide type."""
    return (low, high) if 0 < high - low < 2**31 - 1 else None


def _numbers(node: Node, prefix: str, names: str | tuple[str, ...]) -> tuple[float, ...]:
    """0 for each that is absent."""

    def number(path: str) -> float:
        if not node.isDefined(path):
            return 0.0
        child = node[path]
        return float(child.scaledValue() if hasattr(child, "scaledValue") else child.value())

    return tuple(number(prefix + name) for name in names)
