import contextlib
import socket

import pytest

from tests.commands.running import FIT, pl
from tests.scenes import project


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with scans and a finished run/, and what the fit printed. Not to be changed."""
    folder = project(tmp_path_factory.mktemp("trained"))
    with contextlib.chdir(folder):
        return folder, pl(*FIT, "--data.val", "val", "--trainer.max_steps", 80)


@pytest.fixture
def model(trained, files):
    return trained[0] / "run/model.ckpt"


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
