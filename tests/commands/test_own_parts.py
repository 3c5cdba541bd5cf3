"""Users' own code, and starting from a trained model."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from pytorch_lightning import Trainer

from pointmatch import InputError, PointMatchModule, ScanDataModule, load_config, load_model
from pointmatch.cli.configs import shipped_configs
from pointmatch.cli.lightning import Command
from pointmatch.methods.probe import probe as look_at_crop
from tests.commands.probes import probe
from tests.commands.running import FIT, checkpoint, pl, predicted, refusal, same_weights
from tests.scenes import CLASSES, landscape
from tests.test_python_interface import fit, pytestmark  # noqa: F401

CODE = """
import torch
from pointmatch import PointMatchModule

class Net(torch.nn.Linear):
    def __init__(self, in_channels: int, width: int = 3):
        super().__init__(in_channels, width)
    def forward(self, coords, features):
        return super().forward(features)

class Pull(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.aim = torch.nn.Parameter(torch.ones(()))
    def forward(self, logits_a, logits_b, batch):
        return (logits_a.mean() - self.aim) ** 2

class Contrary(PointMatchModule):
    def forward(self, clouds):
        return -super().forward(clouds)
"""
NEXT = [*FIT, "--trainer.default_root_dir", "next"]


@pytest.fixture
def mine(files, monkeypatch):
    Path("my_code.py").write_text(CODE)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield
    sys.modules.pop("my_code", None)


@pytest.mark.parametrize(
    "flags", ["--model.backbone my_code.Net --model.backbone.width 5", "--model my_code.Contrary"]
)
def test_a_model_of_the_users_code_predicts_only_when_that_is_named(mine, flags):
    pl(*FIT, *flags.split(), "--data.val", "val")
    del sys.modules["my_code"]
    model = "run/model.ckpt"
    for words in (("predict", model, "val", "--output=o"), ("validate", "--ckpt_path", model)):
        more = ["--data.val", "val"] if words[0] == "validate" else []
        assert flags.split()[1] in refusal(*words, *more) and "my_code" not in sys.modules
    codes = predicted(model, "val/c.las", "--config", "run/config.yaml")
    accuracy = 100 * np.mean(codes == np.where(landscape(2)[1] == 4, 5, landscape(2)[1]))
    assert f"{accuracy:.1f}" in pl("validate", "--config", "run/config.yaml", "--ckpt_path", model)


def test_parts_that_only_train_resume_and_are_not_needed_to_predict(mine):
    own = "--model.extra_loss my_code.Pull --model.optimizer torch.optim.SGD"
    own += " --model.optimizer.lr 0.01"
    words = [*FIT, *own.split(), "--trainer.max_steps", 8, "--data.steps_per_epoch", 2]
    assert "the power failed" in refusal(*words, *probe("Crash"))
    assert "no code is imported" in refusal(*NEXT, "--ckpt_path", "run/last.ckpt")
    pl(*words)
    pl(*words, "--trainer.default_root_dir", "other")
    assert same_weights("run", "other") and checkpoint("run")["state_dict"]["extra_loss.aim"] < 1
    assert len(predicted("run/model.ckpt", "val/c.las")) == 3600


@pytest.mark.parametrize("value", ["my_code.Net", {"class_path": "my_code.Net"}])
@pytest.mark.parametrize("name", ["backbone", "optimizer", "extra_loss"])
def test_a_checkpoint_cannot_name_code_to_import(mine, model, name, value):
    saved = torch.load(model, weights_only=True)
    saved["hyper_parameters"][name] = value
    torch.save(saved, "sly.ckpt")
    assert "mIoU" in pl("validate", "--ckpt_path", "sly.ckpt", "--data.val", "val")
    assert "my_code" not in sys.modules


def test_own_views_rates_and_schedules_are_the_ones_used(files):
    seen = []
    model = PointMatchModule(
        widths=(4,),
        consistency_start=0,
        view_a=lambda cloud, _: seen.append("a") or cloud,
        view_b=lambda cloud, _: seen.append("b") or cloud,
        optimizer=partial(torch.optim.SGD, lr=0.08),
        scheduler=partial(torch.optim.lr_scheduler.StepLR, step_size=1, gamma=0.5),
    )
    (optimizer,) = fit(model, steps=3, batch_size=1).optimizers
    assert seen == ["a", "b"] * 3 and optimizer.param_groups[0]["lr"] == pytest.approx(0.01)


def test_every_shipped_config_loads_by_name_and_trains_as_the_command_does(files):
    for path in shipped_configs().glob("*.yaml"):
        model, data, _ = load_config(path.stem)
        assert model.needs_graph == data.graph == ("sspc" in path.name)
    pl(*FIT)
    model, data, settings = load_config("run/config.yaml", model={"engine": "cpu"})
    Trainer(**settings | {"default_root_dir": "python"}).fit(model, data)
    assert all(
        map(torch.equal, model.state_dict().values(), checkpoint("run")["state_dict"].values())
    )


@pytest.mark.parametrize("config", ["scans.yaml", "scans_sspc.yaml"])
def test_a_next_round_starts_from_the_model_and_may_add_a_class(files, config):
    words = "fit", "--config", config, "--data.train", "train", "--data.clicks", "clicks"
    first = (
        "--data.voxel_size",
        0.9,
        "--data.classes",
        {"vegetation": 3, "ground": 9, "building": 6},
    )
    pl(*words, *first, "--trainer.default_root_dir", "run", "--trainer.max_steps", 2)
    with Path("clicks/a.txt").open("a") as file:
        file.write("car,{},{},{}\n".format(*landscape()[0][-1]))
    still = "--model.lr", 1e-12, "--trainer.max_steps", 1, "--trainer.default_root_dir", "next"
    pl(*words, "--model.init_from", "run/model.ckpt", *still)
    old, new = load_model("run/model.ckpt"), load_model("next/model.ckpt")
    assert new.classes.legend() == "building = 6, car = 23, ground = 9, vegetation = 3"
    assert new.spec.voxel_size == 0.9
    torch.testing.assert_close(new.head.weight[[3, 2, 0]], old.head.weight)
    torch.testing.assert_close(next(new.parameters()), next(old.parameters()))


def test_a_next_round_keeps_the_layers(model):
    assert PointMatchModule(init_from=model).hparams.widths == [8, 16]
    with pytest.raises(InputError, match="Leave widths out"):
        PointMatchModule(init_from=model, widths=(4, 8))
    flags = "--model.init_from", model
    assert "has the features height, shape" in refusal(*NEXT, *flags, "--data.features", "[shape]")
    assert "cannot start from it" in refusal("fit", "--config", "scans_sspc.yaml", *flags)


def test_a_next_round_is_short_unless_its_length_is_set(model):
    def steps(*flags):
        return Command([f"--model.init_from={model}", *flags]).config.trainer.max_steps

    Path("mine.yaml").write_text("{base: scans.yaml, trainer: {max_steps: 1000}}")
    assert (steps(), steps("--config=mine.yaml"), steps("--trainer.max_steps=8")) == (450, 1000, 8)


def test_a_next_round_takes_no_dense_labels_unasked_and_records_its_layers(model):
    words = "fit", "--data.train", "train", "--model.init_from", shutil.copy(model, "first.ckpt")
    assert "Give --data.clicks" in refusal(*words)
    pl(*words, "--data.clicks=clicks", "--trainer.max_steps=1", "--trainer.default_root_dir=run")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["init_args"]["widths"] == [
        8,
        16,
    ]
    Path("first.ckpt").unlink()
    shutil.rmtree("train")
    assert len(predicted("run/model.ckpt", "val/c.las", "--config", "run/config.yaml")) == 3600


def test_a_subclass_with_settings_of_its_own_saves_and_loads(files):
    class Mine(PointMatchModule):
        def __init__(self, gamma=2.0, act=torch.nn.GELU, **settings):
            super().__init__(**settings)
            self.save_hyperparameters()

    fit(
        model := Mine(gamma=np.float32(3), widths=(4,), extra_loss=lambda *_: None)
    ).save_checkpoint("a.ckpt")
    assert Mine.load_from_checkpoint("a.ckpt").hparams.gamma == 3
    assert np.array_equal(load_model("a.ckpt").segment("val/c.las"), model.segment("val/c.las"))


def test_a_loaded_model_trains_its_norms_and_gives_the_data_its_classes(model):
    loaded = load_model(model)
    before = loaded.backbone.norm.bn.running_mean.clone()
    fit(loaded)
    assert not before.equal(loaded.backbone.norm.bn.running_mean)
    pl(*FIT, "--data.classes", CLASSES)  # in another order than the clicks would give
    seen = look_at_crop(load_model("run/model.ckpt"), ScanDataModule("train", "clicks"))
    assert np.bincount(seen.truth).argmax() == list(CLASSES).index("ground")
