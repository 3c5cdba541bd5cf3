import json
import re
from pathlib import Path

import numpy as np
import pytest

from pointmatch import load_model, read_scan
from tests.commands.running import pl, refusal
from tests.scenes import CLASSES, ORIGIN, landscape, save


def test_fit_validate_score_and_python_agree(trained, model):
    pl("predict", model, "val", "--output", "out")
    scores = json.loads(pl("score", "out", "val", "--model", model, "--json"))
    tables = [
        trained[1],
        pl("validate", "--ckpt_path", model, "--data.val", "val"),
        pl("score", "out", "val", "--classes", CLASSES),
    ]
    assert {re.search(r"mIoU +([\d.]+)", table)[1] for table in tables} == {f"{scores['miou']:.1f}"}
    codes = load_model(model).segment(read_scan("val/c.las"))
    assert np.array_equal(read_scan("out/c.las").codes(), codes)
    assert sorted(path.name for path in Path().iterdir()) == ["clicks", "out", "train", "val"]


@pytest.mark.parametrize("flags", [[], ["--fast"]])
def test_each_scan_comes_back_under_its_name_in_its_order(model, flags):
    assert "ground = 2" in pl("predict", model, "train", "val/c.las", "--output", "out", *flags)
    for path in (*Path("train").iterdir(), Path("val/c.las")):
        before, after = read_scan(path), read_scan("out" / Path(path.name))
        assert np.array_equal(before.xyz, after.xyz)
        assert np.mean(after.codes() == np.where(before.codes() == 4, 5, before.codes())) > 0.9


def test_an_input_is_never_overwritten(model):
    before = Path("val/c.las").read_bytes()
    Path("link").symlink_to("val")
    for output in ("val", "link"):
        assert "is an input" in refusal("predict", model, "val", "--output", output)
    assert Path("val/c.las").read_bytes() == before


def test_scores_worked_out_on_paper(files):
    xyz = ORIGIN + np.arange(18).reshape(6, 3)
    save(files / "true/s.las", xyz, [2, 2, 2, 4, 5, 9])  # 9 is not scored
    save(files / "guess/s.ply", xyz, [2, 2, 5, 5, 1, 2])  # 1 is no class, so it is wrong
    scores = json.loads(pl("score", "guess", "true", "--classes", CLASSES, "--json"))
    assert scores["iou"] == pytest.approx(
        {"ground": 200 / 3, "vegetation": 100 / 3, "building": None}
    )
    assert (scores["miou"], scores["accuracy"]) == pytest.approx((50, 60))
    assert scores["class_accuracy"] == pytest.approx((200 / 3 + 50) / 2)
    assert list(json.loads(pl("score", "guess", "true", "--json"))["iou"]) == ["2", "4", "5", "9"]


def test_scoring_other_points_is_refused(files):
    xyz, codes = landscape(2)
    save(files / "out/c.las", xyz[::-1], codes)
    assert "in their order" in refusal("score", "out", "val")
    save(files / "out/c.las", xyz[1:], codes[1:])
    assert "3,599 points" in refusal("score", "out", "val")
    assert "a.laz has no prediction" in refusal("score", "out", "train")


def test_a_class_name_stays_text(files):
    assert "[bold]x" in pl("score", "val", "val", "--classes", {"[bold]x": [2], "[/y]": [6]})
