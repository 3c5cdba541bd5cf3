"""The papers' configs: their settings, and each through the real command."""

import csv
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

import augment as a
from pointmatch import PointMatchModule, SSPCModule, load_model
from pointmatch.cli import main
from pointmatch.cli.configs import shipped_configs
from pointmatch.datasets.folds import FoldedDataModule
from pointmatch.datasets.public import PublicDataModule
from tests.commands.running import pl, refusal
from tests.public.running import QUICK, TINY, TINY_SSPC, scores

PAPER = yaml.safe_load("""
    {point_threshold: 0.95, superpoint_threshold: 0.95, consistency_weight: 1, alpha: 1,
     superpoint_weight: null, period: 0.0625, prior_shift: 0, feature_dropout: 0, zoom: 1, lr: 0.01,
     lr_schedule: constant, weight_decay: 0, widths: [32, 64, 96, 128, 160, 192, 224], blocks: 2,
     teacher_weight: 0, class_balance: 0, point_head: false, optimizer: adamw, jitter: 0.25,
     local_prior: 0, nearness: 0, consistency_start: 0, soft_labels: false,
     test_views: 1, test_vote: 0, max_epochs: 512, precision: 32-true, label_seed: null,
     spread_radius: null, max_points: 250000, voxel_size: 0.02, features: [colour, position]}
""")
COLUMNS = {
    "0.01pct": {"labels": "0.01%"},
    "0.1pct": {"labels": "0.1%"},
    "1thing1click": {"labels": "1-per-thing", "period": 0.125},
    "full": {"labels": "all", "consistency_weight": 0},
}
PLUS = yaml.safe_load("""
    {teacher_weight: 1, class_balance: 0.4, prior_shift: 0.7, local_prior: 0.6, nearness: 12,
     point_head: true, optimizer: muon,
     lr: 0.005, lr_schedule: cosine, weight_decay: 0.05, soft_labels: true, point_threshold: 0,
     superpoint_threshold: 0, consistency_start: 0.4, jitter: 0.05, feature_dropout: 0.2,
     zoom: 1.15, test_views: 4, test_vote: 0.5, features: [colour, height, shape]}
""")
SCANNET = PAPER | {"partition": "mesh", "batch_size": 8}
S3DIS = PAPER | {"partition": "spg", "batch_size": 4, "fold": 5}
OUTDOORS = PAPER | {"voxel_size": 0.05, "batch_size": 8}
EXPECTED = {
    f"{data}_{name}": settings | column
    for data, settings in (
        ("scannet", SCANNET),
        ("s3dis", S3DIS),
        ("s3dis_6fold", S3DIS | {"fold": "all"}),
    )
    for name, column in COLUMNS.items()
} | {
    "scannet_20points": SCANNET | {"labels": "20-official"},
    "scannet_1thing1click_plus": SCANNET | COLUMNS["1thing1click"] | PLUS,
    "vkitti": OUTDOORS | {"labels": "0.05%-balanced", "partition": "spg", "fold": "all"},
    "semantickitti": OUTDOORS
    | {"labels": "0.1%", "partition": "ward", "features": ["intensity", "position"]}
    | {"max_epochs": 32},
}
SSPC = yaml.safe_load("""
    {extension: true, attention: true, period: 0.1, threshold: 0.9, superpoint_dropout: 0.05,
     attention_weights: [1, 1], extended_weight: 0, feature_dropout: 0, points: 128, min_points: 40,
     point_widths: [64, 64, 128, 128, 256], pooled_widths: [256, 64, 32], iterations: 10,
     filters: matrix, all_states: true, lr: 0.01, lr_schedule: steps, weight_decay: 0,
     optimizer: null, test_views: 1, max_epochs: 400,
     precision: 32-true, label_seed: null, spread_radius: null,
     max_points: 250000, voxel_size: 0.02, features: [colour, height, shape, position],
     partition: spg, batch_size: 8}
""")
SSPC_VKITTI = yaml.safe_load("""
    {min_points: 15, point_widths: [64, 64, 128], pooled_widths: [64, 32, 32], filters: vector,
     all_states: false, voxel_size: 0.05, fold: all}
""")
EXPECTED |= {
    f"sspc_{data}_{share}pct": SSPC | settings | {"labels": f"{share}%-balanced"}
    for data, settings, shares in (
        ("s3dis", {"batch_size": 4, "fold": 5}, (0.002, 0.01, 0.1, 1)),
        ("s3dis_6fold", {"batch_size": 4, "fold": "all"}, (0.002, 0.01)),
        ("scannet", {}, (0.01, 0.05)),
        ("vkitti", SSPC_VKITTI, (0.01, 0.05)),
    )
    for share in shares
} | {"sspc_s3dis_1pt": SSPC | {"batch_size": 4, "fold": 5, "labels": "1-per-block"}}
SHAPE_NO_RESULT = {"engine", "root", "num_workers", "prepare_workers", "cache_dir"}
SHAPE_NO_RESULT |= {"backbone", "view_a", "view_b", "extra_loss", "scheduler", "init_from"}  # unset


def printed_settings(capsys, *flags):
    with pytest.raises(SystemExit, match="0"):
        main(["fit", *flags, "--print_config"])
    config = yaml.safe_load(capsys.readouterr().out)
    own = config["model"]["init_args"] | config["data"]["init_args"]
    trainer = {name: config["trainer"][name] for name in ("max_epochs", "precision")}
    return {name: value for name, value in own.items() if name not in SHAPE_NO_RESULT} | trainer


