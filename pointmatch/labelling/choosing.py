"""What an answer would be worth at each place of the pool."""

import numpy as np

from pointmatch.labelling.covering import cover, embedded
from pointmatch.labelling.pool import Pool


def choose(pool: Pool, answers: np.ndarray, count: int) -> list[int]:  # (P, C) -> rows, best first
    needs = pool.masses * np.where(pool.settled, 0.1, 1)
    if answers.size:
        shares = np.average(answers, axis=0, weights=pool.masses)
        rarity = answers @ (shares + 0.01) ** -0.5
        needs *= rarity * (1.02 - answers.max(axis=1) + pool.disagreement)
    fitness = (pool.clicks < 0) * np.where(pool.settled, 1e-3, 1) * pool.inside**2
    taken = np.flatnonzero(pool.clicks >= 0)
    return cover(embedded(pool.descriptions), needs, fitness, taken, count)
