import csv
import sys

import numpy as np
import pytest

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.files import open_scan
from pointmatch.io.formats import e57
from tests.scenes import ORIGIN, SHARED, needs_shared

pye57 = pytest.importorskip("pye57")
lib = pye57.libe57
QUARTER_TURN = {"w": 0.5**0.5, "x": 0.0, "y": 0.0, "z": 0.5**0.5}


def cartesian(xyz):
    return {
        f"cartesian{axis}": np.array(v, float)
        for axis, v in zip("XYZ", np.transpose(xyz), strict=True)
    }


def tree(file, value):
    if isinstance(value, np.ndarray):  # the prototype of such values
        if value.dtype.kind == "f":
            return lib.FloatNode(file, 0, lib.E57_DOUBLE if value.itemsize == 8 else lib.E57_SINGLE)
        return lib.IntegerNode(file, 0, np.iinfo(value.dtype).min, np.iinfo(value.dtype).max)
    if not isinstance(value, dict):
        return {str: lib.StringNode, int: lib.IntegerNode, float: lib.FloatNode}[type(value)](
            file, value
        )
    node = lib.StructureNode(file)
    for name, child in value.items():
        node.set(name, tree(file, child))
    return node


def build(path, *stations):
    """Each station is its fields, and what else its XML holds."""
    with pye57.E57(str(path), "w") as whole:
        file = whole.image_file
        file.extensionsAdd("own", "urn:own")
        for fields, facts in stations:
            node = tree(file, facts)
            points = lib.CompressedVectorNode(file, tree(file, fields), lib.VectorNode(file, True))
            node.set("points", points)
            whole.data3d.append(node)
            arrays, buffers = (
                [np.append(v, 0.0) for v in fields.values()],
                lib.VectorSourceDestBuffer(),
            )
            for name, array in zip(fields, arrays, strict=True):
                buffers.append(lib.SourceDestBuffer(file, name, array, len(array), True, True))
            writer = points.writer(buffers)
            writer.write(len(arrays[0]) - 1)
            writer.close()
    return path


def test_stations_are_moved_by_their_poses(tmp_path, monkeypatch):
    monkeypatch.setattr(e57, "CHUNK", 7)
    xyz = np.random.default_rng(0).normal(size=(20, 3))
    pose = {"rotation": QUARTER_TURN, "translation": dict(zip("xyz", ORIGIN.tolist(), strict=True))}
    stations = [
        (cartesian(xyz + ORIGIN), {}),
        (cartesian(xyz[:0]), {}),
        (cartesian(xyz), {"pose": pose}),
        (cartesian(xyz), {"pose": {"translation": {"z": 5.0, "y": 0.0, "x": 1.0}}}),
    ]
    scan = read_scan(build(tmp_path / "église 教会.E57", *stations))
    assert max(map(len, scan.chunks())) == 7 and scan.source.unit() == (1, 1)
    assert np.array_equal(scan.xyz[:20], xyz + ORIGIN)
    assert np.abs(scan.xyz[20:40] - ORIGIN - xyz[:, [1, 0, 2]] * (-1, 1, 1)).max() < 1e-8
    assert np.array_equal(scan.xyz[40:], np.add(xyz, (1, 0, 5)))
    assert np.array_equal(scan["station"], np.repeat([0, 2, 3], 20))


def test_spherical_and_invalid_points(tmp_path):
    spherical = {
        "sphericalRange": np.array([2.0, 3, np.inf]),
        "sphericalAzimuth": np.array([np.pi / 2, 0, 0]),
        "sphericalElevation": np.array([0, np.pi / 6, 0]),
        "sphericalInvalidState": np.array([0, 0, 2], "u1"),
    }
    plain = cartesian([[1, 0, 0], [4, 5, 6]]) | {"cartesianInvalidState": np.array([1, 0], "u1")}
    scan = read_scan(build(tmp_path / "a.e57", (spherical, {}), (plain, {})))
    expected = [[0, 2, 0], [1.5 * 3**0.5, 0, 1.5], [np.nan] * 3, [np.nan] * 3, [4, 5, 6]]
    np.testing.assert_allclose(scan.xyz, expected, atol=1e-12)


def coloured(colour, intensity, limits):
    fields = dict.fromkeys(("colorRed", "colorGreen", "colorBlue"), colour)
    facts = {
        "intensityLimits": dict(zip(("intensityMinimum", "intensityMaximum"), limits, strict=True))
    }
    return cartesian(np.eye(3)) | fields | {"intensity": intensity}, facts


def test_stations_agree_in_colour_and_intensity(tmp_path):
    one = coloured(np.array([0, 51, 255], "u1"), np.array([-100, 0, 300], "i2"), (-100, 300))
    other = coloured(np.array([0, 13107, 65535], "u2"), np.array([0, 0.25, 1], "f4"), (0.0, 1.0))
    alike = read_scan(build(tmp_path / "a.e57", one, one))
    np.testing.assert_array_equal(alike["red"], np.array([0, 51, 255] * 2, "u1"), strict=True)
    assert alike["intensity"].tolist() == [-100, 0, 300] * 2
    mixed = read_scan(build(tmp_path / "b.e57", one, other))
    np.testing.assert_allclose(mixed["blue"], [0, 0.2, 1] * 2, rtol=1e-6)
    assert mixed["intensity"].tolist() == [0, 0.25, 1] * 2


