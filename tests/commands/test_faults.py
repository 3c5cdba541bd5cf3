"""Kills, full disks and damaged files: nothing is lost, and the same command then finishes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.commands.running import FIT, pl, refusal, same_weights
from tests.scenes import countryside, save

TRAIN = [*FIT, "--data.val", "val", "--data.steps_per_epoch", "2", "--data.cache_dir", "cache"]
# Forks spare each attempt the imports. One dies at the nth time that it opens or moves a file.
KILLS = """
import os, signal, sys
import pointmatch.cli.lightning, pointmatch.cli.runs, sklearn.ensemble
from pointmatch.cli import main

def count(event, arguments):
    global left
    if event in ("open", "os.rename", "os.remove") and not str(arguments[0]).startswith(sys.prefix):
        if "__pycache__" not in str(arguments[0]) and (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

for left in map(int, sys.argv[1].split()):
    if not (child := os.fork()):
        sys.addaudithook(count)
        os._exit(main(sys.argv[2:]))
    print("status", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).iterdir()}


def kill(moments, *words):
    command = [sys.executable, "-c", KILLS, " ".join(map(str, moments)), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.count("status -9") == len(moments), done.stdout + done.stderr


@pytest.fixture
def disk_of():
    """Writes past this size fail, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or before[0], before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_killed_fit_ends_as_an_undisturbed_one(files):
    inputs = contents("train", "val", "clicks")
    pl(*TRAIN, "--trainer.default_root_dir", "other", "--data.cache_dir", "second")
    kill(np.sort(np.random.default_rng(0).integers(10, 200, 5)), *TRAIN)
    pl(*TRAIN)
    assert same_weights("run", "other") and contents("train", "val", "clicks") == inputs
    assert not list(Path("run").glob(".*"))


def test_a_fit_that_stops_while_it_scores_is_not_finished(files):
    Path("run/scores.json").mkdir(parents=True)
    assert "scores.json" in refusal(*TRAIN)
    Path("run/scores.json").rmdir()
    assert "mIoU" in pl(*TRAIN) and Path("run/scores.json").is_file()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_killed_prediction_leaves_only_whole_files(model):
    for number in range(12):
        save(f"many/{number}.{('laz', 'ply', 'las')[number % 3]}", *countryside(1))
    inputs, predict = contents("many"), ("predict", model, "many", "--output")
    pl(*predict, "whole")
    whole = {Path("out", path.name): content for path, content in contents("whole").items()}
    kill([20, 33, 24, 29], *predict, "out")
    left = {path: content for path, content in contents("out").items() if path.name[0] != "."}
    assert left and left.items() < whole.items()
    pl(*predict, "out")
    assert contents("out") == whole and contents("many") == inputs


@pytest.mark.parametrize("size", [1000, 250_000])
def test_a_fit_on_a_full_disk(files, disk_of, size):
    disk_of(size)
    message = refusal(*TRAIN, "--model.widths", "[32,32]")
    disk_of(None)
    assert "File too large" in message and ("cache" if size == 1000 else "last.ckpt") in message
    assert not list(Path().rglob("*.partial"))
    assert "mIoU" in pl(*TRAIN, "--model.widths", "[32,32]")


def test_a_prediction_on_a_full_disk(model, disk_of):
    predict = "predict", model, "train", "val", "--output"
    pl(*predict, "whole")
    disk_of(5000)
    message = refusal(*predict, "out", lines=4)
    disk_of(None)
    assert message.count("File too large") == 3 and not contents("out")
    assert "Wrote 3" in pl(*predict, "out")


@pytest.mark.parametrize("harm", ["cut", "flipped", "emptied"])
def test_damaged_cache_entries_are_rebuilt(files, harm):
    first = pl(*TRAIN)
    for entry in Path("cache").glob("*/**/*.npy"):
        content = bytearray(entry.read_bytes())
        if content:
            content[len(content) * 9 // 10] ^= 0x40 * (harm == "flipped")
        entry.write_bytes(content[: {"cut": -9, "flipped": None, "emptied": 0}[harm]])
    second = pl(*TRAIN, "--trainer.default_root_dir", "other")
    assert same_weights("run", "other") and first.split("class")[-1][:99] in second


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_a_model_that_cannot_be_used(model):
    content = bytearray(model.read_bytes())
    Path("half.ckpt").write_bytes(content[:5000])
    weight = torch.load(model, weights_only=True)["state_dict"]["head.weight"]
    content[content.index(weight.numpy().tobytes()) + 3] ^= 1
    Path("flipped.ckpt").write_bytes(content)
    torch.save({"weights": 1}, "foreign.ckpt")
    changes = {
        "newer": lambda saved: saved["pointmatch"].update(format=99),
        "method": lambda saved: saved["pointmatch"].update(method="os.system"),
        "spec": lambda saved: saved["pointmatch"].pop("spec"),
        "settings": lambda saved: saved["hyper_parameters"].update(widths=[4]),
        "code": lambda saved: saved.update(extra=Trap()),
    }
    for name, change in changes.items():
        change(saved := torch.load(model, weights_only=True))
        torch.save(saved, f"{name}.ckpt")
    causes = dict.fromkeys(("half", "flipped", "spec", "settings", "code"), "damaged")
    causes |= {"none": "no such model", "foreign": "no pointmatch model", "newer": "Upgrade"}
    for name, cause in (causes | {"method": "does not know"}).items():
        message = refusal("predict", f"{name}.ckpt", "val", "--output", "out")
        assert f"{name}.ckpt" in message and cause in message
    assert "damaged" in refusal("validate", "--ckpt_path", "code.ckpt", "--data.val", "val")
    assert "Did you mean" in refusal("predict", model.parent, "val", "--output", "out")
    assert not Path("sprung").exists()
