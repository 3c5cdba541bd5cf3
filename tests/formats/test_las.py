import csv
import errno
import io
import shutil
import subprocess

import laspy
import numpy as np
import pytest

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.files import open_scan
from pointmatch.io.formats import las
from pointmatch.io.source import Classified
from tests.formats.las_files import build, descriptor, patch, peek, random_rows, record
from tests.scenes import SHARED, landscape, needs_shared, save

KINDS = [
    (0, 0),
    (1, 1),
    (2, 2),
    (3, 2),
    (4, 3),
    (5, 3),
    (1, 4),
    *((kind, 4) for kind in range(6, 11)),
]
WAVES = record(b"LASF_Spec", 65535, b"waves" * 20, extended=True)
NOTE = record(b"someone", 1, b"a note", extended=True)
both = pytest.mark.parametrize("suffix", [".las", ".laz"])


def copied(path, name, confidence=False):
    scan = read_scan(path)
    codes = np.arange(len(scan)) % (scan.source.max_code + 1)
    sure = np.linspace(0, 1, len(scan), dtype="f4") if confidence else None
    write_scan(name, scan, codes, sure)
    copy = read_scan(name)
    assert np.array_equal(copy.codes(), codes) and np.array_equal(copy.xyz, scan.xyz)
    assert not confidence or np.array_equal(copy["class_confidence"], sure)
    for field in set(scan.fields) - {"classification", "class_confidence"}:
        assert copy[field].tobytes() == scan[field].tobytes(), field
    return copy


def rows_of(scan):
    return np.concatenate([chunk.rows for chunk in scan.chunks()])


@pytest.mark.parametrize(("point_format", "minor"), KINDS)
def test_a_way_through_laz_changes_no_byte(tmp_path, monkeypatch, point_format, minor):
    monkeypatch.setattr(las, "CHUNK", 70)
    vlrs = [
        record(b"LASF_Projection", 2112, b'PROJCS["x"]\0\0\0'),
        record(b"LASF_Spec", 4, descriptor("höhe", 3)),
        record(b"\xe9cole", 9, b"\xff" * 7),
    ]
    evlrs = {3: [WAVES], 4: [NOTE, WAVES]}.get(minor, [])
    path = build(
        tmp_path / "é.las", random_rows(200, point_format, 5), point_format, minor, vlrs, evlrs
    )
    packed = copied(path, tmp_path / "a.laz")
    if evlrs:
        assert packed.path.read_bytes()[peek(packed.path, 227, "<Q") :] == WAVES
    write_scan(tmp_path / "b.las", packed, read_scan(path).codes())
    assert (tmp_path / "b.las").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("point_format", "minor"), KINDS)
def test_laszip_reads_a_copy(tmp_path, point_format, minor):
    laszip = pytest.importorskip("laszip")
    path = build(tmp_path / "a.las", random_rows(300, point_format, 2), point_format, minor)
    rows = rows_of(copy := copied(path, tmp_path / "b.laz", confidence=True))
    with copy.path.open("rb") as file:
        theirs = bytearray(rows.size)
        laszip.LasUnZipper(file).decompress_into(theirs)
    assert theirs == rows.tobytes()


@both
@pytest.mark.skipif(not shutil.which("pdal"), reason="PDAL is not on PATH")
def test_pdal_reads_a_copy(tmp_path, suffix):
    copy = copied(save(tmp_path / "a.laz", *landscape()), tmp_path / f"b{suffix}", confidence=True)
    options = [
        "order=X,Y,Z,Classification,class_confidence",
        "keep_unspecified=false",
        "precision=7",
    ]
    command = ["pdal", "translate", copy.path, tmp_path / "c.csv"]
    subprocess.run([*command, *(f"--writers.text.{each}" for each in options)], check=True)
    ours = np.column_stack([copy.xyz, copy.codes(), copy["class_confidence"]])
    assert np.abs(np.loadtxt(tmp_path / "c.csv", delimiter=",", skiprows=1) - ours).max() < 1e-6


@needs_shared
def test_real_files_read_as_in_laspy_and_copy(tmp_path):
    with (SHARED / "formats/files.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"][:3] == "las"]
    assert len(rows) == 12
    for row in rows:
        path = SHARED / "formats" / row["file"]
        scan, theirs = read_scan(path), laspy.read(path)
        assert len(scan) == int(row["points"]) and np.array_equal(scan.xyz, theirs.xyz)
        for name in theirs.point_format.dimension_names:
            values = np.asarray(theirs[name])
            ours = (
                scan[name]
                if values.ndim == 1
                else np.column_stack([scan[f"{name}_{i}"] for i in range(values.shape[1])])
            )
            np.testing.assert_array_equal(ours, values, strict=True)
        copy = copied(path, tmp_path / path.name, confidence=True)
        assert np.array_equal(laspy.read(copy.path)["class_confidence"], copy["class_confidence"])


