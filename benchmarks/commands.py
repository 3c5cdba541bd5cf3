"""What users wait for: help, and predicting small files by command and from Python."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.large_scans import mosaic
from benchmarks.lidarhd import parser_with_data, pl
from benchmarks.targets import Targets
from benchmarks.tasks import aerial
from pointmatch import load_model, read_scan


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    task = aerial(data)
    tile = max((data / "val").iterdir(), key=lambda path: len(read_scan(path)))
    with tempfile.TemporaryDirectory() as run:
        pl(
            "fit",
            *task.flags(task.clicks(0)),
            "--trainer.max_steps=5",
            f"--trainer.default_root_dir={run}",
        )
        checkpoint, out = Path(run, "model.ckpt"), Path(run, "out")
        model = load_model(checkpoint)
        model.segment(read_scan(tile))  # loads the compiled code
        for points in (1, 1_800_000):
            mosaic(tile, points, path := Path(run, f"{points}.laz"))
            scan, predict = read_scan(path), ("predict", checkpoint, path, "--output", out)
            print(
                f"{len(scan):>11,} points: pl predict {seconds(pl, *predict):.1f} s,"
                f" --fast {seconds(pl, *predict, '--fast'):.1f} s,"
                f" segment {seconds(model.segment, scan):.1f} s,"
                f" pl score {seconds(pl, 'score', out / path.name, path):.1f} s",
                flush=True,
            )
    commands = [], ["fit"], ["validate"], ["predict"], ["score"]
    with Targets() as targets:
        slowest = max(seconds(pl, *command, "--help") for command in commands)
        targets.at_most("seconds for the slowest --help", slowest, 0.3)


if __name__ == "__main__":
    main()
