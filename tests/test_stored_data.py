"""Files of every released format keep opening, with the same meaning. Never remake them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from augment import Cloud
from pointmatch import PointMatchModule, load_model, read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.io.clicks import read_clicks
from tests.commands.running import checkpoint, pl, refusal

DATA = Path(__file__).with_name("data")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def logits_of(model):
    scene = prepare_scene(read_scan(DATA / "format_1.laz"), model.spec)
    points, features = (
        torch.from_numpy(x).to(model.device) for x in (scene.points, scene.features)
    )
    with torch.no_grad():
        return model([Cloud(points, features, model.spec.kinds)]).cpu()[scene.rows]


def check_engines_agree(*engines):
    expected = torch.from_numpy(np.load(DATA / "format_1_logits.npy"))
    for engine in engines:
        model = load_model(DATA / "format_1.ckpt", engine).to(
            DEVICE if engine == "triton" else "cpu"
        )
        torch.testing.assert_close(logits_of(model), expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("engine", ["cpu", "reference", "triton"])
def test_a_format_1_checkpoint_gives_its_logits_from_every_feature(engine):
    if engine == "triton":
        pytest.importorskip("triton")
    check_engines_agree(engine)


def test_lightnings_loader_and_validation_take_a_format_1_checkpoint():
    path = DATA / "format_1.ckpt"
    model = PointMatchModule.load_from_checkpoint(path, map_location="cpu").eval()
    assert model.hparams == load_model(path).hparams and model.teacher is None
    assert torch.equal(logits_of(model), logits_of(load_model(path)))
    assert "mIoU" in pl("validate", "--ckpt_path", path, "--data.val", DATA / "format_1.laz")


def test_an_unfinished_format_1_run_goes_on_as_the_changelog_says(files):
    shutil.copytree(DATA / "format_1_run", "run")
    fit = "fit", "--config", "run/config.yaml"
    assert "--model.teacher_weight 0" in refusal(*fit)
    flags = "--ckpt_path run/last.ckpt --data.level false"
    assert flags in (DATA.parents[1] / "CHANGELOG.md").read_text()
    assert "Resuming" in pl(*fit, *flags.split())
    saved = checkpoint("run")
    assert saved["global_step"] == 8 and saved["hyper_parameters"]["optimizer"] == "adamw"


@pytest.mark.parametrize("engine", ["cpu", "reference"])
def test_a_format_1_sspc_checkpoint_gives_its_probabilities(engine):
    model = load_model(DATA / "format_1_sspc.ckpt", engine)
    scene = prepare_scene(read_scan(DATA / "format_1.laz"), model.spec)
    expected = np.load(DATA / "format_1_sspc_probabilities.npy")
    np.testing.assert_allclose(model.probabilities(scene)[scene.rows], expected, atol=2e-3)


def test_a_format_2_checkpoint_gives_its_probabilities_on_a_levelled_scan():
    model = load_model(DATA / "format_2.ckpt")
    scene = prepare_scene(read_scan(DATA / "format_1.laz"), model.spec)
    expected = np.load(DATA / "format_2_probabilities.npy")
    assert model.spec.level and model.point_head
    np.testing.assert_allclose(model.probabilities(scene)[scene.rows], expected, atol=2e-3)


def test_a_format_1_click_file_opens_whole():
    lines = [line.split(",") for line in (DATA / "format_1.txt").read_text().splitlines()]
    clicks = read_clicks(DATA / "format_1.txt")
    assert [(click.name, click.xyz) for click in clicks] == [
        (name, tuple(map(float, xyz))) for name, *xyz in lines
    ]
