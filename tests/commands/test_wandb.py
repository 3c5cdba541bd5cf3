"""Real wandb, offline."""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning
import yaml
from pytorch_lightning.loggers import WandbLogger

from benchmarks.layouts import write_s3dis
from pointmatch import PointMatchModule, ScanDataModule, WandbResults, load_model
from pointmatch.cli.configs import shipped_configs
from pointmatch.cli.trials import parsable
from pointmatch.methods.probe import probe
from pointmatch.viz.colours import WRONG, class_colours
from tests.commands.offline_runs import environment, offline_runs, trial
from tests.commands.running import FIT, PL, checkpoint, pl, refusal, same_weights
from tests.public.running import TINY, TINY_SSPC
from tests.scenes import project

LOGGED = [*FIT, "--trainer.log_every_n_steps=1", "--data.steps_per_epoch=2"]
SCORED = [*LOGGED, "--data.val", "val"]
SWEEPS = "thresholds", "weight", "schedule"


@pytest.fixture(autouse=True)
def _offline(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    own = {f"WANDB_{kind}_DIR": str(tmp_path / "home") for kind in ("DATA", "CONFIG", "CACHE")}
    own["PATH"] = f"{Path(PL).parent}{os.pathsep}{os.environ['PATH']}"
    own["PYTHONPATH"] = str(Path(__file__).parents[2])
    with environment(own | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}):
        yield


def in_csv(name, run="run"):
    with Path(run, "logs/version_0/metrics.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file) if row.get(name)]


def scores(run="run"):
    return json.loads(Path(run, "scores.json").read_text())


def crash_at(step):
    return "--trainer.callbacks+", f"{__name__}.Crash", "--trainer.callbacks.step", step


def sweep(name, *flags):
    return yaml.safe_load(pl(*flags, "--print_sweep", name))


def test_one_flag_logs_everything_and_changes_no_weight(tmp_path, monkeypatch):
    def with_errors(codes):
        return np.where(np.arange(len(codes)) % 7 == 6, 6, codes)

    monkeypatch.chdir(project(tmp_path, with_errors))
    pl(*SCORED, "--trainer.default_root_dir=plain", "--model.point_threshold=0.5")
    assert not offline_runs() and in_csv("train/loss", "plain")
    pl(*SCORED, "--wandb", "--model.point_threshold=0.5")
    (run,), truth = offline_runs("run"), scores()
    assert same_weights("run", "plain") and (run.project, run.status) == ("pointmatch", 0)
    assert run.config["model.lr"] == 0.02 and run.config["data.clicks"] == "clicks"
    assert run.config["trainer.max_steps"] == 4 and run.config["input"]["features"]
    for name in ("loss", "loss_ce", "loss_pl", "loss_sp", "w", "point_share", "superpoint_share"):
        assert run[f"train/{name}"] == pytest.approx(in_csv(f"train/{name}")) != []
    for name, iou in truth["iou"].items():
        assert run[f"val/iou/{name}"][-1] == pytest.approx(iou)

    model = load_model("run/model.ckpt")
    names, table = model.known_spec.classes.names, run.media("val/confusion_table")[-1]
    assert table["data"] == [
        [actual, predicted, truth["confusion"][i][j]]
        for i, actual in enumerate(names)
        for j, predicted in enumerate(names)
    ]
    colours = run.cloud("val/prediction")[:, 3:]
    palette = np.round(255 * class_colours(model.known_spec.classes))
    counts = [(colours == colour).all(axis=1).sum() for colour in palette]
    assert counts == np.sum(truth["confusion"], axis=0).tolist()
    wrong = (run.cloud("val/error")[:, 3:] == np.round(255 * np.array(WRONG))).all(axis=1)
    assert 100 * wrong.mean() == pytest.approx(100 - truth["accuracy"])

    data = ScanDataModule("train", "clicks", crop_points=1000)
    crops = [probe(model, data, index) for index in range(4)]
    dense = np.concatenate([each.truth for each in crops])
    for kind in ("point", "superpoint"):
        labels = np.concatenate([getattr(each, f"{kind}_labels") for each in crops])[dense >= 0]
        right = (labels == dense[dense >= 0])[labels >= 0]
        assert run[f"pseudo_labels/{kind}_accuracy"][-1] == pytest.approx(100 * right.mean())
        assert 0.5 < right.mean() < 1
        assert run[f"pseudo_labels/{kind}_share"][-1] == pytest.approx(100 * np.mean(labels >= 0))


def test_lightnings_own_flag_without_dense_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path, relabel=np.zeros_like))
    pl(*LOGGED, "--trainer.logger", "WandbLogger", "--trainer.logger.project", "mine")
    (run,) = offline_runs("wandb")
    assert run.project == "mine" and run["train/loss"] == pytest.approx(in_csv("train/loss"))
    assert run.cloud("train/prediction").shape == (3600, 6)
    assert not run.media("train/error") and not run["pseudo_labels/point_accuracy"]


