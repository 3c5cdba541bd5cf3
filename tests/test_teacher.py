"""The forest that gives every point a first answer, and how the network is taught with it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from pointmatch import PointMatchModule, ScanDataModule
from pointmatch.datasets import lessons
from pointmatch.geometry.groups import Groups
from pointmatch.io.clicks import Click, write_clicks
from pointmatch.supervision import examples, teacher
from pointmatch.supervision.nearness import RANGE, nearness
from pointmatch.supervision.shares import estimate_shares, sharpened, typicality
from pointmatch.supervision.spreading import WeakLabels
from pointmatch.supervision.teacher import Corrections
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
    monkeypatch.setattr(examples, "TILE", 16)
    assert (taught(cache_dir="other").lessons[0].argmax(axis=1) == whole).mean() > 0.99


def test_with_all_labels_it_learns_from_some_and_repeats_them_all(files, monkeypatch):
    monkeypatch.setattr(lessons, "MAX_CLICKS", 90)
    data = taught(clicks=None)
    assert share_right(data, 0) == 1
    labels = np.concatenate([weak.labels for weak in data.training_set.labels])
    assert data.lessons.shares == pytest.approx(np.bincount(labels) / len(labels), abs=1e-3)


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


@pytest.mark.parametrize("seed", range(3))
def test_the_true_shares_are_found_from_votes_that_take_the_classes_for_equally_common(seed):
    rng, truth = np.random.default_rng(seed), np.array([0.9, 0.08, 0.02, 0])
    x = rng.normal(2 * rng.choice(4, 20_000, p=truth), 1)
    timid = sharpened(np.exp(-((x[:, None] - [0, 2, 4, 99]) ** 2) / 4), 1)
    assert timid[:, 1].mean() > 0.25
    found = estimate_shares(timid, np.array([1, 1, 1, 0]) / 3)
    assert found == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("correction", Corrections._fields)
def test_each_correction_has_its_flag(files, correction):
    noise = np.random.default_rng(0).integers(255, size=3600).astype("u2")
    for seed, name in enumerate(("a.laz", "b.ply")):
        save(files / "train" / name, *landscape(seed), intensity=noise)
    xyz, codes = landscape(1)
    write_clicks(files / "clicks/b.txt", clicks_on(xyz, codes[::-1]))  # so that it has doubts
    data = taught()
    usual = data.lessons[1]
    data.serve(PointMatchModule(**{correction: 0}))
    assert not np.array_equal(data.lessons[1], usual)


@pytest.mark.parametrize("seed", range(3))
def test_clicks_on_the_border_of_their_classes_are_told_from_random_ones(seed):
    points = np.random.default_rng(seed).normal(size=(10_000, 3))
    labels = (points[:, 0] > 0.5).astype(int)
    random = np.concatenate([np.flatnonzero(labels == each)[:50] for each in (0, 1)])
    hard = np.append(random[::4], np.argsort(np.abs(points[:, 0] - 0.5))[:75])
    of_random, of_hard = (typicality(points[rows], labels[rows], points) for rows in (random, hard))
    assert of_random > 0.5 and of_hard == 0
