"""Resuming runs that have parts of the user's own, and the report that ends a run."""

import json
from pathlib import Path

from pointmatch import PointMatchModule
from tests.commands.probes import probe
from tests.commands.running import FIT, checkpoint, pl, refusal

LONG = [*FIT, "--trainer.max_steps=6", "--data.steps_per_epoch=2", "--model.teacher_weight=0"]


def part(kind, name, **arguments):
    return f"--model.{kind}={json.dumps({'class_path': name, 'init_args': arguments})}"


def test_own_parts_must_stay_as_they_were(files):
    net = part("backbone", "pointmatch.SparseUNet", widths=[4, 8], blocks=1)
    sgd = part("optimizer", "torch.optim.SGD", lr=0.01, momentum=0.5)
    refusal(*LONG, net, sgd, *probe("Crash"))
    changed = refusal(*LONG, net, sgd, "--model.optimizer.momentum=0.9")
    assert "--model.optimizer.momentum 0.5, not 0.9" in changed
    assert "SparseUNet, not None" in refusal(*LONG, sgd)
    assert "--model.scheduler None, not" in refusal(
        *LONG, net, sgd, part("scheduler", "torch.optim.lr_scheduler.StepLR", step_size=2)
    )
    assert "Resuming" in pl(*LONG, net, sgd, "--model.backbone.engine=reference")


class Narrow(PointMatchModule):
    def __init__(self, width: int = 4):
        super().__init__(widths=(width, width), teacher_weight=0)

    def forward(self, clouds):
        return 2 * super().forward(clouds)


def test_a_subclass_is_validated_where_a_config_names_it(files):
    flags = "--data.train=train", "--data.clicks=clicks", "--data.val=val", "--trainer.max_steps=1"
    own = f"--model={__name__}.Narrow", "--model.width=6", "--trainer.default_root_dir=run"
    pl("fit", *flags, *own)
    validate = "validate", "--ckpt_path=run/model.ckpt", "--data.val=val"
    miou = json.loads(Path("run/scores.json").read_text())["miou"]
    assert f"{miou:.1f}" in pl(*validate, "--config=run/config.yaml")
    refusal(*validate)


def test_a_run_from_another_model_resumes_with_the_same_command(model):
    flags = [*LONG, "--model.init_from", model]
    refusal(*flags, *probe("Crash"))
    assert "--model.init_from" in refusal(*LONG)
    assert "Resuming" in pl(*flags)


def test_a_run_ends_with_its_report(trained):
    folder, printed = trained
    assert "report.html" in printed and "max_steps: 80" in (folder / "run/report.html").read_text()


def test_a_report_that_cannot_be_written_costs_no_model(files):
    Path("run/report.html").mkdir(parents=True)
    pl(*LONG, "--trainer.max_steps=1")
    assert checkpoint("run")["global_step"] == 1 and not Path("run/last.ckpt").exists()


def test_ranks_whose_state_would_not_come_back_are_refused_at_once(files):
    assert "takes ddp" in refusal(*FIT, "--trainer.strategy=ddp_spawn", "--trainer.devices=2")
