"""SSPC-Net through the commands, and from Python."""

import contextlib
import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning as lightning
import torch

from pointmatch import PointMatchModule, ScanDataModule, SSPCModule, load_model, read_scan
from pointmatch.cli import main
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.scene import Scene
from pointmatch.inference import pieces
from pointmatch.io.clicks import Click, write_clicks
from tests.commands.probes import probe
from tests.commands.running import checkpoint, pl, refusal, same_weights
from tests.commands.test_two_ranks import diary, table, two_ranks
from tests.scenes import CLASSES, clicks_on, landscape, project, save

FIT = shlex.split(
    "fit --config scans_sspc.yaml --data.train train --data.clicks clicks --data.crop_points 1000"
    " --trainer.default_root_dir run --trainer.max_steps 12 --model.period 0.25"
    " --model.threshold 0.3 --data.batch_size 2 --trainer.accelerator cpu"
)
QUIET = [*FIT, "--trainer.callbacks", "null"]  # without the picture
ELSEWHERE = ["--trainer.default_root_dir", "other"]


def extended(run):
    return checkpoint(run)["pointmatch"]["sets"]["extended"]


def logged(column, run="run"):
    with Path(run, "logs/version_0/metrics.csv").open() as file:
        return [float(row[column]) for row in csv.DictReader(file) if row.get(column)]


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("sspc"))
    flags = "--trainer.max_steps", 100, "--model.threshold", 0.9, "--data.val", "val"
    with contextlib.chdir(folder):
        return folder, pl(*FIT, *flags)


@pytest.fixture
def printed(_trained, monkeypatch):
    monkeypatch.chdir(_trained[0])
    return _trained[1]


def test_a_fit_learns_extends_and_draws_it(printed):
    assert float(re.search(r"mIoU +([\d.]+)", printed)[1]) > 85 and "mean class accuracy" in printed
    shares = logged("sets/extended_share")
    assert len(shares) == 4 and shares[0] == 0 < shares[1] < shares[3]
    assert shares[3] == pytest.approx(100 * (extended("run") >= 0).float().mean())
    assert len(set(logged("sets/supervised_share"))) == 1
    assert logged("sets/extended_accuracy")[-1] > 90
    for name in ("es", "ese"):
        assert logged(f"train/loss_{name}")[0] == 0 < logged(f"train/loss_{name}")[-1]
    assert Path("run/spreading.png").read_bytes().startswith(b"\x89PNG")


def test_no_command_asks_for_the_method(printed, tmp_path):
    assert table(pl("validate", "--ckpt_path", "run/model.ckpt", "--data.val", "val")) == table(
        printed
    )
    pl("predict", "run/model.ckpt", "val", "--output", tmp_path)
    scores = json.loads(pl("score", tmp_path, "val", "--model", "run/model.ckpt", "--json"))
    assert scores.items() < json.loads(Path("run/scores.json").read_text()).items()
    written, scan = read_scan(tmp_path / "c.las")["classification"], read_scan("val/c.las")
    for model in (load_model("run/model.ckpt"), SSPCModule.load_from_checkpoint("run/model.ckpt")):
        assert np.array_equal(model.segment(scan), written)
    assert np.mean(model.segment(scan, fast=True) == written) > 0.95


