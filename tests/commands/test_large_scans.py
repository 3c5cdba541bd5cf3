"""Scans that are taken in blocks. The sizes are turned down, so that a small one is many."""

import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from pointmatch import load_model, read_scan
from pointmatch.datasets import parts, records
from pointmatch.geometry import blocks, frame, store
from pointmatch.inference.classifying import Prediction
from pointmatch.io import scan
from pointmatch.io.clicks import write_clicks
from pointmatch.io.formats import las
from pointmatch.methods.devices import taking_turns
from tests.commands.running import FIT, pl, predicted
from tests.scenes import clicks_on, countryside, save

XYZ, CODES = countryside(7)
BRIGHT = (CODES * 40 + np.random.default_rng(0).integers(60, size=len(CODES))).astype("u2")


@pytest.fixture
def small_blocks(monkeypatch):
    sizes = {"SQUARE": 64, "BUCKET": 32, "BLOCK": 20_000, "SEAMLESS": 0, "BATCH": 30_000}
    sizes |= {"SAMPLE": 20_000, "SMALL": 0, "CHUNK": 25_000, "WINDOW": 30, "_IN_MEMORY": 1}
    for module in (parts, records, blocks, frame, store, las, scan):
        for name in sizes.keys() & vars(module):
            monkeypatch.setattr(module, name, sizes[name])


@pytest.mark.parametrize("flags", [[], ["--fast"]])
def test_blocks_agree_with_one_piece(model, small_blocks, monkeypatch, flags):
    order = np.random.default_rng(0).permutation(len(XYZ))
    path, loaded = save("wide.laz", XYZ[order]), load_model(model)
    assert len(parts.map_scenes(id, read_scan(path), loaded.preparation())) > 8
    codes = predicted(model, path, *flags)
    assert np.mean(codes == np.where(CODES == 4, 5, CODES)[order]) > 0.95
    monkeypatch.setattr(parts, "BLOCK", len(XYZ))
    monkeypatch.setattr(store, "BATCH", len(XYZ))
    assert np.mean(codes == loaded.segment(read_scan(path), fast=bool(flags))) > 0.9999


@pytest.mark.parametrize("config", ["scans.yaml", "scans_sspc.yaml"])
def test_a_fit_on_blocks_scores_as_the_commands_do(files, small_blocks, config):
    some = XYZ[:, 1] < XYZ[:, 1].min() + 40
    save("wide/a.laz", XYZ[some], CODES[some], intensity=BRIGHT[some])
    write_clicks(Path("wide/a.txt"), clicks_on(XYZ[some][::-97], CODES[some][::-97], 30))
    flags = "--data.train wide --data.clicks wide --data.val wide --trainer.max_steps 30"
    fit = ["fit", "--config", config, "--trainer.default_root_dir", "run", *flags.split()]
    printed = pl(*fit, "--data.crop_points", 1000, "--data.batch_size", 2)
    assert f"1, with {some.sum():,} points" in printed and "labels:        90 " in printed
    pl("predict", "run/model.ckpt", "wide", "--output", "out")
    scores = json.loads(pl("score", "out", "wide", "--model", "run/model.ckpt", "--json"))
    assert scores["miou"] == pytest.approx(json.loads(Path("run/scores.json").read_text())["miou"])
    assert scores["accuracy"] > 80


def test_windows_of_hills_join_without_a_step(model, small_blocks):
    def ground(scene):
        return scene.points[scene.rows[CODES[scene.indices] == 2], 2]

    loaded = load_model(model)
    found = parts.map_scenes(ground, read_scan(save("wide.las", XYZ)), loaded.preparation(True))
    assert np.ptp(XYZ[CODES == 2, 2]) > 15 and np.ptp(np.concatenate(found)) < 3


def test_several_devices_share_the_blocks(model, small_blocks):
    wide, models = read_scan(save("wide.las", XYZ)), [load_model(model) for _ in range(2)]
    used = set()
    for each in models:
        each.register_forward_hook(lambda module, *_: used.add(module))
    shared = Prediction.of(wide, models[0].preparation(True), taking_turns(models, True))
    assert len(used) == 2 and np.array_equal(shared.codes(), models[0].segment(wide, fast=True))


@pytest.mark.parametrize("command", ["predict", "validate", "score"])
def test_memory_does_not_follow_a_scan_that_grows_denser(model, small_blocks, command):
    def peak(copies):
        path = save(f"{copies}.las", XYZ[:14_400].repeat(copies, 0), CODES[:14_400].repeat(copies))
        words = {
            "predict": (model, path, "--output", "out", "--fast"),
            "validate": ("--ckpt_path", model, "--data.val", path),
            "score": (path, path),
        }
        tracemalloc.start()
        pl(command, *words[command])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert (peak(40) - peak(8)) / (32 * 14_400) < {"predict": 20, "validate": 40, "score": 1}[
        command
    ]


def test_the_clicks_of_each_scan_are_shown(files):
    clicks = Path("clicks/a.txt").read_text().splitlines()
    name, x, y, z = clicks[0].split(",")
    Path("clicks/a.txt").write_text("\n".join([f"{name},{x},{y},{float(z) - 0.25}", *clicks[2:]]))
    Path("clicks/b.txt").unlink()
    printed = pl(*FIT)
    assert re.search(r"building +ground +vegetation +median distance +largest", printed)
    assert re.search(r"a\.laz +4 +3 +4 +0\.00\d+ +0\.2\d* *\n +b\.ply +0 +0 +0 *\n", printed), (
        printed
    )
