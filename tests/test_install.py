"""The package as users get it."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*words):
    own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=own)
    return done.returncode, done.stdout + done.stderr


def test_importing_the_package_imports_nothing_slow():
    check = "import pointmatch, sys; print({'torch', 'numpy'} & set(sys.modules))"
    assert run(sys.executable, "-c", check) == (0, "set()\n")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_a_clean_install_runs_the_demo_and_scans(files, monkeypatch, kind):
    """Of the last commit. Its dependencies come from the index."""
    venv.create("clean", with_pip=True)
    pip, pl, source = "clean/bin/pip", "clean/bin/pl", f"git+{ROOT.as_uri()}"
    if kind == "wheel":
        assert run(pip, "wheel", "--no-deps", "--wheel-dir=dist", source)[0] == 0
        (source,) = Path("dist").glob("*.whl")
    brief = "--trainer.max_steps=2", "--trainer.default_root_dir"
    for words in (
        (pip, "install", "--no-compile", source),
        (pl, "fit", "--config=demo.yaml", "--data.train_rooms=1", *brief, "demo"),
        (
            pl,
            "fit",
            "--config=scans.yaml",
            "--data.train=train",
            "--data.clicks=clicks",
            *brief,
            "run",
        ),
        (pl, "fit", "--data.val=val", "--print_sweep=weight"),
        (pl, "predict", "run/model.ckpt", "val", "--output=out"),
    ):
        status, printed = run(*words)
        assert status == 0, printed
    assert Path("demo/report.html").is_file() and Path("out/c.las").is_file()
    assert list(Path("clean").glob("lib/*/site-packages/pointmatch/py.typed"))
    Path("a.e57").write_text("ASTM-E57")
    assert "pointmatch[e57]" in run(pl, "view", "a.e57", "--png=a.png")[1]
    monkeypatch.setenv("DISPLAY", ":99")
    assert "pointmatch[view]" in run(pl, "view", "val/c.las")[1]
    assert "pointmatch[label]" in run(pl, "label", "val", "--clicks=new")[1]
