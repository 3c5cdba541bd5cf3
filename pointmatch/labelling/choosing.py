"""What an answer would be worth at each place of the pool."""

import numpy as np

from pointmatch.labelling.covering import cover, crowding, embedded
from pointmatch.labelling.pool import Pool

# How far an answer reaches, as a share of the typical difference between two places.
REACH, BLIND_REACH = 0.5, 0.35
RARE = 0.01  # a class with a smaller share of the points gains little more
SETTLED = 0.1  # of its need, that a point keeps once a click reaches it


def choose(
    pool: Pool,
    answers: np.ndarray,  # (P, C) probabilities; (P, 0) while nothing is known
    count: int,
) -> list[int]:  # rows, best first
    places = embedded(pool.descriptions) / (REACH if answers.size else BLIND_REACH)
    if answers.size:
        worth = _doubt(answers, pool.disagreement) * _rarity(answers, pool.masses)
    else:  # each kind of surface counts alike, however common
        worth = 1 / crowding(places, pool.masses)
    needs = pool.masses * worth * np.where(pool.settled, SETTLED, 1)
    unasked = np.select([pool.clicks >= 0, pool.beside, pool.settled], [0, 1e-12, SETTLED**2], 1)
    fitness = unasked * pool.inside**3
    return cover(places, needs, fitness, np.flatnonzero(pool.clicks >= 0), count)


def _doubt(answers: np.ndarray, disagreement: np.ndarray) -> np.ndarray:  # (P,)
    second, best = np.sort(answers, axis=1)[:, -2:].T
    return (1 - best + second).clip(1e-3) + disagreement


def _rarity(answers: np.ndarray, masses: np.ndarray) -> np.ndarray:  # (P,)
    """What a point weighs in the mIoU."""
    shares = np.bincount(answers.argmax(axis=1), masses, answers.shape[1]) / masses.sum()
    return answers @ (1 / (shares + RARE))
