import numpy as np
import pytest

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.files import open_scan
from pointmatch.io.source import NoPointsError
from tests.formats.records import (
    check_damage,
    copied,
    random_values,
    refused_at_once,
    small_chunks,  # noqa: F401
)

pytestmark = pytest.mark.usefixtures("small_chunks")


def saved(path, array):
    np.save(path, array)
    return read_scan(path)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("dtype", "with_class", "with_confidence"),
    [
        ("<f8", "<f8", "<f8"),
        (">f4", ">f4", ">f4"),
        ("<f2", "<f4", "<f4"),
        (">i4", ">i4", ">f8"),
        ("<u2", "<u2", "<f4"),
        ("u1", "<i2", "<f4"),
    ],
)
def test_a_table_keeps_its_values(tmp_path, dtype, with_class, with_confidence, order):
    rng = np.random.default_rng(0)
    for width in (3, 4, 5, 9):
        table = np.asarray(random_values(rng, np.dtype(dtype).name, (20, width)), dtype, order)
        scan = saved(tmp_path / "a.npy", table)
        assert np.array_equal(scan.xyz, table[:, :3]) and len(list(scan.chunks())) > 1
        assert all(np.array_equal(scan[f"column_{c + 1}"], table[:, c]) for c in range(3, width))
        steps = [(with_class, 1), (with_class, 1), (with_confidence, 2), (with_confidence, 2)]
        for step, (kind, added) in enumerate(steps):
            scan = copied(scan, tmp_path / f"{step}.npy", added == 2, seed=step)
            new = np.load(scan.path)
            assert (new.dtype, new.shape) == (kind, (20, width + added)) and new.flags[order]
            assert np.array_equal(new[:, :width], table)
            assert np.array_equal(new[:, -1], scan.codes())
        last = copied(scan, tmp_path / "b.npy", confidence=False)
        assert np.array_equal(np.load(last.path)[:, :-1], new[:, :-1])


def test_unnamed_columns_are_guessed_and_labels_stay(tmp_path):
    rng = np.random.default_rng(0)
    table = np.c_[rng.random((200, 3)), rng.integers(256, size=(200, 3)), np.arange(200) % 13]
    scan = saved(tmp_path / "a.npy", table)
    assert np.array_equal(scan.codes(), table[:, 6])
    copy = copied(scan, tmp_path / "b.npy")
    assert np.array_equal(copy["green"], table[:, 4]) and np.array_equal(copy["label"], table[:, 6])


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("own", [[], [("Classification", ">u2")]])
@pytest.mark.parametrize("align", [False, True])
def test_records_keep_their_fields(tmp_path, own, align):
    rng = np.random.default_rng(0)
    fields = [*own, ("東", "u1"), ("X", ">f8"), ("Y", "<f4"), ("Z", "i2"), ("normal", "f4", 3)]
    records = np.zeros(20, np.dtype([*fields, ("note", "U3")], align=align))
    for name, kind, *shape in fields:
        records[name] = random_values(rng, np.dtype(kind).name, (20, *shape))
    records["note"] = "a é"
    scan = saved(tmp_path / "a.npy", records)
    assert np.array_equal(scan.xyz[:, 0], records["X"]) and scan["X"].dtype.isnative
    assert np.array_equal(scan["normal_2"], records["normal"][:, 2]) and "note" not in scan
    copy = copied(copied(scan, tmp_path / "b.npy", seed=1), tmp_path / "c.npy")
    new = np.load(copy.path)
    assert new.dtype.names == (
        *records.dtype.names,
        "class_confidence",
        *["classification"][len(own) :],
    )
    for name in set(records.dtype.names) - {"Classification"}:
        np.testing.assert_array_equal(new[name], records[name], strict=True)


def test_nothing_is_rounded(tmp_path):
    scan = saved(tmp_path / "a.npy", np.array([[1, 2, 3, 2**60 + 1]]))
    assert np.load(copied(scan, tmp_path / "b.npy", confidence=False).path)[0, 3] == 2**60 + 1
    with pytest.raises(InputError, match="no room for the confidence"):
        copied(scan, tmp_path / "c.npy")
    with pytest.raises(InputError, match="from 0 to 16777216"):
        write_scan(
            tmp_path / "c.npy", saved(tmp_path / "a.npy", np.ones((1, 3), "f4")), [2**24 + 1]
        )


@pytest.mark.parametrize(
    "array",
    [
        np.array(1.0),
        np.ones(9),
        np.ones((9, 2)),
        np.ones((3, 100)),
        np.ones((4, 4, 3)),
        np.ones((4, 3), complex),
        np.ones((4, 3), object),
        np.ones(4, [("x", "f4"), ("y", "f4")]),
        np.ones(4, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("note", object)]),
    ],
)
def test_other_arrays_hold_no_points(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(NoPointsError, match=r"a\.npy holds .* of shape"):
        open_scan(tmp_path / "a.npy")


def test_a_header_that_claims_too_much_or_nothing(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (900_000_000, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    refused_at_once(tmp_path / "a.npy", "claims 900,000,000 points")
    np.save(tmp_path / "a.npy", np.ones((0, 3)))
    refused_at_once(tmp_path / "a.npy", "is empty")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(3))
def test_damage_gives_a_message_or_the_right_points(tmp_path, seed):
    table = np.random.default_rng(seed).random((9, 4), "f4")
    np.save(tmp_path / "a.npy", [table, table.T, np.rec.fromarrays(table.T, names=[*"xyzw"])][seed])
    check_damage(tmp_path / "a.npy", seed)
