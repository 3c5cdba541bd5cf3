"""The unit of length in a LAS file's coordinate reference system."""

import struct
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.formats.las_header import Header
from pointmatch.io.source import Unit

WKTS = (b"LASF_Projection", 2112), (b"liblas", 2112)
GEO_KEYS, GEO_DOUBLES = (b"LASF_Projection", 34735), (b"LASF_Projection", 34736)
WKT_RULES = 16  # a bit of the global encoding
# GeoTIFF's keys
MODEL, GEODETIC, PROJECTED, UNIT, UNIT_SIZE = 1024, 2048, 3072, 3076, 3077
VERTICAL, VERTICAL_UNIT = 4096, 4099
USER_DEFINED = 32767


class Stated(NamedTuple):
    """What a CRS says. Its units are in metres, and None where it is silent."""

    kind: Literal["flat", "geographic", "geocentric"] = "flat"
    horizontal: float | None = None
    vertical: float | None = None


def stated_unit(header: Header) -> Unit | None:
    """None without a CRS, or with one that cannot be parsed or that the bounds disprove."""
    texts = (data.split(b"\0")[0] for key in WKTS for data in header.data(key))
    found = [_parse(text.decode(errors="replace")) for text in texts]
    found.insert(len(found) if header["encoding"] & WKT_RULES else 0, _from_keys(_keys(header)))
    kind, horizontal, vertical = next(
        (s for s in found if s.kind != "flat" or s.horizontal), Stated()
    )
    if kind == "flat":
        return Unit(horizontal, vertical or horizontal) if horizontal else None
    if kind == "geographic":
        possible, fault = (np.abs(header.bounds[:, :2]) <= 360).all(), "x and y are degrees"
    else:
        radius = np.hypot.reduce(header.bounds.mean(axis=0)) * (horizontal or 1)
        possible, fault = 6.34e6 < radius < 6.4e6, "z does not point up"
    if possible:
        raise InputError(
            f"{header.path} has a {kind} CRS, in which {fault}. Reproject it, for example to its"
            " UTM zone: pdal translate IN OUT reprojection --filters.reprojection.out_srs=EPSG:CODE"
        )
    return None


def _keys(header: Header) -> dict[int, float]:
    """GeoTIFF's keys that hold a number."""
    directory, doubles = (b"".join(header.data(key)[:1]) for key in (GEO_KEYS, GEO_DOUBLES))
    keys = {}
    for key, place, _, value in struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8]):
        if not place:
            keys[key] = value
        elif place == GEO_DOUBLES[1] and 8 * value + 8 <= len(doubles):
            keys[key] = struct.unpack_from("<d", doubles, 8 * value)[0]
    return keys


def _from_keys(keys: dict[int, float]) -> Stated:
    """A key for a unit overrules the unit of an EPSG code: that is how surveys state feet."""

    def coded(key: int) -> Stated:
        return _parse(f"EPSG:{keys[key]}") if 0 < keys.get(key, 0) < USER_DEFINED else Stated()

    if keys.get(MODEL) in (2, 3):
        return Stated("geographic" if keys[MODEL] == 2 else "geocentric")
    # A projection names the geographic CRS that it starts from, too.
    projected = keys.get(MODEL) == 1 or keys.get(PROJECTED) or keys.get(UNIT)
    crs = coded(PROJECTED if projected else GEODETIC)
    size = keys.get(UNIT_SIZE, 0)
    own = size if keys.get(UNIT, USER_DEFINED) == USER_DEFINED and 0 < size < np.inf else None
    return Stated(
        crs.kind,
        own or _metres_in(keys.get(UNIT)) or crs.horizontal,
        _metres_in(keys.get(VERTICAL_UNIT)) or coded(VERTICAL).vertical or crs.vertical,
    )


@lru_cache
def _metres_in(code: float | None) -> float | None:
    if not code:
        return None
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)


@lru_cache  # the tiles of a survey share their CRS
def _parse(text: str) -> Stated:
    """WKT, or an EPSG code."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        crs = CRS(text) if text.startswith("EPSG:") else CRS.from_wkt(text)
    except CRSError:
        return Stated()
    sizes = {
        axis.direction in ("up", "down"): axis.unit_conversion_factor
        for axis in crs.axis_info
        if axis.unit_conversion_factor > 0
        and (axis.unit_name.lower(), axis.unit_conversion_factor) != ("unknown", 1)
    }
    if crs.is_geographic:
        return Stated("geographic")
    return Stated("geocentric" if crs.is_geocentric else "flat", sizes.get(False), sizes.get(True))
