"""The box around points that come in batches."""

import numpy as np


class Bounds:
    def __init__(self) -> None:
        self.low, self.high = np.full(3, np.inf), np.full(3, -np.inf)

    def add(self, xyz: np.ndarray) -> None:  # (n, 3), in which NaN does not count
        self.low = np.fmin(self.low, [np.fmin.reduce(axis) for axis in xyz.T])
        self.high = np.fmax(self.high, [np.fmax.reduce(axis) for axis in xyz.T])

    @property
    def span(self) -> float:
        """Its longest side."""
        return float((self.high - self.low).max())

    def holds(self, xyz: np.ndarray) -> bool:
        """Give or take a hundredth of its span."""
        slack = self.span / 100
        return bool(((xyz >= self.low - slack) & (xyz <= self.high + slack)).all())
