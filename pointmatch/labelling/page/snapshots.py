"""A fit that saves its model as it goes, so that it can be watched, and ended at any time."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer

from pointmatch.io.atomic import atomic_write

FIRST = 25  # steps, before which a model knows nothing
PAUSE = 12  # seconds between two models

Report = Callable[[float], None]  # the share that is done


def fit_with_snapshots(setup: Any, path: Path, report: Report) -> None:
    model, data, settings = setup
    own: dict[str, Any] = {"devices": 1, "enable_progress_bar": False, "logger": False}
    trainer = Trainer(**settings | own | {"callbacks": [_Snapshots(path, report)]})
    trainer.fit(model, data)
    _save(trainer, path)


class _Snapshots(Callback):
    def __init__(self, path: Path, report: Report) -> None:
        self.path, self.report, self.due = path, report, 0.0

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any) -> None:
        if trainer.global_step >= FIRST and time.monotonic() >= self.due:
            _save(trainer, self.path)
            self.due = time.monotonic() + PAUSE
        self.report(pl_module.progress)


def _save(trainer: Trainer, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, atomic_write(path) as stream:
        trainer.save_checkpoint(whole := Path(folder, path.name), weights_only=True)
        stream.write(whole.read_bytes())
