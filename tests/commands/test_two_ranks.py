"""DDP, with two real processes on the CPU."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import torch

from tests.commands.probes import probe
from tests.commands.running import FIT, PL, checkpoint, pl
from tests.engines.cases import assert_alike
from tests.scenes import landscape, save

ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "OMP_NUM_THREADS": "1"}


def two_ranks(*flags, launcher=(), fails=False, fit=FIT):
    command = [*launcher, PL, *fit, "--trainer.devices=2", *map(str, flags)]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=400)
    assert bool(done.returncode) == fails, done.stderr
    return done


def diary(rank):
    return [json.loads(line) for line in Path(f"rank_{rank}.jsonl").read_text().splitlines()]


def table(printed):
    return re.search(r"class +IoU.*purity +[\d.]+", printed, re.DOTALL)[0]


def test_ranks_share_clicks_and_schedule_resume_and_count_each_scene_once(files):
    flags = ["--trainer.max_steps", 8, "--data.steps_per_epoch", 2, "--data.batch_size", 3]
    flags += ["--data.val", "val", "--trainer.check_val_every_n_epoch", 2, *probe("Diary")]
    two_ranks(*flags, *probe("Crash"), fails=True)
    done = two_ranks(*flags)

    assert done.stderr.count("rounded up to 4") == 1
    assert [done.stdout.count(text) for text in ("Resuming", "voxel size", "Saved")] == [1, 1, 1]
    first, second = diary(0), diary(1)
    for steps in (first, second):
        assert [8 * step["progress"] for step in steps] == [0, 1, 2, 3, 4, 4, 5, 6, 7]
        assert steps[4] == steps[5] and steps[0]["clicks"] == first[0]["clicks"]
    assert len({seed for step in first + second for seed in step["seeds"]}) == 8 * 4

    # One scene for two ranks.
    alone = pl("validate", "--ckpt_path", "run/model.ckpt", "--data.val", "val")
    assert table(done.stdout) == table(alone) and "3,600" in alone


def test_two_ranks_have_the_gradient_of_one_and_validate_three_scenes_as_one_does(files):
    for seed in (3, 4):
        save(files / f"val/{seed}.las", *landscape(seed))
    flags = ["--trainer.max_steps", 1, "--data.batch_size", 4, *probe("FrozenNormsGradient")]
    flags += ["--model.point_threshold", 0, "--model.superpoint_weight", 0.5, "--data.val", "val"]
    printed = two_ranks(*flags).stdout
    pl(*FIT, *flags, "--trainer.default_root_dir", "alone")
    for rank in (0, 1):
        assert_alike(torch.load(f"gradient_{rank}_of_2.pt"), torch.load("gradient_0_of_1.pt"), 1e-3)
    alone = pl("validate", "--ckpt_path", "run/model.ckpt", "--data.val", "val")
    assert table(printed) == table(alone) and "10,800" in alone


@pytest.mark.parametrize("nodes", [1, 2])
def test_ranks_that_start_together_write_one_run(files, nodes, free_port):
    """As under torchrun, and as on two nodes."""
    flags = [
        "--trainer.default_root_dir=null",
        "--data.cache_dir=cache",
        "--trainer.max_time=00:00:10:00",
    ]
    if nodes == 1:
        torchrun = Path(PL).with_name("torchrun")
        printed = two_ranks(
            *flags,
            launcher=[torchrun, "--nproc-per-node=2", f"--master-port={free_port}", "--no-python"],
        ).stdout
    else:
        env = ENV | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port)}
        command = [PL, *FIT, *flags, "--trainer.num_nodes=2"]
        jobs = [
            subprocess.Popen(
                command, env=env | {"NODE_RANK": rank}, stdout=subprocess.PIPE, text=True
            )
            for rank in "01"
        ]
        printed = "".join(job.communicate(timeout=400)[0] for job in jobs)
        assert [job.returncode for job in jobs] == [0, 0]
    (run,) = Path("runs").iterdir()
    assert checkpoint(run)["global_step"] == 4 and printed.count("voxel size") == 1
    assert len(list(run.glob("logs/*"))) == 1 and len(list(Path("cache").glob("weak/*.npy"))) == 2


def test_ranks_with_different_engines_say_so(files):
    done = two_ranks(*probe("OtherEngine"), fails=True)
    assert "different engines: CpuEngine, ReferenceEngine" in done.stderr


def test_one_rank_that_stays_broken_stops_both(files):
    flags = "--trainer.max_steps", 100, "--data.steps_per_epoch", 5
    done = two_ranks(*flags, *probe("Poison", where="input", steps=100), fails=True)
    assert done.stderr.count("Training stopped") == 2 and "Traceback" not in done.stderr
    saved = torch.load("run/last.ckpt", weights_only=True)["state_dict"]
    assert all(each.isfinite().all() for each in saved.values())