def test_pieces_of_the_graph_give_the_answers_of_the_whole(printed, monkeypatch, tmp_path):
    model, xyz = load_model("run/model.ckpt"), np.random.default_rng(0).random((9000, 3))
    scene = prepare_scene(read_scan(save(tmp_path / "strip.ply", xyz * (900, 4, 9))), model.spec)
    whole = model.probabilities(scene)
    monkeypatch.setattr(pieces, "PIECE", scene.superpoints.max() // 4)
    sizes = [len(each.inner) for each in pieces.graph_pieces(scene, model.spec.kinds, "cpu")]
    assert max(sizes) < scene.superpoints.max()
    torch.testing.assert_close(model.probabilities(scene), whole, atol=1e-5, rtol=0)
    monkeypatch.setattr(pieces, "HOPS", 1)
    assert (model.probabilities(scene) - whole).abs().max() > 1e-4


def test_pieces_stay_small_where_one_superpoint_touches_all(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE", 10)
    points, ids = np.random.default_rng(0).random((200, 3), np.float32), np.arange(200)
    star = np.hstack([[0 * ids[1:], ids[1:]], [ids[1:], 0 * ids[1:]]])
    scene = Scene(points, points, ids, ids, ids, star, np.zeros((398, 13), np.float32))
    found = list(pieces.graph_pieces(scene, (), "cpu"))
    assert all(len(each.inner) <= 30 and each.graph.ids[0] == 0 for each in found)
    assert sorted(torch.cat([each.graph.ids[each.inner] for each in found])) == list(ids)


def test_dense_labels_do_not_leak(files):
    flags = ["--data.val", "val", "--data.steps_per_epoch", 2]
    flags += ["--trainer.check_val_every_n_epoch", 1]
    pl(*QUIET, *flags)
    project(files, relabel=np.random.default_rng(0).permutation)
    pl(*QUIET, *flags, *ELSEWHERE)
    assert logged("sets/extended_accuracy") != logged("sets/extended_accuracy", "other")
    assert same_weights("run", "other") and torch.equal(extended("run"), extended("other"))


def test_the_extended_set_survives_a_resume_but_not_other_clicks(files):
    fit = [*FIT, "--data.steps_per_epoch", 2]
    assert "the power failed" in refusal(*fit, *probe("Crash"))
    assert (torch.load("run/last.ckpt")["pointmatch"]["sets"]["extended"] >= 0).any()
    write_clicks(Path("clicks/a.txt"), clicks_on(*landscape(0), per_class=1))
    assert "other scans or clicks" in refusal(*fit)
    project(files)
    assert "Resuming" in pl(*fit)
    pl(*fit, *ELSEWHERE)
    assert same_weights("run", "other") and torch.equal(extended("run"), extended("other"))
    assert Path("run/spreading.png").read_bytes() == Path("other/spreading.png").read_bytes()


def test_a_run_that_is_made_longer_goes_on_extending(files):
    fit = [*QUIET, "--data.steps_per_epoch", 4, "--trainer.max_steps", 6]
    refusal(*fit, *probe("Crash"))  # saved at step 4, after the rounds at steps 2 and 3
    pl(*fit, "--trainer.max_steps", 20)
    assert checkpoint("run")["pointmatch"]["sets"]["rounds"] == 2 + 3  # and at 5, 10 and 15


def test_two_ranks_start_with_no_extended_set_and_grow_the_same_one(files):
    flags = ["--data.val", "val", "--data.steps_per_epoch", 2, *probe("Diary")]
    two_ranks(*flags, *probe("Crash"), fails=True, fit=FIT)
    done = two_ranks(*flags, fit=FIT)
    first, second = ([step["extended"] for step in diary(rank)] for rank in (0, 1))
    assert first == second and max(first[0]) == -1 and first[-1] == extended("run").tolist()
    assert first[4] == first[5] and max(first[4]) >= 0  # before the crash, and after it
    alone = pl("validate", "--ckpt_path", "run/model.ckpt", "--data.val", "val")
    assert table(done.stdout) == table(alone)


def test_the_ablations_leave_out_their_part(files):
    pl(*QUIET, "--model.extension", "false")
    pl(*QUIET, "--model.attention", "false", *ELSEWHERE)
    assert extended("run").max() == -1 < extended("other").max()
    assert not logged("train/loss_es", "other") and not same_weights("run", "other")


@pytest.mark.parametrize(
    "flags", ["", "--model.min_points 100000", "--trainer.precision bf16-mixed --model.points 1"]
)
def test_lone_superpoints_and_an_unclicked_class_work_and_every_point_gets_a_class(files, flags):
    xyz, _ = landscape()
    save(files / "train/one.ply", xyz[:1])
    save(files / "train/far.ply", xyz[:1] + np.array([[0, 0, 0], [500, 0, 0], [0, 900, 0]]))
    write_clicks(files / "clicks/one.txt", [Click("ground", tuple(xyz[0].tolist()))])
    classes = json.dumps(CLASSES | {"water": [9]})
    pl(*FIT, "--data.classes", classes, "--data.voxel_size", 0.7, *flags.split())
    pl("predict", "run/model.ckpt", "train", "--output", "out")
    for name in ("one.ply", "far.ply", "b.ply"):
        assert set(read_scan(files / "out" / name)["scalar_Classification"]) <= {2, 5, 6, 9}


def test_a_run_on_a_scan_of_one_superpoint(files):
    scan = save(files / "one.ply", landscape()[0][:1], [2])
    flags = ["--data.train", scan, "--data.clicks", "null", "--data.classes", json.dumps(CLASSES)]
    pl(*FIT, *flags, "--data.batch_size", 1, "--trainer.max_steps", 30)
    assert load_model("run/model.ckpt").segment(read_scan(scan)).tolist() == [2]


def test_a_cached_graph_is_not_built_again(files, monkeypatch):
    pl("prepare", *FIT[1:])
    monkeypatch.delattr("pointmatch.datasets.scene.superpoint_graph")
    pl(*QUIET)
    assert checkpoint("run")["global_step"] == 12


@pytest.mark.filterwarnings("ignore::lightning_fabric.utilities.warnings.PossibleUserWarning")
def test_one_data_module_serves_both_methods_and_a_loaded_model_trains_on(files):
    def fit(model):
        trainer = lightning.Trainer(max_steps=4, accelerator="cpu", enable_progress_bar=False)
        trainer.fit(model, data)
        return load_model(trainer.checkpoint_callback.best_model_path)

    data = ScanDataModule(train="train", clicks="clicks")
    models = [fit(each) for each in (PointMatchModule(), SSPCModule(), PointMatchModule())]
    assert [each.spec.graph for each in models] == [False, True, False]
    models[1].edge_scale.fill_(7)
    assert (fit(models[1].train()).edge_scale == 7).all()


def test_help_and_bad_settings_speak_of_this_method(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "--config", "scans_sspc.yaml", "--model.help"])
    assert "--model.superpoint_dropout" in capsys.readouterr().out.replace("init_args.", "")
    assert "threshold must lie from 0 to 1" in refusal(*FIT, "--model.threshold", 90)
