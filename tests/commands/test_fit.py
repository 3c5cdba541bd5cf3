import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from pointmatch import load_model
from tests.commands.probes import probe
from tests.commands.running import FIT, PL, checkpoint, pl, refusal, same_weights
from tests.scenes import CLASSES, landscape, project, save

ELSEWHERE = ["--trainer.default_root_dir", "other"]


def test_a_fit_learns_and_says_what_it_chose(trained):
    _, printed = trained
    for line in (
        "voxel size:",
        "crop size:",
        "features: +height, shape\n",
        "labels: +24 ",
        "purity",
    ):
        assert re.search(line, printed), line
    assert "building = 6, ground = 2, vegetation = 5" in printed
    assert float(re.search(r"mIoU +([\d.]+)", printed)[1]) > 85
    assert "model.ckpt" in printed


def test_the_losses_and_shares_are_logged(trained):
    with (trained[0] / "run/logs/version_0/metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["train/w"]]
    assert float(rows[0]["train/w"]) == pytest.approx(1 / 3) and float(
        rows[-1]["train/w"]
    ) == pytest.approx(1 / 7)
    assert all(float(rows[-1][f"train/loss_{name}"]) > 0 for name in ("ce", "t", "pl", "sp"))
    assert all(0 < float(rows[-1][f"train/{name}_share"]) <= 1 for name in ("point", "superpoint"))


def test_dense_labels_do_not_leak(files):
    flags = [
        "--data.val",
        "val",
        "--data.steps_per_epoch",
        2,
        "--trainer.check_val_every_n_epoch",
        1,
    ]
    honest = pl(*FIT, *flags)
    project(files, relabel=np.random.default_rng(0).permutation)
    scrambled = pl(*FIT, *flags, *ELSEWHERE)
    assert re.search("purity.*", honest)[0] != re.search("purity.*", scrambled)[0]
    assert same_weights("run", "other")


def test_the_seed_decides_the_model_and_workers_do_not(files):
    pl(*FIT)
    pl(*FIT, *ELSEWHERE, "--data.num_workers", 1)
    pl(*FIT, "--trainer.default_root_dir", "third", "--seed_everything", 1)
    assert same_weights("run", "other") and not same_weights("run", "third")


def test_the_same_command_resumes_a_run_and_refuses_a_finished_one(files):
    fit = [*FIT, "--trainer.max_steps", 8, "--data.steps_per_epoch", 2]
    assert "the power failed" in refusal(*fit, *probe("Crash"))
    assert "--model.lr 0.02, not 0.1" in refusal(*fit, "--model.lr", 0.1)
    assert "Resuming" in pl(*fit)
    pl(*fit, *ELSEWHERE)
    assert same_weights("run", "other")
    assert "finished run" in refusal(*fit)
    again = "--trainer.default_root_dir", "third", "--ckpt_path", "run/model.ckpt"
    assert "only weights" in refusal(*fit, *again)


def test_a_terminated_run_does_not_pass_for_finished(files, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    done = subprocess.run([PL, *FIT, *probe("Terminate")], capture_output=True, text=True)
    assert done.returncode == 143 and "--trainer.default_root_dir run" in done.stderr


def test_flags_count_in_any_order_and_classes_keep_theirs(files):
    classes = "{vegetation: [5, 3, 4], ground: 2, building: [6], water: [9]}"
    pl("fit", "--data.classes", classes, "--model.consistency_weight=0", *FIT[3:], *FIT[1:3])
    saved = checkpoint("run")
    assert saved["global_step"] == 4 and saved["hyper_parameters"]["consistency_weight"] == 0
    assert load_model("run/model.ckpt").spec.classes.legend() == (
        "vegetation = 5, ground = 2, building = 6, water = 9"
    )
    pl("fit", "--config", "run/config.yaml", *ELSEWHERE)
    assert same_weights("run", "other")


def test_labels_inside_the_scans_train_without_clicks(files):
    Path("classes.yaml").write_text(yaml.safe_dump(CLASSES))
    unclicked = [*FIT, "--data.clicks", "null"]
    assert "--data.classes" in refusal(*unclicked)
    assert "labels:        7,200" in pl(*unclicked, "--data.classes", "classes.yaml")


def test_bare_coordinates_train_into_a_new_folder(files):
    shutil.rmtree("train")
    for seed, name in enumerate("ab"):
        save(files / f"train/{name}.ply", landscape(seed)[0])
    for _ in range(2):
        assert "mIoU" not in pl(*FIT, "--trainer.default_root_dir", "null")
    assert len(list(files.glob("runs/*/model.ckpt"))) == 2


def test_max_time_fits_the_whole_schedule_in(files):
    pl(*FIT, "--trainer.max_steps", 100_000, "--trainer.max_time", "00:00:00:03")
    assert checkpoint("run")["pointmatch"]["progress"] > 0.7


def test_the_demo_needs_no_data_and_saves_its_picture(tmp_path):
    flags = "--data.train_rooms 2 --data.val_rooms 1 --trainer.max_steps 2"
    command = [PL, "fit", "--config", "demo.yaml", *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "mIoU" in done.stdout, done.stderr
    assert "Warning" not in done.stderr
    assert next(tmp_path.glob("runs/*/result.png")).read_bytes().startswith(b"\x89PNG")


def test_a_local_config_wins_over_the_shipped_one(files):
    Path("scans.yaml").write_text("trainer: {max_steps: 2}")
    pl(*(word for word in FIT if word not in ("--trainer.max_steps", "4")))
    assert checkpoint("run")["global_step"] == 2


@pytest.mark.parametrize(
    "command", ["", "fit", "test", "prepare", "predict", "score", "submission"]
)
def test_help_imports_nothing_slow(command):
    words = [sys.executable, "-X", "importtime", "-m", "pointmatch.cli", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0 and "usage:" in done.stdout
    assert not re.search(r"\| +(torch|numpy|numba)$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("flags", "explained"),
    [
        ("--model.help", "point_threshold"),
        ("--data.help", "crop_points"),
        ("--config s3dis_full.yaml --data.help", "held out"),
    ],
)
def test_each_group_of_flags_has_its_help(flags, explained, capsys):
    from pointmatch.cli import main

    with pytest.raises(SystemExit, match="0"):
        main(["fit", *flags.split()])
    assert explained in capsys.readouterr().out
