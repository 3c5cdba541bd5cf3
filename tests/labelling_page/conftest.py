from argparse import ArgumentParser
from pathlib import Path

import pytest

from pointmatch.cli import label
from tests.labelling_page.driving import TINY


@pytest.fixture
def start(files):
    """Makes sessions, from the words after `pl label`."""
    Path("tiny.yaml").write_text(TINY)
    made = []

    def start(*words):
        label.add_arguments(parser := ArgumentParser())
        made.append(label.session_of(parser.parse_args([*words, "--config", "tiny.yaml"])))
        return made[-1]

    yield start
    for session in made:
        session.close()
