"""Feet, millimetres and degrees."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pointmatch import load_model, read_scan
from pointmatch.datasets.survey import scale_for
from pointmatch.io.clicks import write_clicks
from tests.commands.running import FIT, pl, predicted, refusal
from tests.scenes import CLASSES, ORIGIN, clicks_on, landscape, save

XYZ, FOOT, US_FOOT = landscape(2)[0], 0.3048, 1200 / 3937


@pytest.mark.parametrize(
    ("crs", "metres"),
    [("EPSG:2222", FOOT), ("EPSG:2263", US_FOOT), ("EPSG:26918+6360", (1, 1, US_FOOT))],
)
def test_a_stated_unit_gives_the_classes_of_metres(model, crs, metres):
    path = save("feet.laz", XYZ / metres, crs=crs)
    codes = predicted(model, path, "--unit", "mm")  # which is only for those that state none
    assert np.mean(codes == predicted(model, "val/c.las")) > 0.998
    assert np.array_equal(read_scan("out/feet.laz").xyz, read_scan(path).xyz)


@pytest.mark.parametrize(("unit", "factor"), [("mm", 1000), ("cm", 100)])
def test_another_unit_that_is_not_stated_needs_the_flag(model, unit, factor):
    path = save("small.ply", XYZ * factor)
    assert "--unit" in refusal("predict", model, path, "--output", "out")
    codes = predicted(model, path, "--unit", unit)
    assert np.array_equal(codes, predicted(model, "val/c.las"))
    assert np.array_equal(codes, load_model(model).segment(read_scan(path), unit=unit))
    assert "unit must be one of" in refusal("predict", model, path, "--output=o", "--unit=yard")


def test_degrees_are_refused(model):
    xyz = (XYZ - ORIGIN) * (1e-5, 1e-5, 1) + (3.9, 43.6, 0)
    for path in (save("stated.las", xyz, crs="EPSG:4326"), save("bare.ply", xyz)):
        assert "degrees" in refusal("predict", model, path, "--output", "out")
        assert "degrees" in refusal(*FIT, "--data.clicks=null", "--data.train", path, *MAP)


MAP = "--data.classes", "{a: 0, b: 1}", "--data.label_field", "z"


def test_denser_and_sparser_scans_predict(model):
    rng = np.random.default_rng(0)
    for xyz in (rng.uniform(0, (0.5, 0.5, 0.001), (50_000, 3)), XYZ[::30], XYZ * (10, 10, 1)):
        assert set(predicted(model, save("other.ply", xyz))) <= {2, 5, 6}


def test_a_model_keeps_the_unit_that_it_was_trained_in(files):
    for seed, name in enumerate(("a.laz", "b.ply")):
        xyz, codes = landscape(seed)
        xyz = (xyz - ORIGIN) * 1000 if seed else xyz / FOOT
        save(Path("train", name), xyz, crs="EPSG:2222")
        write_clicks(Path("clicks", name).with_suffix(".txt"), clicks_on(xyz, codes))
    assert "--data.unit" in refusal(*FIT)
    assert "unit:          mm" in pl(*FIT, "--data.unit", "mm", "--trainer.max_steps", 40)
    model = "run/model.ckpt"
    assert 400 < load_model(model).spec.voxel_size < 1000
    assert "--unit" in refusal("predict", model, "val", "--output", "out")
    assert np.mean(predicted(model, "val/c.las", "--unit", "m")[landscape(2)[1] == 2] == 2) > 0.9


def test_a_model_that_was_told_no_unit_asks_where_feet_fit_it_better(files):
    path = save("bare.ply", XYZ / FOOT, landscape(2)[1])
    pl(*FIT, "--data.train", path, "--data.clicks=null", "--data.classes", CLASSES)
    model, stated = "run/model.ckpt", save("feet.laz", XYZ / FOOT, crs="EPSG:2222")
    assert "--unit m, or --unit ft" in refusal("predict", model, stated, "--output", "out")
    sure = [load_model(model).predict_proba(*each) for each in ([path], [stated, False, "ft"])]
    metres = load_model(model).predict_proba(stated, unit="m")
    assert 5 * np.abs(sure[0] - sure[1]).mean() < np.abs(sure[0] - metres).mean()


def test_an_older_model_converts_only_what_does_not_fit_it(files):
    model = load_model(Path(__file__).parents[1] / "data/format_1.ckpt")
    feet = read_scan(save("feet.laz", XYZ / FOOT, crs="EPSG:2222"))
    for size, expected in ((0.7, FOOT), (0.7 / FOOT, 1)):
        assert scale_for(feet, replace(model.spec, voxel_size=size), None) == pytest.approx(
            expected
        )
