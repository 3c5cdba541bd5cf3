"""What the clicks say of other places, and of each other."""

from typing import NamedTuple

import numpy as np

TREES = 128


class Opinions(NamedTuple):
    everywhere: np.ndarray  # (P, C) probabilities
    of_others: np.ndarray  # (K, C) at each click, from the trees that never saw it


def ask_forest(
    descriptions: np.ndarray,  # (P, D)
    rows: np.ndarray,  # (K,) the clicked ones
    labels: np.ndarray,  # (K,)
    classes: int,
) -> Opinions:
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(
        TREES, max_features=0.3, bootstrap=True, oob_score=True, random_state=0
    ).fit(descriptions[rows], labels)
    spread = np.eye(classes, dtype=np.float32)[forest.classes_]
    votes = forest.predict_proba(descriptions), forest.oob_decision_function_
    return Opinions(*(each @ spread for each in votes))
