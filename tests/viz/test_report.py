"""report.html, as a parser and as Chromium see it."""

import base64
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.layouts import write_scannet
from pointmatch import InputError, ScanDataModule, load_model, write_report
from pointmatch.io.clicks import write_clicks
from pointmatch.viz import excerpts
from pointmatch.viz.colours import RIGHT
from pointmatch.viz.curves import read_curves
from tests.commands.running import FIT, pl
from tests.public.running import TINY
from tests.scenes import clicks_on, countryside, landscape, save
from tests.viz.looking import colour_of, share

NAMES = {
    "ground": "<img src=x onerror=alert(1)>",
    "vegetation": "</style></title><script>alert(2)</script>",
    "building": "_$\\frac$ &amp; 屋根 'q' {0}",
}


def section(run, name):
    page = Path(run, "report.html").read_text(encoding="utf-8")
    return re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]


def text(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def pictures(run):
    found = re.findall(r'base64,([^"]*)" alt="([^"]*)"', section(run, "pictures"))
    return {name: io.BytesIO(base64.b64decode(data)) for data, name in found}


def test_it_holds_the_scores_clicks_curves_and_settings_of_its_run(run):
    scores, shown = json.loads((run / "scores.json").read_text()), section(run, "scores")
    assert f"{scores['miou']:.1f} mIoU" in text(shown)
    for name, iou in scores["iou"].items():
        assert f"{name} {scores['points'][name]:,} {iou:.1f}" in text(shown)
    counts = [int(each.replace(",", "")) for each in re.findall(r'title="([\d,]+) points', shown)]
    assert counts == np.array(scores["confusion"])[:, :-1].ravel().tolist()
    assert "building 8 2 ground 8 2 vegetation 8 2" in text(section(run, "clicks"))
    loss = re.search(r'aria-label="train/loss".*?points="([^"]*)"', section(run, "curves"))
    assert len(loss[1].split()) == 15
    assert "max_steps: 30" in section(run, "settings")


def test_its_pictures_show_prediction_confidence_and_error(run):
    found = pictures(run)
    assert {"12 clicks of a.laz", "confidence of c.las"} < set(found) and len(found) == 12
    assert share(found["error of c.las"], RIGHT) > 0.8
    for name, least in {"ground": 0.5, "vegetation": 0.05, "building": 0.03}.items():
        assert share(found["prediction of c.las"], colour_of(name)) > least


def test_a_resumed_run_replaces_the_steps_that_it_repeats(tmp_path):
    logs = {2: "step,a\n1,1\n2,9\n3,nan\n4", 10: "a,step,b\n2,2,\n3,3,7\n5", 11: ""}
    for version, content in logs.items():
        (tmp_path / f"version_{version}").mkdir()
        (tmp_path / f"version_{version}/metrics.csv").write_text(content)
    found = {name: each.tolist() for name, each in read_curves(tmp_path).items()}
    assert found == {"a": [[1, 2, 3], [1, 2, 3]], "b": [[3], [7]]}


def test_from_python_it_changes_nothing_and_refuses_other_data(run):
    model, state = load_model(run / "model.ckpt").train(), torch.get_rng_state()
    write_report("own/report.html", model, ScanDataModule("train", "clicks"))
    assert model.training and torch.equal(state, torch.get_rng_state())
    assert "training scan a.laz" in text(section("own", "scores"))
    assert "widths: [8, 16]" in section("own", "settings")
    with pytest.raises(InputError, match="trained with voxel_size"):
        write_report("x.html", model, ScanDataModule("train", "clicks", voxel_size=2))


@pytest.mark.parametrize("config", ["scans.yaml", "scans_sspc.yaml"])
def test_a_large_unclassified_scan_is_shown_in_part(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(excerpts, "SHOWN", 2000)
    xyz, codes = countryside(2)
    save("train/a.laz", xyz, np.full(len(xyz), 2))
    write_clicks(Path("clicks/a.txt"), clicks_on(xyz, codes))
    flags = "--data.train train --data.clicks clicks --trainer.default_root_dir run"
    quick = "--trainer.max_steps 1 --data.batch_size 1 --trainer.callbacks null"
    pl("fit", "--config", config, *f"{flags} {quick} --trainer.accelerator cpu".split())
    assert "no true labels" in section("run", "scores")
    assert "prediction of a.laz (a part)" in pictures("run") and len(pictures("run")) == 4


def test_a_public_data_set_names_its_scenes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scannet(tmp_path / "download", vertices=1600)
    pl("fit", "--config", "scannet_1thing1click.yaml", "--data.root", "download", *TINY)
    assert sum(name.startswith("error of scene0") for name in pictures("run")) == 2
    assert section("run", "scores").count("were taken for") == 20 * 20


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_shows_it_offline_and_names_stay_text(tmp_path, monkeypatch):
    from playwright.sync_api import sync_playwright

    monkeypatch.chdir(tmp_path)
    stem, folder, (xyz, codes) = '<b onclick="x">&lt;', tmp_path / "<u>run", landscape()
    save(f"train/{stem}.laz", xyz, codes)
    clicks = [replace(each, name=NAMES[each.name]) for each in clicks_on(xyz, codes)]
    write_clicks(Path(f"clicks/{stem}.txt"), clicks)
    classes = json.dumps(dict(zip(NAMES.values(), ([2], [5, 4], [6]), strict=True)))
    places = "--data.val", "train", "--trainer.default_root_dir", folder
    pl(*FIT, "--data.classes", classes, *places)

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(offline=True, viewport={"width": 420, "height": 800}), []
        page.on("request", lambda each: each.url.startswith("data:") or events.append(each.url))
        page.on("console", lambda each: events.append(each.text))
        page.goto(address := (folder / "report.html").as_uri())
        assert events == [address] and page.title().startswith("<u>run")
        assert page.locator("script, u, a, link[href^=http], [onerror], [onclick]").count() == 0
        for part in ("#scores", "#pictures", "#clicks", "#curves"):
            assert all(name in page.inner_text(part) for name in NAMES.values()), part
        assert f"{stem}.laz" in page.inner_text("#pictures")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 12
        assert page.evaluate("document.documentElement.scrollWidth") == 420
