"""Running the real command."""

import io
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import torch

from pointmatch import read_scan
from pointmatch.cli import main

PL = str(Path(sys.executable).with_name("pl"))
FIT = shlex.split(
    "fit --config scans.yaml --data.train train --data.clicks clicks --trainer.default_root_dir run"
    " --trainer.max_steps 4 --model.widths [8,16] --model.lr 0.02 --data.crop_points 1000"
    " --data.batch_size 2 --trainer.accelerator cpu"
)


def pl(*words):
    """What a command that must succeed prints."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    assert status == 0, err.getvalue()
    return out.getvalue()


def refusal(*words, lines=2):
    """The one message of a command that must fail. A traceback would escape as an exception."""
    with redirect_stderr(io.StringIO()) as err:
        assert main([str(word) for word in words]) == 1
    assert 1 <= len(err.getvalue().splitlines()) <= lines, err.getvalue()
    return err.getvalue()


def predicted(model, path, *flags):
    """The codes that `pl predict` gives one scan."""
    pl("predict", model, path, "--output", "out", *flags)
    return read_scan(Path("out", Path(path).name)).codes()


def checkpoint(run):
    return torch.load(Path(run, "model.ckpt"), weights_only=True)


def same_weights(first, second):
    a, b = (checkpoint(run)["state_dict"] for run in (first, second))
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)
