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


def typicality(
    descriptions: np.ndarray,  # (K, D) of the clicks
    labels: np.ndarray,  # (K,)
    sample: np.ndarray,  # (R, D) of random points
) -> float:
    """1 if the clicks may be random points of their classes, and 0 if they are clearly harder.

    Suggested ones are. They already show where a class ends, and a shift would wipe out rare ones.
    """
    from sklearn.ensemble import ExtraTreesClassifier

    if len(labels) < 30:
        return 1.0
    forest = ExtraTreesClassifier(
        64, max_features=0.3, bootstrap=True, oob_score=True, random_state=0
    ).fit(descriptions, labels)
    own, usual = forest.oob_decision_function_, forest.predict_proba(sample[::10])
    guesses, sure = usual.argmax(axis=1), usual.max(axis=1)
    # Each click's rank in doubt among the points with the same guess, from -1 to 1.
    ranks = [np.sign(sure[guesses == each.argmax()] - each.max()) for each in own]
    excess = sum(each.mean() for each in ranks if len(each)) / np.sqrt(len(labels) / 3)
    return float(np.interp(excess, (1.5, 3.5), (1, 0)))  # in standard errors


def sharpened(weights: np.ndarray, power: int) -> np.ndarray:  # (K, C)
    """Probabilities in proportion to this power of the weights."""
    powers = (weights / weights.max(axis=1, keepdims=True)) ** power
    return powers / powers.sum(axis=1, keepdims=True)