@pytest.mark.parametrize("point_format", [3, 8])
@pytest.mark.parametrize(
    "blocks", [1, 30, 100, 2**31, [50, 1, 99, 150], [100, 100, 100], [99, 0, 100, 100, 1]]
)
def test_blocks_of_any_size_come_in_small_chunks(tmp_path, monkeypatch, point_format, blocks):
    monkeypatch.setattr(las, "CHUNK", 100)
    rows = random_rows(300, point_format)
    scan = open_scan(build(tmp_path / "a.laz", rows, point_format, blocks=blocks))
    assert max(map(len, scan.chunks())) <= 100 and np.array_equal(rows_of(scan), rows)


def test_chunks_need_not_end_where_blocks_do(tmp_path, monkeypatch):
    monkeypatch.setattr(las, "CHUNK", 33_000)
    path = build(tmp_path / "a.las", np.tile(random_rows(5, 0), (22_000, 1)), 0)
    copy = copied(path, tmp_path / "b.laz")
    assert np.array_equal(laspy.read(copy.path).xyz, copy.xyz)


def test_a_table_whose_place_is_at_the_end(tmp_path):
    path = build(tmp_path / "a.laz", rows := random_rows(90, 1), 1, 2, blocks=40)
    start = peek(path, 96, "<I")
    path.write_bytes(path.read_bytes() + peek(path, start, "8s"))
    assert np.array_equal(rows_of(read_scan(patch(path, start, "<q", -1))), rows)


def test_the_one_stream_of_laszip_1(tmp_path):
    path = build(tmp_path / "a.laz", rows := random_rows(90, 1), 1, 2)
    start, data = peek(path, 96, "<I"), path.read_bytes()
    path.write_bytes(data[:start] + data[start + 8 : peek(path, start, "<Q")])
    assert np.array_equal(rows_of(read_scan(patch(path, 230 + 54, "<H", 1))), rows)
    copied(path, tmp_path / "b.laz")


def test_a_skim_gives_the_fields_asked_for(tmp_path):
    scan = read_scan(build(tmp_path / "a.laz", random_rows(200, 8, 1), 8))
    for field in scan.fields:
        (chunk,) = scan.source.skim([field])
        assert chunk[field].tobytes() == scan[field].tobytes(), field
        assert np.array_equal(chunk.xyz(), scan.xyz)


def test_copc_comes_back_as_plain_laz(tmp_path):
    vlrs, index = [record(b"copc", 1, bytes(160))], record(b"copc", 1000, bytes(32), extended=True)
    path = build(tmp_path / "a.laz", random_rows(90, 7), 7, 4, vlrs, [index, NOTE, WAVES], [60, 30])
    copy = copied(path, tmp_path / "b.laz").path
    assert b"copc" not in copy.read_bytes()
    assert copy.read_bytes()[peek(copy, 235, "<Q") :] == NOTE + WAVES and peek(copy, 243, "<I") == 2
    assert copy.read_bytes()[peek(copy, 227, "<Q") :] == WAVES


@both
def test_extra_bytes_of_every_kind_and_the_confidence_behind_them(tmp_path, suffix):
    described = [
        descriptor("confidence", 1) + descriptor("normal", 24, 8 | 16, scale=0.5, offset=3),
        descriptor("intensity", 1),
    ]
    rows, vlrs = random_rows(50, 6, 10), [record(b"LASF_Spec", 4, data) for data in described]
    scan = read_scan(build(tmp_path / f"a{suffix}", rows, vlrs=vlrs))
    assert " ".join(scan.fields[-7:]) == (
        "confidence normal_0 normal_1 normal_2 intensity_extra ExtraBytes_0 ExtraBytes_1"
    )
    assert np.array_equal(scan["normal_1"], rows[:, 33:35].copy().view("<i2")[:, 0] * 0.5 + 3)
    assert np.array_equal(scan["ExtraBytes_1"], rows[:, -1])
    copy = copied(scan.path, tmp_path / f"b{suffix}", confidence=True)
    assert copy.fields == [*scan.fields, "class_confidence"]
    assert b"".join(described) in copy.path.read_bytes()
    write_scan(tmp_path / f"c{suffix}", copy, np.ones(50), np.full(50, 0.25))
    again = read_scan(tmp_path / f"c{suffix}")
    assert again.fields == copy.fields and (again["class_confidence"] == 0.25).all()


def test_a_stale_record_of_extra_bytes_does_not_claim_the_confidence(tmp_path):
    vlrs = [record(b"LASF_Spec", 4, descriptor("gone", 9))]
    copy = copied(build(tmp_path / "a.las", random_rows(9, 6), vlrs=vlrs), tmp_path / "b.las", True)
    assert "gone" not in copy