def test_a_resumed_fit_goes_on_in_its_run_also_after_a_part_without_wandb(files):
    flags = [*LOGGED, "--trainer.max_steps=8"]
    refusal(*flags, "--wandb", "first", *crash_at(5), lines=99)
    refusal(*flags, *crash_at(7))
    assert len(offline_runs()) == 1
    pl(*flags, "--wandb")
    first, second = offline_runs()
    assert (first.id, first.project, first.status) == (second.id, "first", 1)
    assert (second.project, second.status) == ("first", 0)
    before, after = first.steps("train/loss"), second.steps("train/loss")
    assert before == [0, 1, 2, 3, 4] and after[0] > 4 and after[-1] == 7
    assert first.id not in str(checkpoint("run"))


class Crash(pytorch_lightning.Callback):
    def __init__(self, step: int):
        self.step = step

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == self.step:
            raise OSError("the power failed")


def test_a_run_that_wandb_refuses_says_why_and_can_be_started_again(files):
    assert "Invalid project name 'a/b'" in refusal(*FIT, "--wandb", "a/b")
    pl(*FIT, "--wandb=false", "--trainer.max_steps=1")
    assert not offline_runs()


def test_trials_in_one_folder_get_their_values_and_log_the_metric(files):
    flags = [*SCORED, "--data.cache_dir=cache"]
    trials = {
        "a": ("thresholds", {"model.point_threshold": 0, "model.superpoint_threshold": 0.95}),
        "b": ("weight", {"model.consistency_weight": 2.5, "model.superpoint_weight": None}),
        "c": ("schedule", {"model.consistency_start": 1e-05, "model.period": 0.5}),
    }
    trials["b"][1].update({"model.blocks": 2.0, "model.widths": [8.0, 8.0], "model.alpha": 2.0})
    trials["c"][1].update(
        {"model.soft_labels": False, "model.point_head": True, "model.alpha": 0.5}
    )
    flags += ["--model.superpoint_weight=0.25"]
    cached = []
    for name, (kind, values) in trials.items():
        file = sweep(kind, *flags)
        command, variables = trial(file, name, values)
        if name == "c":
            subprocess.run(command, env=variables, check=True, stdin=subprocess.DEVNULL)
        else:
            with environment(variables):
                pl(*command[command.index("pl") + 1 :])
        run, settings = offline_runs()[-1], checkpoint(f"run/{name}")["hyper_parameters"]
        assert (run.id, run.sweep, run.project, run.status) == (name, "sweep1", "swept", 0)
        assert {flag: settings[flag.removeprefix("model.")] for flag in values} == values
        assert {flag: run.config[flag] for flag in values} == values
        assert run[file["metric"]["name"]][-1] == pytest.approx(scores(f"run/{name}")["miou"])
        assert (run["train/w"][-1] == 0.25) == (name != "b")
        cached.append({path: path.stat().st_ino for path in Path("cache").rglob("*.np*")})
    assert len(offline_runs()) == 3 and cached[0] and cached[0] == cached[1] == cached[2]


@pytest.mark.parametrize("name", SWEEPS)
def test_the_model_takes_the_extremes_of_a_shipped_sweep(files, name):
    shipped = yaml.safe_load((shipped_configs() / "sweeps" / f"{name}.yaml").read_text())
    assert sweep(name, "fit", "--config", "demo.yaml") == shipped
    for flag, choice in shipped["parameters"].items():
        for value in choice.get("values") or (choice["min"], choice["max"]):
            PointMatchModule(**{flag.removeprefix("model."): value})


def test_a_sweep_that_could_not_work_is_refused(files):
    assert "--data.val" in refusal(*FIT, "--print_sweep", "weight")
    assert "schedule, thresholds, weight" in refusal(*SCORED, "--print_sweep", "w")
    sspc = "fit", "--config", "scans_sspc.yaml", "--data.val", "val"
    assert "--model.point_threshold" in refusal(*sspc, "--print_sweep", "thresholds")


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--data.classes={'None': None, 'a': [2.0]}", '--data.classes={"None": null, "a": [2]}'),
        ("--trainer.max_steps=100.0", "--trainer.max_steps=100"),
        ("--data.val=None", "--data.val=null"),
        ("--trainer.limit_val_batches=1.0", None),
        ("--trainer.default_root_dir=1.0", None),
        ("--data.train=None of them", None),
    ],
)
def test_the_agents_values(flag, expected):
    assert parsable(flag) == (expected or flag)


