import struct

import lzf
import numpy as np
import pytest
from pypcd4 import Encoding, MetaData, PointCloud

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.formats.lzf import compress, decompress
from tests.formats.records import (
    check_damage,
    copied,
    random_values,
    real_files,
    refused_at_once,
    small_chunks,  # noqa: F401
)
from tests.scenes import needs_shared

pytestmark = pytest.mark.usefixtures("small_chunks")
KINDS = ["ascii", "binary", "binary_compressed"]
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
XYZ = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\n"


def random_pcd(path, seed, kind):
    """Organised, with a row that has no place."""
    rng = np.random.default_rng(seed)
    types = {axis: rng.choice(["f4", "f8"]) for axis in "xyz"}
    types |= {name: rng.choice(TYPES) for name in ("label", "confidence", "t")}
    types |= {"Classification": "u1"} if seed % 2 else {}
    names = rng.permutation(list(types)).tolist()
    records = np.zeros(40, [(name, types[name]) for name in names])
    for name in names:  # repeated, as pypcd4 saves binary where LZF gains nothing
        records[name] = random_values(rng, types[name], 20).repeat(2)
    records[["x", "y", "z"]][3] = (np.nan,) * 3
    header = MetaData(
        fields=names,
        size=[int(types[name][1]) for name in names],
        type=[types[name][0].upper() for name in names],
        count=[1] * len(names),
        **{"points": 40, "width": 8, "height": 5, "viewpoint": (1, 2, 3, 0, 1, 0, 0)},
    )
    PointCloud(header, records).save(path, Encoding(kind))
    assert f"DATA {kind}\n".encode() in path.read_bytes()
    return path


def by_hand(path, head, data):
    path.write_bytes(head.encode() + data)
    return path


def check_with_pypcd4(scan, copy):
    old, new = PointCloud.from_path(scan.path), PointCloud.from_path(copy.path)
    for key in ("width", "height", "viewpoint", "points", "data", "version"):
        assert getattr(old.metadata, key) == getattr(new.metadata, key)
    for name in old.pc_data.dtype.names:
        own = name.replace("__000", "_")
        np.testing.assert_array_equal(scan[own], old.pc_data[name], strict=True)
        assert (
            name == "Classification" or old.pc_data[name].tobytes() == new.pc_data[name].tobytes()
        )
    assert np.array_equal(new.pc_data[copy.code_field()], copy.codes())
    assert np.array_equal(new.pc_data["class_confidence"], copy["class_confidence"])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_any_layout_is_read_and_copied(tmp_path, kind, seed):
    scan = read_scan(random_pcd(tmp_path / "a.pcd", seed, kind))
    assert np.isnan(scan.xyz[3]).all() and len(list(scan.chunks())) > 1
    copy = copied(scan, tmp_path / "b.pcd")
    check_with_pypcd4(scan, copy)
    again = copied(copy, tmp_path / "c.pcd", seed=1)
    assert again.fields == copy.fields and copy.source.max_code == (255 if seed % 2 else 2**32 - 1)
    assert copied(again, tmp_path / "d.pcd").path.read_bytes() == copy.path.read_bytes()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_a_message_or_the_right_points(tmp_path, kind, seed):
    check_damage(random_pcd(tmp_path / "a.pcd", seed, kind), seed, exact=kind != "ascii")


@needs_shared
def test_real_files(tmp_path, monkeypatch):
    monkeypatch.setattr("pointmatch.io.formats.records.CHUNK", 5000)
    for path, count in real_files("pcd"):
        scan = read_scan(path)
        assert len(scan) == count
        check_with_pypcd4(scan, copied(scan, tmp_path / "copy.pcd"))
    for kind in KINDS:
        scan = read_scan(path.with_name(f"pypcd4_{kind}.pcd"))
        assert [scan[name][0] for name in ("red", "green", "blue")] == [0x80, 0x80, 0xE0]


@pytest.mark.parametrize(
    ("name", "kind", "word"),
    [
        ("rgb", "F", "1.8475279e-40"),
        ("rgb", "F", "16909060"),
        ("rgb", "F", "4278321924"),
        ("rgb", "U", "131844"),
        ("rgba", "U", "4278321924"),
    ],
)
def test_packed_colour_in_text(tmp_path, name, kind, word):
    head = f"FIELDS x y z {name}\nSIZE 4 4 4 4\nTYPE F F F {kind}\nPOINTS 2\nDATA ascii\n"
    scan = read_scan(by_hand(tmp_path / "a.pcd", head, f"0 0 0 0\n1 1 1 {word}\n".encode()))
    for each in (scan, copied(scan, tmp_path / "b.pcd")):
        assert [each[name].tolist() for name in ("red", "green", "blue")] == [
            [0, 2],
            [0, 3],
            [0, 4],
        ]


