"""What the tests of PLY, PCD and NPY share."""

import csv
import tracemalloc

import numpy as np
import pytest

from pointmatch import InputError, read_scan, write_scan
from tests.scenes import SHARED


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("pointmatch.io.formats.records.CHUNK", 7)


def random_values(rng, dtype, shape):
    """Over the whole range of a type of whole numbers, or with all the digits of a float."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0, 1000, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def copied(scan, path, confidence=True, seed=0):
    """A copy, which gives the classes and the confidence that were written."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(100, size=len(scan))
    sure = rng.uniform(0.1, 1, len(scan)).astype("f4") if confidence else None
    write_scan(path, scan, codes, sure)
    copy = read_scan(path)
    assert np.array_equal(copy.codes(), codes)
    assert copy.xyz.tobytes() == scan.xyz.tobytes()
    assert not confidence or np.array_equal(copy["class_confidence"], sure)
    return copy


def real_files(folder):
    with (SHARED / "formats/files.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"][:3] == folder]
    assert rows
    return [(SHARED / "formats" / row["file"], int(row["points"])) for row in rows]


def refused_at_once(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read_scan(path).faces()
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def check_damage(path, seed, exact=True):
    """A cut file gives an InputError or the right points, and a changed one no other error."""
    rng, whole, xyz = np.random.default_rng(seed), path.read_bytes(), read_scan(path).xyz
    for trial in range(60):
        data = bytearray(whole)
        if trial % 3:
            data[rng.integers(len(data))] = rng.choice([*b"0129 -\n", rng.integers(256)])
        else:
            del data[rng.integers(len(data)) :]
        path.write_bytes(data)
        try:
            scan = read_scan(path)
            scan.faces()
        except InputError as error:
            assert path.name in str(error)
            continue
        if not trial % 3:  # text that is cut within its last number is still a sound file
            np.testing.assert_array_equal(
                scan.xyz[: None if exact else -1], xyz[: len(xyz) - 1 + exact]
            )
        try:
            write_scan(path.with_stem("copy"), scan, np.ones(len(scan), int))
        except InputError as error:
            assert path.name in str(error)
        else:
            np.testing.assert_array_equal(read_scan(path.with_stem("copy")).xyz, scan.xyz)
