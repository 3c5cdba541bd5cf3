"""How common each class really is. People click rare classes about as often as common ones."""

import numpy as np

RAREST = 1e-4  # added to a share before dividing by it
_ROUNDS = 10


def estimate_shares(
    votes: np.ndarray,  # (K, C) a forest's, at random points
    clicked: np.ndarray,  # (C,) the shares that it learnt from
) -> np.ndarray:  # (C,)
    """Expectation-maximisation, as in Saerens et al. (2002).

    A forest's votes are timid. Taken as they are, they would make the rare classes dwindle.
    """
    chances, shares = sharpened(votes + RAREST, 2), clicked
    for _ in range(_ROUNDS):
        shares = sharpened(chances * shares / (clicked + RAREST), 1).mean(axis=0)
    return shares


def sharpened(weights: np.ndarray, power: int) -> np.ndarray:  # (K, C)
    """Probabilities in proportion to this power of the weights."""
    powers = (weights / weights.max(axis=1, keepdims=True)) ** power
    return powers / powers.sum(axis=1, keepdims=True)
