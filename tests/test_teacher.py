"""The forest that gives every point a first answer, and how the network is taught with it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from pointmatch import PointMatchModule, ScanDataModule
from pointmatch.datasets import lessons
from pointmatch.datasets.lessons import Overview
from pointmatch.geometry.groups import Groups
from pointmatch.io.clicks import Click, write_clicks
from pointmatch.methods.teaching import Teaching
from pointmatch.supervision import teacher
from pointmatch.supervision.nearness import RANGE, nearness
from pointmatch.supervision.spreading import WeakLabels
from tests.scenes import CLASSES, ORIGIN, clicks_on, landscape, project, save


def taught(train="train", clicks="clicks", cache_dir="cache", **settings):
    data = ScanDataModule(train, clicks, classes=CLASSES, cache_dir=cache_dir, **settings)
    data.serve(PointMatchModule())
    return data


def share_right(data, number):
    training = data.training_set
    answers = data.lessons[number].argmax(axis=1)[training.scenes[number].rows]
    return (answers == training.truths[number]).mean()


def test_it_answers_for_a_scan_without_clicks_and_keeps_every_click(files):
    Path("clicks/b.txt").unlink()
    data = taught()
    assert share_right(data, 0) > 0.97 and share_right(data, 1) > 0.97
    weak = data.training_set.labels[0]
    assert (data.lessons[0][weak.rows, weak.labels] == 255).all()
    assert np.abs(data.lessons[1].sum(axis=1, dtype=int) - 255).max() <= 1


def test_it_never_sees_dense_labels_and_the_threads_do_not_matter(files, monkeypatch):
    monkeypatch.setattr(teacher, "_CHUNK", 100)
    honest = list(taught().lessons)
    project(files, relabel=np.random.default_rng(0).permutation)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 5)
    assert all(map(np.array_equal, honest, taught(cache_dir="other").lessons))


def test_its_answers_follow_the_clicks_and_outlive_the_cache(files):
    data = taught()
    before = data.lessons[1].copy()
    shutil.rmtree("cache")
    assert np.array_equal(data.lessons[1], before)
    for path in Path("clicks").iterdir():
        swapped = path.read_text().replace("ground", "x").replace("building", "ground")
        path.write_text(swapped.replace("x", "building"))
    assert share_right(taught(), 1) < 0.3


def test_a_crop_carries_the_answers_of_its_own_points(files):
    data = taught()
    for index in range(6):
        crop = data.samples(0)[index]
        low = crop.features[:, 1] < 1
        assert 0.2 < low.float().mean() < 0.95
        assert ((crop.answers.argmax(dim=1) == 0) == low).float().mean() > 0.97


def test_a_scan_of_many_tiles_gets_the_same_classes(files, monkeypatch):
    whole = taught().lessons[0].argmax(axis=1)
    monkeypatch.setattr(teacher, "_TILE", 16)
    assert (taught(cache_dir="other").lessons[0].argmax(axis=1) == whole).mean() > 0.99


def test_with_all_labels_it_learns_from_some_and_repeats_them_all(files, monkeypatch):
    monkeypatch.setattr(lessons, "MAX_CLICKS", 90)
    data = taught(clicks=None)
    assert share_right(data, 0) == 1
    assert data.lessons.overview.clicked == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    "xyz",
    [np.zeros((1, 3)), np.arange(99)[:, None] * (0.1, 0, 0), np.eye(3) * 1000],
    ids=["a point", "a line", "outliers"],
)
def test_odd_scans_get_answers(files, xyz):
    noise = np.arange(3600, dtype="u2")
    save(files / "odd/a.ply", *landscape(), intensity=noise)
    save(files / "odd/b.ply", xyz + ORIGIN, intensity=noise[: len(xyz)])
    write_clicks(files / "clicks/a.txt", clicks_on(*landscape()))
    write_clicks(files / "clicks/b.txt", [Click("ground", tuple((xyz[0] + ORIGIN).tolist()))])
    data = taught("odd", voxel_size=0.5, features=["height", "intensity"])
    assert np.abs(data.lessons[1].sum(axis=1, dtype=int) - 255).max() <= 1


def test_nearness_fades_with_distance_and_stops_at_a_change_or_a_gap():
    x = np.array([0.5, 1.5, 2.5, 3.5, 9.5], np.float32)
    weak = WeakLabels(np.full(5, -1), np.array([0]), np.array([1]))
    colours = np.array([[0.0], [0], [0], [2], [2]])
    found = nearness(x[:, None] * (1, 0, 0), Groups.by(np.arange(5)), colours, weak, classes=2)
    expected = np.exp([0, -1 / RANGE, -2 / RANGE, -3 / RANGE - 4, -np.inf])
    assert found[:, 1] == pytest.approx(expected, rel=1e-4) and not found[:, 0].any()


def test_a_class_that_is_rarer_than_its_clicks_loses_doubtful_points_and_gains_weight():
    sample = np.repeat([[250, 5, 0], [115, 140, 0], [5, 250, 0]], [90, 5, 5], axis=0)
    overview, doubtful = Overview(np.array([0.5, 0.5, 0]), sample), torch.tensor([[115, 140, 0]])
    plain, shifted = (Teaching.of(overview, k, k, torch.device("cpu")) for k in (0, 0.6))
    assert plain.targets(doubtful).argmax() == 1 and shifted.targets(doubtful).argmax() == 0
    assert plain.weights.tolist() == pytest.approx([1, 1, 1], abs=1e-3)
    assert shifted.weights[1] > 4 * shifted.weights[0] and shifted.weights.isfinite().all()
    shares = shifted.targets(torch.tensor(sample)).mean(dim=0)
    assert shares @ shifted.weights == pytest.approx(1, abs=0.01)
