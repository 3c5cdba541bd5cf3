"""E57, through pye57's libE57Format. All stations make one scan, and its copy is a PLY."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.e57_station import COLOURS, Node, Station
from pointmatch.io.formats.ply import PlySource, write_cloud
from pointmatch.io.source import CHUNK, Classified, Columns, Source, Unit

NAMES = {
    **dict(zip(COLOURS, ("red", "green", "blue"), strict=True)),
    **{f"nor:normal{axis.upper()}": f"n{axis}" for axis in "xyz"},
    "returnIndex": "return_number",
    "returnCount": "number_of_returns",
}
USUAL_COLOURS = {(0, 1), (0, 255), (0, 65535)}


class E57Source(Source[Columns]):
    max_code = PlySource.max_code

    def __init__(self, path: Path) -> None:
        if not find_spec("pye57"):
            raise InputError(f"{path}: reading E57 needs pye57: pip install 'pointmatch[e57]'")
        self._path = path
        with self._open() as file:
            root = file.root()
            count = root["data3D"].childCount() if root.isDefined("data3D") else 0
            stations = [Station(path, number, root["data3D"][number]) for number in range(count)]
            self._crs = (
                root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
            )
        self._stations = [station for station in stations if station.count]
        bits = sum(
            abs(each.count) * max(1, sum(field.bits for field in each.stored.values()))
            for each in self._stations
        )
        if bits > 8 * path.stat().st_size:
            raise InputError(f"{path} is damaged: it is too small for its {self.count:,} points.")
        self._types: dict[str, np.dtype] = {}
        for station in self._stations:
            for field in (each for each in station.stored if each not in station.axes):
                own = station.stored[field].dtype
                common = np.promote_types(self._types.get(field, own), own)
                self._types[field] = np.dtype("f8") if common.itemsize == 8 else common
        self._rescaled = [*self._to_rescale(COLOURS), *self._to_rescale(("intensity",))]
        self._types |= dict.fromkeys(self._rescaled, np.dtype("f4"))
        self.fields = [*map(_name, self._types), "station"]

    @property
    def count(self) -> int:
        return sum(station.count for station in self._stations)

    def unit(self) -> Unit:
        return Unit(1.0, 1.0)

    def chunks(self) -> Iterator[Columns]:
        with self._open() as file:
            for station in self._stations:
                with closing(station.read(file, CHUNK)) as parts:  # before the file
                    for arrays in parts:
                        yield self._chunk(station, arrays)

    def write(self, stream: BinaryIO, suffix: str, chunks: Iterable[Classified[Columns]]) -> None:
        comments = [f"crs {self._crs}"] if self._crs.strip() else []
        for each in self._stations:
            facts = {
                "name": [each.name],
                "rotation_wxyz": each.quaternion,
                "translation": each.translation,
            }
            facts |= {f"{_name(field)}_limits": own for field, own in each.limits.items() if own}
            comments += [
                f"station {each.number} {key} {' '.join(map(str, values))}"
                for key, values in facts.items()
            ]
        write_cloud(
            stream, self.count, self.fields, chunks, [" ".join(c.split()) for c in comments]
        )

    def _to_rescale(self, group: tuple[str, ...]) -> list[str]:
        """Values stay as stored, unless the stations differ in range or a colour has an odd one."""
        limits = {
            each.limits[field] for each in self._stations for field in group if field in each.limits
        }
        odd = len(limits) > 1 or (group == COLOURS and not limits <= USUAL_COLOURS)
        return (
            [field for field in group if field in self._types] if odd and None not in limits else []
        )

    def _chunk(self, station: Station, arrays: dict[str, np.ndarray]) -> Columns:
        xyz = station.xyz(arrays)
        columns = {"station": np.full(len(xyz), station.number, np.int32)}
        for field, dtype in self._types.items():
            if field not in arrays:
                values = np.full(len(xyz), field in ("returnIndex", "returnCount"))
            elif field in self._rescaled and (limits := station.limits[field]):
                values = (arrays[field] - limits[0]) / (limits[1] - limits[0])
            else:
                values = arrays[field] + 1 if field == "returnIndex" else arrays[field]
            columns[_name(field)] = values.astype(dtype)
        return Columns(xyz, columns)

    @contextmanager
    def _open(self) -> Iterator[Node]:
        from pye57 import libe57

        self._path.open("rb").close()  # libE57 would report a lack of permission as damage
        try:
            with closing(libe57.ImageFile(os.fsencode(self._path), "r")) as file:
                yield file
        except libe57.E57Exception as error:
            cause = str(error).strip().splitlines()[0]  # the rest is for its developers
            raise InputError(
                f"{self._path} is truncated, damaged or no E57 file: {cause}"
            ) from error


def _name(field: str) -> str:
    return NAMES.get(field) or re.sub("[:/]", "_", field)
