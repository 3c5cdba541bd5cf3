"""Scans and clicks without files."""

import numpy as np
import pytest
import torch

from pointmatch import (
    InputError,
    PointMatchModule,
    ScanDataModule,
    make_scan,
    read_scan,
    write_scan,
)
from tests.scenes import CLASSES, clicks_on, landscape
from tests.test_python_interface import fit, pytestmark  # noqa: F401

XYZ, CODES = landscape()
RGB = np.random.default_rng(0).random(XYZ.shape)


def rows(seed):
    return [(click.name, *click.xyz) for click in clicks_on(*landscape(seed))]


def test_arrays_train_as_their_files_do(files):
    def answers(**given):
        torch.manual_seed(0)
        fit(model := PointMatchModule(widths=(4, 8)), **given)
        return model.predict_proba(torch.tensor(XYZ))

    expected, first, second = answers(), read_scan("train/a.laz"), landscape(1)[0]
    assert expected.shape == (3600, 3) and np.allclose(expected.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(answers(train=[first.xyz, second], clicks=[rows(0), rows(1)]), expected)
    named = {"train": {"a": first, "b": make_scan(second)}, "clicks": {"b": rows(1), "a": rows(0)}}
    assert np.array_equal(answers(**named), expected)


def test_labels_in_arrays_train_and_validate(files):
    scan, model = make_scan(XYZ, labels=CODES), PointMatchModule(widths=(4, 8))
    trainer = fit(model, train=scan, clicks=None, val=scan, classes=CLASSES)
    trainer.validate(model, trainer.datamodule, verbose=False)
    codes = model.segment(scan)
    assert model.scores.accuracy == pytest.approx(
        100 * np.mean(codes == np.where(CODES == 4, 5, CODES))
    )
    assert np.array_equal(model.classes.to_codes(model.predict_proba(scan).argmax(axis=1)), codes)


def test_a_made_scan_is_saved_as_ply_and_keeps_no_tie_to_its_arrays(tmp_path):
    xyz = XYZ.copy()
    scan = make_scan(xyz, colors=torch.tensor(RGB, requires_grad=True), intensity=CODES[:, None])
    xyz[:] = 0
    write_scan(tmp_path / "a.ply", scan, CODES)
    copy = read_scan(tmp_path / "a.ply")
    assert np.array_equal(copy.xyz, XYZ) and np.array_equal(copy["green"], RGB[:, 1])
    assert np.array_equal(copy.codes(), copy["intensity"])


def test_both_kinds_of_open3d_cloud():
    o3d = pytest.importorskip("open3d", exc_type=ImportError)
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(XYZ))
    cloud.colors = o3d.utility.Vector3dVector(RGB)
    for each in (cloud, o3d.t.geometry.PointCloud.from_legacy(cloud, o3d.core.float64)):
        scan = make_scan(each)
        assert np.array_equal(scan.xyz, XYZ) and np.array_equal(scan["blue"], RGB[:, 2])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: make_scan(XYZ.T), r"\(N, 3\)"),
        (lambda: make_scan(XYZ[:0]), "no points"),
        (lambda: make_scan(XYZ, colors=CODES), "colors must have shape"),
        (lambda: make_scan(XYZ, label=["a"] * 3600), "must hold numbers"),
        (lambda: ScanDataModule([XYZ, XYZ], rows(0)).spec, "2 scans, but 1 list"),
        (lambda: ScanDataModule({"a": XYZ}, {"b": rows(0)}).spec, "'b' have no scan"),
        (lambda: ScanDataModule(XYZ, [("a", 1, 2)]).spec, "click 0 of scan: expected"),
    ],
)
def test_what_does_not_fit_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
