"""In a real Jupyter kernel."""

from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from pointmatch import load_model, read_scan
from tests.commands.running import checkpoint, pl

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


@pytest.fixture(autouse=True)
def _tests_import(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def execute(*cells):
    for number, cell in enumerate(cells):
        cell.id = str(number)
    return NotebookClient(new_notebook(cells=list(cells)), timeout=300).execute().cells


def test_the_notebooks_are_stored_without_output_and_draw_each_picture_once(files):
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    assert len(NOTEBOOKS) == 2 and not any(cell.get("outputs") for cell in cells)
    brief = "from tests.brief import shorten; shorten(setattr)"
    for cell in execute(new_code_cell(brief), *cells):
        pictures = sum("image/png" in each.get("data", ()) for each in cell.get("outputs", ()))
        assert pictures == cell.source.count("plot_scan(") + cell.source.count("plot_views(")
    assert len(read_scan("classified.ply").codes())


SESSION = """
import numpy as np, pytorch_lightning as pl
from pointmatch import PointMatchModule, ScanDataModule, read_scan, write_scan

pl.seed_everything(0)
model, trainer = PointMatchModule(), pl.Trainer(max_steps=3, accelerator="cpu")
trainer.fit(model, ScanDataModule(train="train", clicks="clicks"))
trainer.save_checkpoint("python/model.ckpt")
scan = read_scan("train/a.laz")
write_scan("python/a.laz", scan, model.segment(scan))

# Every pool of threads has been used by now, and none survives a fork.
model = PointMatchModule(widths=(8, 16))
trainer = pl.Trainer(max_epochs=1, accelerator="cpu", devices=2, strategy="ddp_notebook")
trainer.fit(model, ScanDataModule("train", "clicks", "val", steps_per_epoch=3, cache_dir="new"))
assert model.scores.miou > 0 and model.progress > 0.5
np.save("ranks.npy", model.predict_proba(scan))
"""


def test_python_gives_the_commands_results_and_trains_on_two_ranks(files):
    execute(new_code_cell(SESSION))
    flags = (
        "--data.train train --data.clicks clicks --trainer.max_steps 3 --trainer.accelerator cpu"
    )
    pl("fit", *flags.split(), "--trainer.default_root_dir", "run")
    ours, theirs = (checkpoint(run)["state_dict"] for run in ("python", "run"))
    assert all(ours[name].equal(theirs[name]) for name in theirs)
    pl("predict", "run/model.ckpt", "train/a.laz", "--output", "out")
    assert Path("out/a.laz").read_bytes() == Path("python/a.laz").read_bytes()
    (saved,) = Path("lightning_logs/version_1").glob("checkpoints/*.ckpt")
    found = load_model(saved).predict_proba("train/a.laz")
    np.testing.assert_allclose(found, np.load("ranks.npy"), atol=1e-5)