def test_every_shipped_config_is_known_here_and_in_the_manual():
    names = {path.stem for path in shipped_configs().glob("*.yaml")}
    assert names == {*EXPECTED, "paper", "sspc_paper", "scans", "scans_sspc", "demo"}
    manual = (Path(__file__).parents[2] / "docs/reproduce.md").read_text()
    assert all(f"{name}.yaml" in manual for name in EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_config_is_the_papers_whatever_the_defaults_become(name, capsys, monkeypatch):
    for module in (PointMatchModule, SSPCModule, PublicDataModule):
        parameters = inspect.signature(module.__init__).parameters.values()
        defaults = tuple(
            each.default if each.name in SHAPE_NO_RESULT else changed(each)
            for each in parameters
            if each.default is not each.empty and each.kind != each.KEYWORD_ONLY
        )
        monkeypatch.setattr(module.__init__, "__defaults__", defaults)
    monkeypatch.setattr(FoldedDataModule.__init__, "__kwdefaults__", {"fold": 2})
    monkeypatch.setattr("jsonargparse._typehints._cached_class_parsers", {})  # they hold defaults
    assert printed_settings(capsys, "--config", "scans.yaml")["lr"] == 7
    assert printed_settings(capsys, "--config", f"{name}.yaml") == EXPECTED[name]


def changed(parameter):
    """A default that no config has."""
    others = {"labels": "7%", "lr_schedule": "cosine", "partition": None, "features": None}
    others |= {"filters": "vector", "attention_weights": (7, 7), "optimizer": "muon"}
    if isinstance(parameter.default, bool):
        return not parameter.default
    return others.get(parameter.name, [7] if parameter.name.endswith("widths") else 7)


@pytest.mark.parametrize(
    ("flags", "module"),
    [
        ("--config scans_sspc.yaml", SSPCModule),
        ("--model pointmatch.SSPCModule", SSPCModule),
        ("--data pointmatch.ScanNetDataModule", PublicDataModule),
    ],
)
def test_a_class_has_its_own_defaults_and_not_those_of_the_usual_one(flags, module, capsys):
    found = printed_settings(capsys, *flags.split())
    for name, each in inspect.signature(module).parameters.items():
        if name not in SHAPE_NO_RESULT:
            assert found[name] == np.asarray(each.default).tolist(), name


def test_the_views_are_the_papers():
    view_a = a.Compose((a.Rotate(180), a.Flip(0.5), a.Scale(0.9, 1.1), a.Offset(32)))
    assert view_a == a.VIEW_A
    assert a.Compose(
        (a.Affine(0.1), view_a, a.PositionJitter(0.25), a.ColourJitter(0.1))
    ) == a.view_b(0.25)


def test_each_flag_of_the_manual_is_taken(capsys):
    manual = (Path(__file__).parents[2] / "docs/reproduce.md").read_text()
    rows = re.findall(r"`(\S+)\.yaml` \| `(--model\.(\w+)) (\S+)`", manual)
    assert len(rows) >= 14
    for config, flag, name, value in rows:
        settings = printed_settings(capsys, flag, value, "--config", f"{config}.yaml")
        assert settings == EXPECTED[config] | {name: yaml.safe_load(value)} != EXPECTED[config]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_config_trains_and_reports_its_labels(name, download):
    download(name.removeprefix("sspc_").split("_")[0])
    printed = pl("fit", "--config", f"{name}.yaml", *(TINY_SSPC if "sspc" in name else TINY))
    count = re.search(r"labels: +([\d,]+) \([\d.e+]+% of the points\)", printed)[1]
    right = re.search(r"spread labels: .* ([\d.]+)% right", printed)[1]
    with sorted(Path("run").rglob("metrics.csv"))[0].open() as file:
        logged = next(csv.DictReader(file))
    assert float(logged["labels/count"]) == int(count.replace(",", "")) > 0
    assert f"{float(logged['labels/spread_accuracy']):.1f}" == right
    assert "INCOMPLETE" in printed and f"{scores()['miou']:.1f}" in printed
    assert (
        ("voxel_accuracy" in scores()) == ("accuracy per voxel" in printed) == ("scannet" in name)
    )


def test_the_papers_own_network_trains_with_workers(download):
    download("scannet")
    pl("fit", "--config", "scannet_1thing1click.yaml", *QUICK[:-2])
    size = sum(each.numel() for each in load_model("run/model.ckpt").parameters())
    assert round(size / 1e6, 1) == 30.1


def test_sspcs_own_network_trains_and_extends_with_workers(download):
    download("s3dis")
    pl("fit", "--config", "sspc_s3dis_1pct.yaml", *QUICK[:-2], "--model.threshold", 0)
    assert "sets/supervised_share" in Path("run/logs/version_0/metrics.csv").read_text()
    assert load_model("run/model.ckpt").head.in_features == 11 * 32


def test_a_config_of_ones_own_builds_on_a_shipped_one(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper.yaml").write_text("trainer: {max_epochs: 1}")  # shipped ones do not take this base
    Path("scannet_full.yaml").write_text("base: scannet_full.yaml\nmodel: {init_args: {lr: 0.5}}")
    expected = EXPECTED["scannet_full"] | {"lr": 0.5}
    assert printed_settings(capsys, "--config", "scannet_full.yaml") == expected
    Path("a.yaml").write_text("base: b.yaml")
    Path("b.yaml").write_text("base: a.yaml")
    assert "a.yaml is its own base" in refusal("fit", "--config", "a.yaml")
