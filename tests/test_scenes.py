"""Preparing a scan: its grid, features, superpoints and cache."""

import shutil

import numpy as np
import psutil
import pytest
from scipy import ndimage

from pointmatch import ScanDataModule, read_scan
from pointmatch.datasets.cached_scans import CachedScan
from pointmatch.datasets.furniture import CLASSES as FURNITURE
from pointmatch.datasets.furniture import generate_room
from pointmatch.datasets.parts import Preparation, prepare_scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.survey import Survey, choose_voxel_size
from pointmatch.geometry.grid import Grid, Points
from pointmatch.geometry.heights import WINDOWS, heights
from pointmatch.geometry.shape import local_shape
from pointmatch.geometry.tiles import tiles
from pointmatch.io.classes import Classes
from pointmatch.superpoints.purity import pure_points
from tests.scenes import CLASSES, ORIGIN, landscape, save


def spec(voxel_size=0.5, features=("height", "shape")):
    return InputSpec(Classes.parse(CLASSES), voxel_size, features)


@pytest.fixture
def scan_of(tmp_path):
    return lambda xyz, **fields: read_scan(save(tmp_path / "scan.ply", xyz, **fields))


@pytest.mark.parametrize("seed", range(5))
def test_each_point_is_stood_for_in_its_own_voxel(scan_of, seed):
    rng = np.random.default_rng(seed)
    size = float(rng.choice([0.01, 0.1, 0.5]))
    clumps = rng.uniform(-30_000, 30_000, (20, 1, 3)) + rng.normal(0, 2, (20, 200, 3))
    xyz = (ORIGIN + size * clumps.reshape(-1, 3)).round(2)
    scene = prepare_scene(scan_of(xyz), spec(size))
    assert np.ptp(scene.points[scene.rows] - xyz / size, axis=0).max() < 1  # a cell, either way
    assert np.isfinite(scene.features).all()


@pytest.mark.parametrize("seed", range(5))
def test_tiles_hold_each_point_once_with_all_around_it(seed):
    points = np.random.default_rng(seed).normal(0, 30, (2000, 3)).astype(np.float32)
    points = points[np.argsort(np.floor(points[:, 0]), kind="stable")]
    owned = []
    for rows, inner in tiles(points, side=16, overlap=4):
        owned += rows[inner].tolist()
        near = np.abs(points[:, :2] - points[rows[inner][0], :2]).max(axis=1) < 4
        assert set(np.flatnonzero(near)) <= set(rows)
    assert sorted(owned) == list(range(2000))


def test_a_slope_is_ground_and_a_box_on_it_is_not():
    x, y = np.mgrid[:200, :200].reshape(2, -1) + 0.5
    box = (np.abs(x - 100) < 5) & (np.abs(y - 100) < 5)
    found = heights(np.column_stack([x, y, 0.2 * x + 10 * box]).astype(np.float32), -9.0)[:, 1]
    assert found[box].min() > 8 and found[~box & (x < 180)].max() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_heights_are_those_of_a_plain_opening(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, rng.uniform(1, 150, 3), (3000, 3)).astype(np.float32)
    x, y = points[:, :2].astype(int).T
    lowest = np.full((150, 150), np.inf, np.float32)
    np.minimum.at(lowest, (x, y), points[:, 2])
    for size, found in zip(WINDOWS, heights(points, -1.0).T, strict=True):
        eroded = np.where(np.isinf(lowest), -np.inf, ndimage.minimum_filter(lowest, size))
        assert np.array_equal(found, points[:, 2] - ndimage.maximum_filter(eroded, size)[x, y])


def test_the_shapes_of_a_plane_and_a_line():
    u, v = np.random.default_rng(0).uniform(0, 10, (2, 20_000))

    def shape(*axes):
        grid = Grid.of([Points(np.column_stack(axes), np.empty((len(u), 0)), None, u > 0)])
        return local_shape(grid.points, grid.voxels)

    plane = shape(u, v, 0.5 * u)
    assert np.allclose(plane.normals, np.array([-1, 0, 2]) / 5**0.5, atol=0.02)
    assert np.median(plane.dimensions[:, 1]) > 0.7
    assert np.median(shape(u, 0 * u, 0 * u).dimensions[:, 0]) > 0.9


def test_superpoints_are_purer_than_a_grid_of_as_many_cells(scan_of):
    room = generate_room(np.random.default_rng(0))
    scene = prepare_scene(scan_of(room.xyz), spec(0.05))
    parts = scene.superpoints[scene.rows]
    for side in np.geomspace(1, 0.05, 60):
        cells = np.unique(room.xyz // side @ (1e6, 1e3, 1), return_inverse=True)[1]
        if cells.max() >= parts.max():
            break
    ours, grid = (len(parts) - pure_points(p, room.labels, len(FURNITURE)) for p in (parts, cells))
    assert ours < 0.7 * grid


def test_the_voxel_size_follows_the_unit(scan_of):
    xyz = landscape()[0] - ORIGIN
    metres, millimetres = (choose_voxel_size([Survey.of(scan_of(xyz * k))]) for k in (1, 1000))
    assert 0.4 < metres < 1 and millimetres == pytest.approx(1000 * metres)


def test_only_features_that_every_scan_has_are_chosen(files):
    noise = np.random.default_rng(0).integers(255, size=3600).astype("u1")
    colour = dict.fromkeys(("red", "green", "blue"), noise)
    save(files / "train/a.laz", *landscape(0), point_format=7, intensity=noise)  # all black
    save(files / "train/b.ply", *landscape(1), intensity=noise, **colour)
    assert ScanDataModule("train", "clicks").spec.features == ("height", "shape", "intensity")


def test_colour_depth_and_intensity_scale_do_not_matter(scan_of):
    xyz, noise = landscape()[0], np.random.default_rng(0).integers(256, size=3600)

    def features(scale):
        fields = dict.fromkeys(("red", "green", "blue", "intensity"), (noise * scale).astype("u2"))
        return prepare_scene(scan_of(xyz, **fields), spec(0.5, ("colour", "intensity"))).features

    assert np.allclose(features(1), features(257), atol=1e-4)


def cached_scene(scan, spec, folder):
    kept, (name,) = CachedScan.of(scan, Preparation(spec), None, folder)
    return kept.scene(name)


def test_scans_hold_no_files_open_and_outlive_their_cache(files):
    data = ScanDataModule("train", "clicks", "val", cache_dir="cache")
    data.prepare()
    first = data.samples(0)[0]
    assert not [each for each in psutil.Process().open_files() if each.path.endswith(".npy")]
    shutil.rmtree("cache")
    assert data.samples(0)[0].points.equal(first.points)


def test_the_cache_follows_content_and_settings_and_mends_itself(scan_of, tmp_path):
    cache, scan = tmp_path / "cache", scan_of(landscape()[0])
    expected = prepare_scene(scan, spec())
    cached_scene(scan, spec(), cache)
    entry = max(cache.glob("*/*.npy"), key=lambda path: path.stat().st_size)
    written = entry.stat().st_mtime_ns
    assert np.array_equal(cached_scene(scan, spec(), cache).features, expected.features)
    assert entry.stat().st_mtime_ns == written
    entry.write_bytes(entry.read_bytes()[:-100])
    assert np.array_equal(cached_scene(scan, spec(), cache).rows, expected.rows)
    cached_scene(scan, spec(0.7), cache)
    cached_scene(scan_of(landscape(1)[0]), spec(), cache)
    assert len(list(cache.glob("*/*.npy"))) == 2 * 3