@pytest.mark.parametrize("kind", [*KINDS, "binary_compressed, without the padding"])
def test_padding_and_fields_of_several_values(tmp_path, kind):
    head = (
        "FIELDS x y z _ normal _ intensity\nSIZE 4 4 4 1 2 1 4\nTYPE F F F U I U F\n"
        f"COUNT 1 1 1 4 3 1 1\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA {kind.split(',')[0]}\n"
    )
    records = np.array(
        [(1, 2, 3, 9, (4, 5, 6), 9, 7), (11, 12, 13, 9, (14, 15, 16), 9, 17)],
        "f4,f4,f4,4u1,3i2,u1,f4",
    )
    names = ["f0", "f1", "f2", "f4", "f6"] if "without" in kind else records.dtype.names
    columns = b"".join(records[name].tobytes() for name in names)
    block = lzf.compress(columns, 999)
    data = {
        "ascii": b"1 2 3 9 9 9 9 4 5 6 9 7\n11 12 13 9 9 9 9 14 15 16 9 17\n",
        "binary": records.tobytes(),
    }.get(kind, struct.pack("<II", len(block), len(columns)) + block)
    scan = read_scan(by_hand(tmp_path / "a.pcd", head, data))
    assert scan.fields == ["x", "y", "z", "normal_0", "normal_1", "normal_2", "intensity"]
    for each in (scan, copied(scan, tmp_path / "b.pcd")):
        assert [each[name][1] for name in scan.fields] == [*range(11, 18)]


def test_an_old_header_and_its_comments(tmp_path):
    head = "\ufeff# .PCD v.5, Zürich\r\nCOLUMNS x y z\r\n\r\nPOINTS 2\r\nDATA ascii\r\n"
    scan = read_scan(by_hand(tmp_path / "a.pcd", head, b"1.50 2 3\r\nnan nan nan\r\n"))
    write_scan(tmp_path / "b.pcd", scan, [7, 0])
    fields = "FIELDS x y z classification\r\nSIZE 4 4 4 4\r\nTYPE F F F U\r\nCOUNT 1 1 1 1"
    expected = head.replace("COLUMNS x y z", fields) + "1.50 2 3 7\r\nnan nan nan 0\r\n"
    assert (tmp_path / "b.pcd").read_bytes() == expected.encode()


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (XYZ + "POINTS 1\nDATA ascii", "more than its 1 points"),
        (XYZ + "POINTS 3\nDATA ascii", "holds 2 of its 3"),
        (XYZ + "WIDTH 2\nHEIGHT 2\nPOINTS 2\nDATA ascii", "line 6: POINTS must be WIDTH times"),
        (XYZ + "POINTS 2\nDATA zip", "line 5: DATA must be"),
        (XYZ + "COUNT 1 1\nPOINTS 2\nDATA ascii", "line 4: COUNT has 2 values"),
        (XYZ + "COUNT 1 1 999999999\nPOINTS 2\nDATA ascii", "line 4: COUNT"),
        (XYZ + "POINTS 2", "line 5: '1.5' does not belong"),
        (XYZ.replace("F F F", "F F X") + "POINTS 2\nDATA ascii", "line 3: TYPE"),
        (XYZ.replace("F F F", "I F F") + "POINTS 2\nDATA ascii", "line 6: x .* 1.5"),
        ("FIELDS a b c\nPOINTS 2\nDATA ascii", "lacks the fields x, y and z"),
        *[(f"{XYZ}POINTS 300000000\nDATA {kind}", "claims 300,000,000") for kind in KINDS],
    ],
)
def test_bad_headers(tmp_path, head, cause):
    with pytest.raises(InputError, match=rf"a\.pcd.*{cause}"):
        read_scan(by_hand(tmp_path / "a.pcd", head, b"\n1.5 2.0 3.0\n4.0 5.0 6.0\n"))


def test_a_block_that_claims_more_than_lzf_can_give(tmp_path):
    head = XYZ + "POINTS 300000000\nDATA binary_compressed\n"
    data = struct.pack("<II", 1000, 12 * 300_000_000) + bytes(1000)
    refused_at_once(by_hand(tmp_path / "a.pcd", head, data), "claims 300,000,000")


@pytest.mark.parametrize("seed", range(20))
def test_lzf_agrees_with_liblzf_and_stays_within_its_arrays(seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(rng.choice([1, 2, 20, 256]), size=1 + seed**3, dtype="u1")
    data = np.tile(data.repeat(rng.choice([1, 300] if seed < 9 else [1])), rng.integers(1, 4))
    ours, theirs = compress(data), lzf.compress(data.tobytes(), 2 * len(data) + 9)
    assert lzf.decompress(ours.tobytes(), len(data)) == data.tobytes()
    assert len(ours) < 1.2 * len(theirs) + 9
    block, room = np.frombuffer(theirs, "u1").copy(), np.full(len(data) + 300, 255, "u1")
    out = room[: len(data)]
    assert decompress(block, out) and np.array_equal(out, data)
    assert not decompress(block[:-1], out) and not decompress(block, out[:-1])
    for _ in range(20):
        block[rng.integers(len(block))] = rng.integers(256)
        if decompress(block, out):
            assert lzf.decompress(block.tobytes(), len(data)) == out.tobytes()
    assert (room[len(data) :] == 255).all()
