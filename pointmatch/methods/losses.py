"""PointMatch's losses, as plain functions of tensors. Each is zero when it has no point.

Where classes have weights, the logits are shifted by their logarithms. A heavy class is then learnt
sooner, but not predicted more often.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from pointmatch.methods.schedules import periods_passed
from pointmatch.superpoints.vote import superpoint_means
from pointmatch.supervision.shares import RAREST


class Consistency(NamedTuple):
    loss: Tensor
    share: Tensor  # of the points, whose pseudo-label passed the threshold


def supervised_loss(
    logits: Tensor,  # (N, C)
    labels: Tensor,  # (N,) -1 where there is none
) -> Tensor:
    """L_ce: the mean cross-entropy over the labelled points."""
    picked = _logs(logits).gather(0, labels.clamp(min=0)[None])[0]
    return torch.where(labels >= 0, -picked, 0).sum() / (labels >= 0).sum().clamp(min=1)


def soft_loss(
    logits: Tensor,  # (N, C)
    targets: Tensor,  # (N, C) probabilities, or zeros
    weights: Tensor | None = None,  # (C,)
) -> Tensor:
    """The mean cross-entropy over all points. With the teacher's answers, it is L_t."""
    if weights is not None:
        logits, targets = logits + weights.log(), targets * weights
    return -(_logs(logits) * targets.T).sum() / max(len(logits), 1)


def point_loss(
    logits_b: Tensor,  # (N, C)
    probabilities_a: Tensor,  # (N, C) of the same points
    threshold: float,
    soft: bool = False,  # learn the probabilities, and not just the likeliest class
    weights: Tensor | None = None,  # (C,)
) -> Consistency:
    """L_pl: view B learns the class of each point that view A is sure of."""
    return _consistency(logits_b, _pseudo_labels(probabilities_a, threshold, soft), weights)


def superpoint_loss(
    logits_b: Tensor,  # (N, C)
    probabilities_a: Tensor,  # (N, C) of the same points
    superpoints: Tensor,  # (N,) ids from 0
    threshold: float,
    soft: bool = False,
    weights: Tensor | None = None,
) -> Consistency:
    """L_sp: view B learns the class of each superpoint that view A is sure of, on average."""
    votes = superpoint_means(probabilities_a.detach(), superpoints)
    return _consistency(logits_b, _pseudo_labels(votes, threshold, soft)[superpoints], weights)


def class_weights(shares: Tensor, balance: float) -> Tensor:  # (C,) of all points -> (C,)
    """1 / share^balance, scaled to be 1 for the mean point."""
    weights = (shares + RAREST) ** -balance
    return weights / (weights @ shares)


def shift_prior(
    logits: Tensor,  # (N, C) for any point
    clicked: Tensor,  # (C,) each class's share of the labels
    actual: Tensor,  # (C,) its share of all points
    strength: float,
) -> Tensor:  # (N, C) for a point that is known to be labelled
    """Bayes' rule for other class shares, in full at strength 1.

    People click rare classes about as often as common ones. A network that learns through this
    shift need not overrate them to explain its labels.
    """
    return logits + strength * ((clicked + 1e-3) / (actual + 1e-3)).log()


def adaptive_weight(progress: float, period: float, alpha: float = 1.0) -> float:
    """w = min(1, alpha / floor(progress / period)), and 1 in the first period.

    It moves trust from superpoints to points. `progress` and `period` share any one unit.
    """
    periods = periods_passed(progress, period)
    return min(1.0, alpha / periods) if periods else 1.0


def _pseudo_labels(probabilities: Tensor, threshold: float, soft: bool) -> Tensor:  # (N, C)
    """Zeros where the confidence falls short."""
    targets = probabilities.detach()
    confidence, labels = targets.max(dim=1, keepdim=True)
    if not soft:
        targets = torch.zeros_like(targets).scatter_(1, labels, 1)
    return torch.where(confidence >= threshold, targets, 0)


def _consistency(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Consistency:
    """Over all points, not the kept ones: the loss grows with confidence."""
    share = targets.any(dim=1).sum() / max(len(targets), 1)
    return Consistency(soft_loss(logits, targets, weights), share)


def _logs(logits: Tensor) -> Tensor:  # (N, C) -> (C, N)
    # With few classes, torch's softmax is several times as fast down columns as along rows.
    return logits.float().T.log_softmax(dim=0)
