"""The commands and the Python of the manual run as they are written, for two steps."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import torch

from benchmarks import layouts
from tests.brief import shorten
from tests.commands.running import FIT, pl
from tests.scenes import project

ROOT = Path(__file__).parents[1]
PIECE = re.compile(
    r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```|^    (pl (?:\\\n|[^\n])*)', re.M | re.S
)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PLACES = {
    "SCANS": "scans",
    "CLICKS": "clicks",
    "TRUTH": "scans",
    "RUN/model.ckpt": "run/model.ckpt",
}
# What needs a screen, or another library's layers, has tests of its own.
ELSEWHERE = r"^pl view(?!.*--png)|^pl label|their_convolution|wandb\.agent"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("manual"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        pl(*FIT, "--model.widths", "[16,32,48,64]")
        shutil.copy(Path("train").rename("scans") / "a.laz", "tile.laz")
        shutil.copy("clicks/a.txt", "tile.txt")
        layouts.write_scannet(folder / "scannet", vertices=800)
        layouts.write_s3dis(folder / "s3dis", points=400)
    return folder


def run_command(line):
    words = [PLACES.get(word, word) for word in shlex.split(line.replace("\\\n", ""), True)[1:]]
    words = [("s3dis" if "s3dis" in line else "scannet") if w == "DIR" else w for w in words]
    if words[0] == "fit" and "--data.root" in words:  # the paper's network takes seconds to save
        words += [
            "--model.widths=[4,8]",
            "--data.num_workers=0",
            "--trainer.default_root_dir",
            "run",
        ]
    if words[0] == "fit" and "run" in words:
        shutil.rmtree("run")
    pl(*words)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if PIECE.search(page.read_text())], ids=lambda page: page.name
)
def test_a_page(page, original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "work"))
    monkeypatch.setattr(sys, "path", [*sys.path, ""])
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    shorten(monkeypatch.setattr)
    names = {"coords": torch.eye(4).int(), "feats": torch.ones(4, 6)}
    for language, title, text, command in PIECE.findall(page.read_text()):
        if re.search(ELSEWHERE, text or command):
            continue
        if title:
            Path(title).write_text(text)
        elif command:
            run_command(command)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
    if wandb := sys.modules.get("wandb"):
        wandb.teardown()
