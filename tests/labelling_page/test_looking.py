import numpy as np
import pytest

from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click
from pointmatch.labelling.page.opened import Opened
from pointmatch.labelling.page.picking import Ray, pick
from pointmatch.labelling.page.picture import Answers, colourings
from pointmatch.labelling.page.view import View
from pointmatch.viz.colours import class_colours
from tests.scenes import countryside, landscape, save

DOWN = np.array([0, 0, -1.0])


def sheet(z, side=10):
    return np.array([(x, y, z) for x in range(side) for y in range(side)], np.float32)


@pytest.mark.parametrize(
    ("x", "y", "z"),
    [(2.1, 2, 20), (2.5, 2.5, 20), (4.7, 2, 0), (9.8, 5, 0), (15, 5, None)],
    ids=["on it", "between its points", "beside its edge", "a near miss", "nothing"],
)
def test_the_point_in_front_is_picked(x, y, z):
    points = np.vstack([sheet(0) + np.float32([0.5, 0.5, 0]), sheet(20, 5), sheet(40)])
    row = pick(Ray(np.array([x, y, 30.0]), DOWN), points, np.full(len(points), 0.4))
    assert (None if row is None else points[row, 2]) == z


def test_a_suggested_place_is_in_sight_even_under_a_ceiling(tmp_path):
    xyz = np.vstack([sheet(0, 60), sheet(4, 60)]).astype(float)
    view = View(Opened(save(tmp_path / "a.ply", xyz), 10_000))
    for point, is_cut in (([30.0, 30, 0], True), ([30.0, 30, 4], False)):
        place = view.cloud.local(np.array(point))
        assert (view.visit(place, view.camera) < 100) == is_cut
        assert np.abs(np.subtract(view.point_at(Ray.between(view.camera, place)), point)).max() <= 1


def test_a_large_scan_is_thinned_but_for_the_place_in_view(tmp_path, monkeypatch):
    monkeypatch.setattr("pointmatch.datasets.records.SAMPLE", 8_000)
    monkeypatch.setattr("pointmatch.labelling.page.opened.SKETCH", 300)
    xyz, _ = countryside(4)
    opened = Opened(save(tmp_path / "a.ply", xyz), 2_000)
    view, cloud = View(opened), opened.cloud
    assert len(view.picture.points) < 400
    cloud.sort()
    view.follow(view.camera, np.zeros(3))
    assert 1_500 < len(view.picture.points) < 2_500

    place = cloud.local(xyz[20_000]).astype(float)
    view.follow(place - 2 * DOWN, place)
    near = np.flatnonzero(np.abs(xyz - xyz[20_000])[:, :2].max(axis=1) < 4)
    shown = view.picture.records
    assert np.isin(near, shown["index"]).all() and len(np.unique(shown["index"])) == len(shown)
    assert len(shown) < 5_000 and (shown["xyz"] == xyz[shown["index"]]).all()
    assert cloud.nearest(tuple(xyz[20_001] + 0.001))["index"] == 20_001


def test_colours_spread_and_the_cut(tmp_path):
    xyz, codes = landscape()
    xyz[0] = np.nan
    roof = tuple(xyz[1:][codes[1:] == 6][0].tolist())
    rgb = {name: (40 * codes).astype(np.uint8) for name in ("red", "green", "blue")}
    opened = Opened(save(tmp_path / "a.ply", xyz, intensity=codes.astype("f4"), **rgb), 10_000)
    view, classes = View(opened), Classes.from_names(["ground", "roof"])
    opened.superpoints = codes.astype(np.int32)
    opened.answers = Answers(("roof",), np.zeros(len(xyz), np.int16), np.ones(len(xyz), "f2"))
    view.clicks = [Click("roof", roof), Click("?ground", tuple(xyz[codes == 2][1].tolist()))]
    assert (view.spread(classes) == np.where(codes[1:] == 6, 1, -1)).all()

    known = colourings(opened.cloud, True, True)
    assert len(known) == 6
    for by in known:
        colours = view.painting(by, classes).colours / view.picture.light / 255
        red = np.abs(colours - class_colours(classes)[1]).max(axis=1) < 0.01
        wanted = {"Prediction": True, "Superpoint": False, "Confidence": False}
        assert (red == wanted.get(by, codes[1:] == 6)).all(), by

    above = Ray(opened.cloud.local(np.array(roof)) - 20 * DOWN, DOWN)
    view.camera = above.origin
    assert view.click_at(above).name == "roof"
    view.cut(0.2)
    assert view.click_at(above) is None and view.picture.records["xyz"][:, 2].max() < 43


def test_one_point(tmp_path):
    view = View(Opened(save(tmp_path / "a.ply", np.ones((1, 3))), 1000))
    assert view.point_at(Ray.between(view.camera, np.zeros(3))) == (1, 1, 1)
    assert view.painting("Height", Classes((), ())).colours.shape == (1, 3)