def test_a_confidence_is_never_rounded(tmp_path):
    vlrs = [record(b"LASF_Spec", 4, descriptor("class_confidence", 1))]
    with pytest.raises(InputError, match="class_confidence that is no float"):
        copied(build(tmp_path / "a.las", random_rows(9, 6, 1), vlrs=vlrs), tmp_path / "b.las", True)


@both
@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("count", [1, 80, 99, 101, 5_000_000_000])
def test_a_wrong_count_is_refused(tmp_path, suffix, point_format, count):
    path = build(tmp_path / f"a{suffix}", random_rows(100, point_format), point_format, blocks=40)
    with pytest.raises(InputError, match=f"claims {count:,} points|cannot be decompressed"):
        read_scan(patch(path, 247, "<Q", count))


def test_a_count_in_the_old_place_serves(tmp_path):
    assert len(read_scan(patch(build(tmp_path / "a.las", random_rows(9, 1), 1), 247, "<Q", 0))) == 9


@pytest.mark.parametrize("padding", [bytes(300), b"made by a tool that signs its files" * 2])
def test_padding_is_no_points_and_is_kept(tmp_path, padding):
    path = build(tmp_path / "a.las", random_rows(9, 6))
    path.write_bytes(path.read_bytes() + padding)
    assert copied(path, tmp_path / "b.las").path.read_bytes().endswith(padding)


@pytest.mark.parametrize(
    ("place", "form", "value", "cause"),
    [
        (lambda _: 0, "4s", b"PK", "no LAS file"),
        (lambda _: 96, "<I", 2**32 - 1, "outside the file"),
        (lambda _: 100, "<I", 2**32 - 1, "the VLRs"),
        (lambda _: 104, "<B", 128 + 11, "no point format 11"),
        (lambda _: 105, "<H", 0, "too few"),
        (lambda _: 105, "<H", 60_000, "does not match"),
        (lambda _: 131, "<d", 0, "scales"),
        (lambda _: 243, "<I", 2**32 - 1, "the EVLRs"),
        (lambda _: 378 + 20, "<H", 60_000, "the VLRs"),
        (lambda _: 378 + 54 + 12, "<I", 0, "table does not match"),
        (lambda _: 378 + 54 + 12, "<I", 2**32 - 2, "claims 100 points"),
        (lambda path: peek(path, 235, "<Q") + 20, "<Q", 2**60, "the EVLRs"),
        (lambda path: peek(path, 96, "<I"), "<Q", 2**60, "table is missing"),
        (lambda path: peek(path, peek(path, 96, "<I"), "<Q") + 4, "<I", 2**32 - 1, "table claims"),
        (lambda path: peek(path, 96, "<I") + 8 + 30 + 4, "<I", 2**32 - 1, "size that it states"),
    ],
)
def test_a_lie_is_refused_on_opening(tmp_path, place, form, value, cause):
    path = build(tmp_path / "a.laz", random_rows(100, 6), evlrs=[NOTE], blocks=40)
    with pytest.raises(InputError, match=rf"a\.laz .*{cause}"):
        open_scan(patch(path, place(path), form, value))


@both
@pytest.mark.parametrize("point_format", [3, 7])
def test_damage_gives_a_message_or_points(tmp_path, capfd, suffix, point_format):
    rows, vlrs = random_rows(12, point_format, 2), [record(b"LASF_Spec", 4, descriptor("a", 3))]
    path = build(tmp_path / f"a{suffix}", rows, point_format, 4, vlrs, [NOTE], blocks=5)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for end in rng.integers(len(whole), size=30):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError):
            read_scan(path)
    for _ in range(150):
        data = bytearray(whole)
        data[rng.integers(90, len(whole))] = rng.choice([0, 255, rng.integers(256)])
        path.write_bytes(data)
        try:
            scan = read_scan(path)
        except InputError:
            continue
        assert len(scan) == 12
        copied(path, tmp_path / "b.las", confidence=True)
    assert not capfd.readouterr().err  # where Rust would panic


@both
@pytest.mark.parametrize("room", [100, 2000])
def test_a_full_disk_is_an_os_error(tmp_path, suffix, room):
    class Small(io.FileIO):
        def write(self, data):
            if super().write(data) and self.tell() > room:
                raise OSError(errno.ENOSPC, "No space left on device")

    source = las.LasSource(build(tmp_path / "a.las", random_rows(100, 6)))
    chunks = (Classified(chunk, np.ones(100, int), None) for chunk in source.chunks())
    with pytest.raises(OSError, match="No space"), Small(tmp_path / "b", "w") as stream:
        source.write(stream, suffix, chunks)
