"""The report's share of a run's processor time: in the demo, and on the real scans if named."""

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.loggers import CSVLogger

from benchmarks.lidarhd import CLASSES
from benchmarks.targets import Targets
from pointmatch import PointMatchModule, RoomsDataModule, ScanDataModule, write_report


def measure(name: str, data: ScanDataModule, steps: int, folder: Path) -> float:
    """In percent. The report is the first of its run, as in `pl fit`."""
    model, start = PointMatchModule(), time.process_time()
    quiet: dict[str, Any] = {"enable_progress_bar": False, "enable_model_summary": False}
    trainer = pl.Trainer(
        max_steps=steps,
        accelerator="cpu",
        logger=CSVLogger(folder),
        enable_checkpointing=False,
        check_val_every_n_epoch=min(steps // 100, 10),
        **quiet,
    )
    trainer.fit(model, data)
    run = time.process_time() - start
    write_report(path := folder / "report.html", model, data)
    report = time.process_time() - start - run
    size = path.stat().st_size / 1e6
    print(f"{name}: run {run:.0f} s, report {report:.2f} s and {size:.1f} MB", flush=True)
    return 100 * report / run


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="with train/, val/ and clicks/draw0")
    real = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder, Targets() as targets:
        runs: dict[str, tuple[ScanDataModule, int]] = {}
        runs["the demo"] = RoomsDataModule(cache_dir=folder), 400
        if real:
            places = real / "train", real / "clicks/draw0", real / "val"
            runs["scans.yaml"] = (
                ScanDataModule(*places, classes=dict(CLASSES), cache_dir=folder),
                1800,
            )
        for name, run in runs.items():
            targets.at_most(f"percent added to {name}", measure(name, *run, Path(folder)), 5)


if __name__ == "__main__":
    main()