def test_a_sweep_from_python(files):
    import wandb

    data = ScanDataModule("train", "clicks", "val", crop_points=1000, batch_size=2)

    def train():
        with wandb.init() as active:
            model = PointMatchModule(widths=(8, 16), **active.config)
            logger, callbacks = WandbLogger(experiment=active), [WandbResults(points=100)]
            trainer = pytorch_lightning.Trainer(
                max_steps=2, logger=logger, callbacks=callbacks, accelerator="cpu"
            )
            trainer.fit(model, data)
            trainer.validate(model, data)
        return model

    for name, threshold in {"a": 0.5, "b": 0.9}.items():
        _, variables = trial({"command": ["none"]}, name, {"point_threshold": threshold})
        with environment(variables), ThreadPoolExecutor() as thread:  # as `wandb.agent` runs it
            model = thread.submit(train).result()
        run = offline_runs()[-1]
        assert (run.id, model.hparams.point_threshold) == (name, threshold)
        assert run["val/miou"][-1] == pytest.approx(model.scores.miou)
        assert run.cloud("val/error").shape == (100, 6)


def test_sspc_net_logs_its_sets_and_clouds(files):
    flags = "--data.train=train", "--data.clicks=clicks", "--data.val=val", "--wandb"
    pl("fit", "--config=scans_sspc.yaml", *TINY_SSPC, *flags)
    (run,) = offline_runs()
    assert run["val/miou"][-1] == pytest.approx(scores()["miou"])
    assert len(run.cloud("val/error")) == 3600 and "sets/" in str(run.history)


def test_validate_logs_too_and_clouds_can_be_left_out(model):
    callback = "--trainer.callbacks+", "pointmatch.WandbResults", "--trainer.callbacks.points", 0
    printed = pl("validate", "--ckpt_path", model, "--data.val=val", *callback, "--wandb", 2027)
    (run,) = offline_runs()
    assert run.project == "2027"
    assert f"{run['val/miou'][0]:.1f}" in printed and len(run.media("val/confusion_table")) == 1
    assert not list(Path().rglob("*.pts.json"))


@pytest.mark.slow
def test_folds_share_a_group_and_a_trial_ends_on_their_pooled_score(files):
    write_s3dis(files / "data/s3dis", points=1200)
    fit = "fit", "--config", "s3dis_6fold_0.1pct.yaml", *TINY
    pl(*fit, "--wandb")
    runs = offline_runs()
    assert [run.config["data.fold"] for run in runs] == [1, 2, 3, 4, 5, 6, "all"]
    assert len({run.id for run in runs}) == 7 and {run.group for run in runs} == {"run"}
    assert runs[-1]["val/miou"] == [pytest.approx(scores()["miou"])]

    folder = "--trainer.default_root_dir=trials"
    command, variables = trial({"command": [*fit, folder, "${args}"]}, "a", {"model.lr": 0.01})
    with environment(variables):
        pl(*command)
    runs = offline_runs("wandb")
    assert {run.id for run in runs} == {"a"}
    assert runs[-1]["val/miou"] == [pytest.approx(scores("trials/a")["miou"])]


@pytest.mark.slow
def test_two_ranks_log_to_one_run_and_resume_it(files):
    command = [PL, *SCORED, "--wandb", "--trainer.devices=2"]
    assert subprocess.run([*command, *map(str, crash_at(2))], timeout=400).returncode
    subprocess.run(command, check=True, timeout=400)
    first, run = offline_runs()
    assert first.id == run.id and first.steps("train/loss") + run.steps("train/loss") == [
        0,
        1,
        2,
        3,
    ]
    assert run["val/miou"][-1] == pytest.approx(scores()["miou"])
    assert len(run.cloud("val/error")) == 3600
    assert run.steps("pseudo_labels/point_accuracy")[-1] == 4


@pytest.mark.slow
def test_without_the_flag_wandb_is_not_even_imported(files):
    code = "import sys; from pointmatch.cli import main; sys.exit(main() or 'wandb' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, *SCORED], check=True)
