import re
from pathlib import Path

import pytest
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins import MixedPrecision

from pointmatch import PointMatchModule, ScanDataModule
from tests.commands.probes import Poison, probe
from tests.commands.running import FIT, checkpoint, pl, refusal

LEARNT = "weight", "bias", "kernel", "running_mean", "running_var"


def learnt(state):
    return torch.cat([value.flatten() for name, value in state.items() if name.endswith(LEARNT)])


def test_bfloat16_learns_and_is_scored_as_prediction_would_score_it(files):
    flags = "--trainer.precision", "bf16-mixed", "--trainer.gradient_clip_val", 5
    printed = pl(*FIT, *flags, "--data.val", "val", "--trainer.max_steps", 80)
    pl("predict", "run/model.ckpt", "val", "--output", "out")
    scored = pl("score", "out", "val", "--model", "run/model.ckpt")
    during, after = (float(re.search(r"mIoU +([\d.]+)", text)[1]) for text in (printed, scored))
    assert during == after > 85 and learnt(checkpoint("run")["state_dict"]).dtype == torch.float32


def test_weights_in_half_precision_are_refused(files):
    assert "Use bf16-mixed" in refusal(*FIT, "--trainer.precision", "bf16-true")


@pytest.mark.parametrize("where", ["input", "unlabelled input", "gradient"])
def test_a_step_that_is_not_finite_changes_nothing(files, where):
    fit = *FIT, "--model.lr_schedule", "constant", "--model.superpoint_weight", 1
    fit += "--model.consistency_start", 0
    pl(*fit, *probe("Poison", where=where, steps=2))
    pl(*fit, "--trainer.max_steps", 2, "--trainer.default_root_dir", "two")
    assert torch.equal(*(learnt(checkpoint(run)["state_dict"]) for run in ("run", "two")))


def test_a_fault_that_persists_stops_the_run(files):
    message = refusal(*FIT, "--trainer.max_steps", 99, *probe("Poison", where="gradient", steps=99))
    assert "not finite" in message and not Path("run/model.ckpt").exists()


@pytest.mark.filterwarnings("ignore")
def test_under_a_loss_scaler_the_step_is_skipped_and_training_goes_on(files):
    def weights(steps):
        torch.manual_seed(0)
        model, scaler = (
            PointMatchModule(
                widths=(4, 8), lr_schedule="constant", consistency_start=0, superpoint_weight=1
            ),
            torch.GradScaler("cpu", 64),
        )
        lightning.Trainer(
            accelerator="cpu",
            max_steps=steps,
            plugins=MixedPrecision("16-mixed", "cpu", scaler),
            callbacks=Poison("input", steps=1),
            barebones=True,
        ).fit(model, ScanDataModule("train", "clicks"))
        return learnt(model.state_dict())

    two, three, four = map(weights, (2, 3, 4))
    assert torch.equal(two, three) and not torch.equal(three, four) and four.isfinite().all()


def test_a_broken_model_writes_no_prediction(trained, files):
    broken = checkpoint(trained[0] / "run")
    broken["state_dict"]["head.bias"][0] = torch.inf
    torch.save(broken, "broken.ckpt")
    assert "not finite" in refusal("predict", "broken.ckpt", "val", "--output", "out")
    assert not Path("out").exists()
