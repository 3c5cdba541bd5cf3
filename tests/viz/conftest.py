import contextlib

import pytest

from tests.commands.running import FIT, pl
from tests.scenes import project


@pytest.fixture(scope="session")
def _run(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("pictured"))
    with contextlib.chdir(folder):
        often = "--trainer.log_every_n_steps", 2
        pl(*FIT, "--data.val", "val", "--trainer.max_steps", 30, *often)
    return folder / "run"


@pytest.fixture
def run(_run, files):
    """A finished run, not to be changed, of the same scans as in the working folder."""
    return _run
