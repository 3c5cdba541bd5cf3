"""A scan that a tab shows, and what is found out about it meanwhile."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pointmatch.labelling.page.cloud import Cloud
from pointmatch.labelling.page.picture import Answers, Picture
from pointmatch.labelling.page.worker import Task


class Opened:
    def __init__(self, path: Path, most: int) -> None:
        self.name, self.cloud = path.stem, Cloud(path)
        self.overview = Picture.overview(self.cloud, most)
        self.superpoints: np.ndarray | None = None  # (N,)
        self.answers: Answers | None = None
        self.answered = 0  # how often
        self.tasks = {"points": Task(), "superpoints": Task(), "prediction": Task()}
        self._asked: dict[str, object] = {}

    def ask(self, task: str, version: object, work: Callable[[], object]) -> None:
        """Once for each version, so that what failed is not tried for ever."""
        if self._asked.get(task) != version and self.tasks[task].start(work):
            self._asked[task] = version
