"""Choosing places that are like much of what is still open, and unlike each other.

This is greedy facility location, as in "uncertainty herding" (Bae et al., 2025).
"""

import numpy as np

DIMENSIONS = 24
DRAWN = 3_000  # places that are compared with each other at once
BATCH = 100  # chosen from one such draw


def embedded(descriptions: np.ndarray) -> np.ndarray:  # (P, D) -> (P, DIMENSIONS) float32
    """Their principal components, in which two places typically lie 1 apart."""
    even = (descriptions - descriptions.mean(axis=0)) / (descriptions.std(axis=0) + 1e-3)
    found = np.linalg.eigh((even.T @ even).astype(float))
    variances, axes = (each[..., -DIMENSIONS:] for each in found)
    typical = np.sqrt(2 * variances.sum() / len(even))
    return (even @ axes / (typical + 1e-6)).astype(np.float32)


def likeness(a: np.ndarray, b: np.ndarray) -> np.ndarray:  # (A, E), (B, E) -> (A, B) from 0 to 1
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.exp(-squares.clip(0, 60))


def crowding(places: np.ndarray, masses: np.ndarray) -> np.ndarray:  # (P,)
    """The share of all points that are like each place. A stray point counts as a rare kind."""
    some = np.random.default_rng(0).choice(len(places), (5, BATCH), p=masses / masses.sum())
    return np.mean([likeness(places[rows], places).mean(axis=0) for rows in some], axis=0) + 1e-3


def cover(
    places: np.ndarray,  # (P, E) embedded
    needs: np.ndarray,  # (P,) what it is worth to settle each
    fitness: np.ndarray,  # (P,) how well a person can judge it; 0 is never chosen
    taken: np.ndarray,  # (K,) the rows that are clicked
    count: int,  # at most as many as are fit
) -> list[int]:  # rows, best first
    rng, covered = np.random.default_rng(0), np.zeros(len(places), np.float32)
    fitness, chosen = fitness.copy(), list[int]()
    while len(chosen) < count:
        for start in range(0, len(taken), BATCH):
            some = places[taken[start : start + BATCH]]
            covered = np.maximum(covered, likeness(some, places).max(axis=0))
        # Drawn by their need, the targets all count alike, and rare things are among them.
        chances = needs / needs.sum() + 1e-12
        targets = rng.choice(len(places), DRAWN, p=chances / chances.sum())
        odds = chances * fitness / (1 - rng.random(len(places)))
        rows = np.argsort(-odds)[: min(DRAWN, np.count_nonzero(fitness))]
        alike = likeness(places[rows], places[targets])
        wanted = min(BATCH, count - len(chosen))
        taken = rows[_greedy(alike, covered[targets], fitness[rows], wanted)]
        fitness[taken] = 0
        chosen += taken.tolist()
    return chosen


def _greedy(alike: np.ndarray, covered: np.ndarray, fitness: np.ndarray, count: int) -> list[int]:
    """A gain can only fall, so only the highest needs to be worked out anew."""

    def gain(rows: int | slice) -> np.ndarray:  # where all is covered, the fittest win
        return fitness[rows] * ((alike[rows] - covered).clip(0).sum(axis=-1) + 1e-3)

    gains, chosen = gain(slice(None)), list[int]()
    while len(chosen) < count:
        best = int(gains.argmax())
        gains[best] = gain(best)
        if gains[best] >= gains.max():
            covered, gains[best] = np.maximum(covered, alike[best]), -1
            chosen.append(best)
    return chosen