def test_a_copy_is_a_ply_with_all_that_any_station_has(tmp_path):
    fields = {
        "returnIndex": np.array([0, 1, 255], "u1"),
        "returnCount": np.array([2, 2, 9], "u1"),
        "timeStamp": np.array([0.1, 0.2, 1e9 + 0.3]),
        "own:id": np.array([0, 1, 2**32 - 1], "u4"),
    }
    first = cartesian(np.eye(3) / 3 + ORIGIN) | fields, {"name": "Süd\nend_header"}
    second = (
        cartesian([[1, 2, 3]]) | {"own:id": np.array([-1], "i1")},
        {"pose": {"rotation": QUARTER_TURN}},
    )
    scan = read_scan(build(tmp_path / "a.e57", first, second))
    write_scan(tmp_path / "a.ply", scan, np.array([1, 2, 300, 0]), np.full(4, 0.5))
    copy = read_scan(tmp_path / "a.ply")
    assert np.array_equal(copy.xyz, scan.xyz) and copy.codes().tolist() == [1, 2, 300, 0]
    assert copy["return_number"].tolist() == [1, 2, 256, 1]
    assert copy["number_of_returns"].tolist() == [2, 2, 9, 1]
    assert copy["timeStamp"].tolist() == [0.1, 0.2, 1e9 + 0.3, 0]
    assert copy["own_id"].tolist() == [0, 1, 2**32 - 1, -1]
    assert copy["station"].tolist() == [0, 0, 0, 1] and (copy["class_confidence"] == 0.5).all()
    assert "comment station 0 name Süd end_header\n".encode() in copy.path.read_bytes()
    assert b"comment station 1 rotation_wxyz 0.707106781186547" in copy.path.read_bytes()


@needs_shared
def test_real_files_read_as_in_pye57_and_copy(tmp_path):
    with (SHARED / "formats/files.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"][:3] == "e57"]
    assert len(rows) == 7
    for row in rows:
        scan = read_scan(SHARED / "formats" / row["file"])
        assert len(scan) == int(row["points"])
        with pye57.E57(str(scan.path)) as file:
            parts = [file.read_scan(i, ignore_missing_fields=True) for i in range(file.scan_count)]
        theirs = np.hstack([[part[f"cartesian{axis}"] for axis in "XYZ"] for part in parts]).T
        np.testing.assert_allclose(scan.xyz[~np.isnan(scan.xyz[:, 0])], theirs, rtol=0, atol=1e-9)
        write_scan(tmp_path / "a.ply", scan, np.ones(len(scan)))
        copy = read_scan(tmp_path / "a.ply")
        np.testing.assert_array_equal(copy.xyz, scan.xyz)
        for field in scan.fields:
            np.testing.assert_array_equal(copy[field], scan[field], strict=True)


def checksum(page):
    """CRC-32C"""
    crc = 0xFFFFFFFF
    for byte in page:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "big")


@pytest.mark.parametrize(("count", "cause"), [(9_000_000_000, "too small"), (11, "truncated")])
def test_a_wrong_count_is_refused(tmp_path, count, cause):
    path = build(tmp_path / "a.e57", (cartesian(np.ones((10, 3))), {}))
    data = np.frombuffer(path.read_bytes(), "u1").reshape(-1, 1024)[:, :1020].tobytes()
    true, false = b'recordCount="10">\n' + b" " * 8, f'recordCount="{count}">\n'.encode()
    assert true in data
    pages = np.frombuffer(data.replace(true, false.ljust(len(true))), "u1").reshape(-1, 1020)
    path.write_bytes(b"".join(bytes(page) + checksum(bytes(page)) for page in pages))
    with pytest.raises(InputError, match=cause):
        read_scan(path)


def test_damage_gives_a_message_or_the_right_points(tmp_path):
    rng = np.random.default_rng(0)
    path = build(tmp_path / "a.e57", (cartesian(xyz := rng.random((200, 3))), {}))
    whole = path.read_bytes()
    for place in [*range(0, 48, 3), *rng.integers(len(whole), size=30)]:
        for data in (whole[:place], whole[:place] + b"\x7f" + whole[place + 1 :]):
            path.write_bytes(data)
            try:
                assert np.array_equal(read_scan(path).xyz, xyz)
            except InputError as error:
                assert "a.e57" in str(error) and "\n" not in str(error)


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds no points"):
        open_scan(build(tmp_path / "a.e57"))
    with pytest.raises(InputError, match="station 0 has no coordinates"):
        open_scan(build(tmp_path / "b.e57", ({"intensity": np.ones(3)}, {})))
    monkeypatch.setitem(sys.modules, "pye57", None)
    with pytest.raises(InputError, match=r"pip install 'pointmatch\[e57\]'"):
        open_scan(tmp_path / "a.e57")
