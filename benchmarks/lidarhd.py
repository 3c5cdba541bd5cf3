"""The real scans: crops of IGN's LiDAR HD, in train/, val/ and clicks/draw0 to draw2."""

import os
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

CLASSES = {"other": [1], "ground": [2], "vegetation": [5, 3, 4], "building": [6]}


def parser_with_data(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=__doc__)
    return parser


def pl(*words: object, cores: int | None = None) -> str:
    """Run the installed command in a fresh process, and return what it prints."""
    command = [Path(sys.executable).with_name("pl"), *map(str, words)]
    limit = {"OMP_NUM_THREADS": str(cores)} if cores else {}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | limit)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout
