"""Taking the hills out of a scan."""

import numpy as np
import pytest

from pointmatch import PointMatchModule, ScanDataModule, SSPCModule, read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.geometry.blocks import Block
from pointmatch.geometry.terrain import Terrain, fit_hills, lowest_points
from pointmatch.io.classes import Classes
from tests.scenes import CLASSES, save


def terrain(points):
    everywhere = Block(np.full(2, -np.inf), np.full(2, np.inf))
    return Terrain.joining([fit_hills(lowest_points(points), everywhere)]).at(points)


def town(seed):
    """In voxels: ground with a house and a hall, how high each point stands, and hills."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 200, (60_000, 2))
    house, hall = (np.abs(xy - at).max(axis=1) < side for at, side in ((40, 12), (130, 35)))
    turned = xy @ [1, 1j] * np.exp(2j * np.pi * rng.random())
    hills = 0.3 * turned.real + 15 * np.sin(turned.imag / 50 + rng.uniform(0, 7))
    return xy, 12.0 * house + 20 * hall, hills


@pytest.mark.parametrize("seed", range(4))
def test_hills_go_and_buildings_stay(seed):
    xy, above, hills = town(seed)
    points = np.column_stack([xy, above + hills])
    error = points[:, 2] - terrain(points) - above
    assert np.ptp(hills) > 50 and np.ptp(error) < 4


def test_the_order_of_the_points_does_not_matter():
    xy, above, hills = town(0)
    points = np.column_stack([xy, above + hills]).round(1)
    assert np.allclose(terrain(points)[::-1], terrain(points[::-1].copy()), atol=1e-6)


def test_on_a_hillside_no_ground_is_as_high_as_a_roof(tmp_path):
    xy, above, hills = town(1)
    scan = read_scan(save(tmp_path / "hill.ply", np.column_stack([xy, above + hills])))

    def highest_ground(level):
        scene = prepare_scene(scan, InputSpec(Classes.parse(CLASSES), 1, ("height",), level=level))
        return scene.features[scene.rows][above == 0].max()

    assert highest_ground(True) < 3 and highest_ground(False) > 10


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((1, 3)),
        np.arange(50.0)[:, None] * (0, 0, 1),
        np.arange(500.0)[:, None] * (1, 0, 0),
        np.array([[0, 0, 0], [1, 1, 0], [9e4, -9e4, 9e4]]),
    ],
    ids=["a point", "a pole", "a line", "an outlier"],
)
def test_a_scan_without_slopes_stays_as_it_is(points):
    assert np.abs(terrain(points)).max() < 1e-6


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        (PointMatchModule, {}, (True, 3000, 8)),
        (SSPCModule, {}, (False, 10_000, 4)),
        (SSPCModule, {"level": True, "crop_points": 9, "batch_size": 2}, (True, 9, 2)),
    ],
)
def test_each_method_gets_its_own_usual_data(files, model, settings, expected):
    data = ScanDataModule("train", "clicks", **settings)
    assert data.spec  # as a notebook may look at it first
    data.serve(model())
    loader = data.train_dataloader()
    assert (data.spec.level, loader.dataset.max_points // 3, loader.batch_size) == expected
