"""A scan that a tab shows, and what is found out about it meanwhile."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from pointmatch.labelling.page.cloud import Cloud
from pointmatch.labelling.page.picture import Answers, Picture
from pointmatch.labelling.page.worker import Task

SKETCH = 50_000  # points that come first, as a slow line or browser takes seconds for more


class Opened:
    def __init__(self, path: Path, most: int) -> None:
        self.name, self.cloud = path.stem, Cloud(path)
        self.most = most
        is_large = min(self.cloud.count, most) > 3 * SKETCH
        self.sketch = Picture.overview(self.cloud, SKETCH) if is_large else self.overview
        self.superpoints: np.ndarray | None = None  # (N,)
        self.answers: Answers | None = None
        self.answered = 0  # how often
        self.tasks = {"points": Task(), "superpoints": Task(), "prediction": Task()}
        self._asked: dict[str, object] = {}

    @cached_property
    def overview(self) -> Picture:
        return Picture.overview(self.cloud, self.most)

    def ask(self, task: str, version: object, work: Callable[[], object]) -> None:
        """Once for each version, so that what failed is not tried for ever."""
        if self._asked.get(task) != version and self.tasks[task].start(work):
            self._asked[task] = version
