import struct

import numpy as np
import pytest
from pyproj import CRS

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.files import open_scan
from tests.formats.las_files import build, random_rows, record
from tests.scenes import SHARED, needs_shared

FOOT, US_FOOT = 0.3048, 1200 / 3937
DEGREES = (2.3, 48.8, 30), (2.4, 48.9, 90)
GEOCENTRIC = (4_201_000, 168_000, 4_780_000), (4_201_100, 168_100, 4_780_100)
LAMBERT = (770_500, 6_277_500, 20), (770_550, 6_277_550, 40)


def wkt(text, extended=False):
    return record(b"LASF_Projection", 2112, text.encode() + b"\0", extended)


def keys(entries):
    """A float goes to the record of doubles."""
    doubles = [value for value in entries.values() if isinstance(value, float)]
    shorts = [1, 1, 0, len(entries)]
    for key, value in entries.items():
        shorts += [key, 34736, 1, doubles.index(value)] if value in doubles else [key, 0, 1, value]
    return [
        record(b"LASF_Projection", 34735, struct.pack(f"<{len(shorts)}H", *shorts)),
        record(b"LASF_Projection", 34736, struct.pack(f"<{len(doubles)}d", *doubles)),
    ]


@pytest.fixture
def unit(tmp_path):
    def stated(vlrs=(), **more):
        path = build(tmp_path / "a.las", random_rows(3, 1), 1, vlrs=vlrs, **more)
        return open_scan(path).source.unit()

    return stated


@pytest.mark.parametrize("version", ["WKT1_GDAL", "WKT1_ESRI", "WKT2_2019"])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("EPSG:2154", (1, 1)),
        ("EPSG:2994", (FOOT, FOOT)),
        ("EPSG:2263", (US_FOOT, US_FOOT)),
        ("EPSG:2263+5703", (US_FOOT, 1)),
        ("EPSG:26910+6360", (1, US_FOOT)),
    ],
)
def test_wkt(unit, version, code, expected):
    text = CRS(code).to_wkt(version)
    assert unit([wkt(text)]) == pytest.approx(expected, rel=1e-12)
    assert unit(evlrs=[wkt(text, extended=True)]) == pytest.approx(expected, rel=1e-12)


def test_a_local_crs_and_one_with_a_datum_shift(unit):
    assert unit([wkt('LOCAL_CS["Baustelle Süd",UNIT["millimetre",0.001]]')]) == (0.001, 0.001)
    shifted = CRS("+proj=utm +zone=10 +ellps=intl +towgs84=1,2,3 +units=ft").to_wkt("WKT1_GDAL")
    assert unit([wkt(shifted)]) == (FOOT, FOOT)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({3072: 2154}, (1, 1)),
        ({1024: 1, 2048: 4269, 3072: 2263}, (US_FOOT, US_FOOT)),
        ({1024: 1, 3072: 26910, 3076: 9002}, (FOOT, FOOT)),
        ({1024: 1, 3072: 26910, 4096: 6360}, (1, US_FOOT)),
        ({1024: 1, 3072: 2263, 4096: 5703, 4099: 9003}, (US_FOOT, US_FOOT)),
        ({1024: 1, 3072: 2994, 4096: 32767, 4099: 9001}, (FOOT, 1)),
        ({2048: 4269, 3072: 32767, 3076: 9003}, (US_FOOT, US_FOOT)),
        ({1024: 1, 3072: 32767, 3076: 32767, 3077: 0.001}, (0.001, 0.001)),
    ],
)
def test_geotiff_keys(unit, entries, expected):
    assert unit(keys(entries), bounds=DEGREES) == pytest.approx(expected, rel=1e-12)


def test_the_header_says_which_of_two_counts(unit):
    vlrs = [wkt(CRS(2994).to_wkt()), *keys({3072: 2154})]
    assert unit(vlrs, encoding=16) == (FOOT, FOOT) and unit(vlrs, encoding=0) == (1, 1)
    assert unit([wkt("broken"), *keys({3072: 2154})], encoding=16) == (1, 1)


@pytest.mark.parametrize(
    "vlrs",
    [
        [],
        [wkt("")],
        [wkt("''")],
        [wkt('PROJCS["cut of')],
        [wkt('LOCAL_CS["none",UNIT["unknown",1]]')],
        [record(b"LASF_Projection", 2112, b"\xff\xfe")],
        [record(b"LASF_Projection", 34735, b"\1\0\1")],
        keys({1024: 1, 2048: 4269, 3072: 32767}),
        keys({3072: 1, 3076: 32632, 4099: 9001}),
    ],
)
def test_no_unit_is_made_up(unit, vlrs):
    assert unit(vlrs, bounds=DEGREES) is None


@pytest.mark.parametrize(
    ("vlrs", "bounds", "cause"),
    [
        ([wkt(CRS(4326).to_wkt("WKT1_GDAL"))], DEGREES, "degrees"),
        ([wkt(CRS("EPSG:4269+5703").to_wkt())], DEGREES, "degrees"),
        (keys({1024: 2, 2048: 32767}), DEGREES, "degrees"),
        (keys({2048: 4326, 4099: 9001}), DEGREES, "degrees"),
        ([wkt(CRS(4978).to_wkt())], GEOCENTRIC, "z does not point up"),
        (keys({1024: 3}), GEOCENTRIC, "z does not point up"),
    ],
)
def test_degrees_and_geocentric_are_refused_unless_disproved(tmp_path, unit, vlrs, bounds, cause):
    assert unit(vlrs, bounds=((500_000, 4_000_000, 0), (500_100, 4_000_100, 50))) is None
    assert unit(vlrs, bounds=LAMBERT) is None
    with pytest.raises(InputError, match=rf"a\.las .*{cause}\. Reproject"):
        unit(vlrs, bounds=bounds)
    write_scan(tmp_path / "b.las", read_scan(tmp_path / "a.las"), np.ones(3))
    assert (read_scan(tmp_path / "b.las").codes() == 1).all()


@needs_shared
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("formats/las/autzen.las", (FOOT, FOOT)),
        ("formats/las/test1_4.las", (US_FOOT, US_FOOT)),
        ("formats/las/simple.copc.laz", (1, US_FOOT)),
        ("formats/las/simple1_3.las", None),
        ("lidarhd/train/town_1.laz", (1, 1)),
        ("lidarhd/val/town_5.laz", (1, 1)),
        ("lidarhd/val/village_ne.laz", None),
    ],
)
def test_real_files(name, expected):
    assert open_scan(SHARED / name).source.unit() == (expected and pytest.approx(expected))
