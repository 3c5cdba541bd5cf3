"""What breaks other tools."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from pointmatch import load_model, read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.io.clicks import Click, write_clicks
from tests.commands.running import FIT, pl, predicted, refusal
from tests.scenes import CLASSES, ORIGIN, SHARED, clicks_on, landscape, needs_shared, save

XYZ, CODES = landscape(2)
NOISE = np.random.default_rng(0).integers(256, size=len(XYZ))
LABELLED = [*FIT, "--data.clicks", "null", "--data.train", "own", "--data.val", "own"]


def colours(values):
    return dict.fromkeys(("red", "green", "blue"), values.astype("u2"))


@pytest.mark.parametrize(
    "xyz",
    [
        np.zeros((1, 3)),
        np.ones((500, 3)),
        np.array([[0, 0, 0], [9000, -9000, 50]]),
        np.arange(500)[:, None] * (0.1, 0, 0),
        np.arange(500)[:, None] * (0, 0, 0.05),
        (XYZ - ORIGIN) * (1, 1, 0),
    ],
    ids=["a point", "one place", "two points", "a line", "a pole", "flat"],
)
def test_degenerate_scans_train_and_predict(model, xyz):
    path = save("own/odd.las", ORIGIN + xyz, np.resize([2, 6], len(xyz)))
    assert set(predicted(model, path)) <= {2, 5, 6}
    assert "mIoU" in pl(*LABELLED, "--data.classes", CLASSES, "--trainer.max_steps", 2)


def test_a_flat_scan_is_ground(model):
    assert (predicted(model, save("flat.las", XYZ * (1, 1, 0))) == 2).mean() > 0.95


def test_duplicates_get_the_class_of_their_twin(model):
    twice = predicted(model, save("twice.las", np.vstack([XYZ, XYZ])))
    assert np.array_equal(twice, np.tile(predicted(model, "val/c.las"), 2))


def test_rows_without_coordinates_pass_through(model):
    holes = np.arange(0, len(XYZ), 9)
    for name, xyz in (("train/b.ply", landscape(1)[0]), ("holes.ply", XYZ)):
        save(name, np.insert(xyz, holes, np.nan, axis=0))
    codes, placed = predicted(model, "holes.ply"), np.insert(CODES > 0, holes, False)
    assert not codes[~placed].any()
    assert np.array_equal(codes[placed], predicted(model, save("clean.ply", XYZ)))
    assert "labels:        24 " in pl(*FIT, "--trainer.callbacks+", "pointmatch.ResultPicture")
    assert not predicted(model, save("none.ply", np.full((5, 3), np.nan))).any()


@pytest.mark.parametrize("away", [1000, 300_000])
def test_outliers_leave_the_rest_alone(model, away):
    stray = ORIGIN + away * np.vstack([np.eye(3), -np.eye(3)])
    codes = predicted(model, save("stray.las", np.vstack([XYZ, stray])))
    assert set(codes) == {2, 5, 6}
    assert np.mean(codes[: len(XYZ)] == predicted(model, "val/c.las")) > 0.97
    xyz, truth = landscape(0)
    save("train/a.laz", np.vstack([xyz, stray]), np.append(truth, [1] * 6))
    assert "labels:        24 " in pl(*FIT)


@pytest.mark.parametrize("point_format", [1, 6])
def test_withheld_points_and_noise_keep_their_class_and_disturb_nothing(model, point_format):
    kept = np.resize([7, 18, 9], 900)
    xyz = np.vstack([XYZ[:900] + np.array([0.1, 0, -3]), XYZ])
    codes = np.append(kept, CODES)
    path = save("noisy.laz", xyz, codes, point_format, withheld=codes == 9)
    found = predicted(model, path, "--confidence")
    assert np.array_equal(found, np.append(kept, predicted(model, "val/c.las")))
    assert np.array_equal(found, load_model(model).segment(read_scan(path)))
    sure = read_scan("out/noisy.laz")["class_confidence"]
    assert not sure[:900].any() and 1 / 3 <= sure[900:].min() < sure.max() <= 1
    scores = json.loads(pl("score", "out/noisy.laz", path, "--json"))
    assert scores["points"]["9"] == 0


def test_a_model_that_uses_a_noise_code_predicts_those_points(files):
    pl(*FIT, "--data.classes", {"ground": 2, "vegetation": 7, "building": 6})
    first = predicted("run/model.ckpt", save("a.las", XYZ, np.full(len(XYZ), 7)))
    assert np.array_equal(first, predicted("run/model.ckpt", "val/c.las"))
    assert set(predicted("run/model.ckpt", save("b.las", XYZ, np.full(len(XYZ), 18)))) == {18}


def test_colour_of_any_depth_but_never_none(files):
    for seed, name in enumerate(("train/a.laz", "train/b.ply")):
        save(name, *landscape(seed), point_format=7, **colours(NOISE))
    assert "shape, colour" in pl(*FIT)
    low, high = (save(f"{k}.las", XYZ, None, 7, **colours(NOISE * k)) for k in (1, 257))
    assert np.array_equal(predicted("run/model.ckpt", low), predicted("run/model.ckpt", high))
    for path in (save("black.las", XYZ, None, 7), "val/c.las"):
        assert "has no colour" in refusal("predict", "run/model.ckpt", path, "--output", "out")


def test_float_labels_with_gaps_zero_as_a_class_and_one_absent_from_validation(files):
    codes = np.select([CODES == 2, CODES == 6], [0, 40], 200).astype("f4")
    codes[::50] = np.nan
    save("own/a.ply", XYZ, scalar_Label=codes)
    save("val/c.ply", XYZ[codes != 40], scalar_Label=codes[codes != 40])
    classes = {"soil": 0, "hut": 40, "tree": 200}
    more = "--data.val", "val/c.ply", "--trainer.max_steps", 40
    assert re.search("hut +absent", pl(*LABELLED, "--data.classes", classes, *more))
    found = predicted("run/model.ckpt", save("b.ply", np.vstack([XYZ, [np.nan] * 3])))
    assert np.mean(found[:-1] == codes) > 0.85 and found[-1] == 1
    narrow = save("old.las", XYZ, point_format=1)
    assert "code 200" in refusal("predict", "run/model.ckpt", narrow, "--output", "out")


@pytest.mark.parametrize("flags", ["--data.crop_size 0.001", "--data.voxel_size 500"])
def test_crops_of_next_to_nothing(files, flags):
    """Too small to hold a neighbour, or one voxel at every level and one superpoint."""
    pl(*FIT, *flags.split(), "--data.batch_size", 1, "--data.unit", "m")
    assert set(predicted("run/model.ckpt", "val/c.las", "--unit", "m")) <= {2, 5, 6}


def test_more_superpoints_than_16_bits_hold(model):
    xyz = ORIGIN + 2.5 * np.mgrid[:260, :260, :1].reshape(3, -1).T
    path = save("many.las", xyz, np.resize([2, 6], len(xyz)))
    assert prepare_scene(read_scan(path), load_model(model).spec).superpoints.max() > 2**16
    validated = pl("validate", "--ckpt_path", model, "--data.val", path)
    assert re.search(r"purity +100\.0", validated) and len(predicted(model, path)) == len(xyz)


def test_names_beyond_ascii_in_a_folder_that_is_not_written_to(files):
    folder = Path("données 測量")
    path = save(folder / "Forêt.LAZ", XYZ)
    names = {"ground": "sol", "vegetation": "forêt", "building": "建物"}
    clicks = [Click(names[each.name], each.xyz) for each in clicks_on(XYZ, CODES)]
    write_clicks(folder / "fore\u0302t.TXT", clicks)  # as a Mac spells it
    folder.chmod(0o555)
    before = folder.stat().st_mtime_ns
    assert "建物" in pl(*FIT, "--data.train", folder, "--data.clicks", folder)
    assert "forêt = 23" in pl("predict", "run/model.ckpt", folder, "--output", "sortie é")
    assert len(read_scan(Path("sortie é", path.name))) == len(XYZ)
    assert folder.stat().st_mtime_ns == before  # the superuser could have written


@needs_shared
def test_real_awkward_scans_predict(model):
    pl("predict", model, SHARED / "lidarhd/awkward", "--output", "out", "--fast")
    assert len(list(Path("out").iterdir())) == 3
    assert np.mean(read_scan("out/fields.laz").codes() == 2) > 0.9


@needs_shared
@pytest.mark.parametrize("kind", ["e57", "las", "pcd", "ply"])
def test_real_files_from_other_tools_predict(model, kind):
    folder = SHARED / "formats" / kind
    printed = pl("predict", model, folder, "--output", "out", "--fast", "--unit", "m")
    assert len(list(Path("out").iterdir())) == len(list(folder.iterdir()))
    assert ("comes back as bunnyInt32.ply" in printed) == (kind == "e57")


def test_blank_returns_count_as_absent_and_the_scan_without_them_is_named(files):
    returns = dict.fromkeys(("return_number", "number_of_returns"), 1 + (NOISE > 99).astype("u1"))
    save("train/a.laz", *landscape(0), **returns)
    assert "returns (not in b.ply)" in pl("prepare", *FIT[1:])
    save("train/b.ply", *landscape(1), **returns)
    pl(*FIT)
    assert "has no returns" in refusal("predict", "run/model.ckpt", "val", "--output", "out")


@pytest.mark.parametrize("unlabelled", [-1, -100])
def test_a_bare_column_of_labels_is_never_taken_for_a_feature(files, unlabelled):
    table = np.column_stack([XYZ, np.where(NOISE > 30, CODES, unlabelled)])
    np.save("a.npy", table)
    np.savetxt("a.xyz", table, "%.3f %.3f %.3f %d")
    for scan in map(read_scan, ("a.npy", "a.xyz")):
        assert "intensity" not in scan and np.array_equal(scan.codes(), table[:, 3])
