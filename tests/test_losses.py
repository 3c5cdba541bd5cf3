from math import log

import pytest
import torch

from pointmatch import adaptive_weight, point_loss, superpoint_loss, supervised_loss
from pointmatch.methods.losses import class_weights, shift_prior, soft_loss

Q_A = torch.tensor([[0.9, 0.1], [0.7, 0.3], [0.1, 0.9], [0.5, 0.5]])
LOGITS_B = torch.tensor([[0.5, 0.5], [0.25, 0.75], [0.2, 0.8], [0.1, 0.9]]).log()
SUPERPOINTS = torch.tensor([0, 0, 1, 1])  # their means are (0.8, 0.2) and (0.3, 0.7)


def test_supervised_loss_is_the_mean_over_labelled_points():
    loss = supervised_loss(LOGITS_B, torch.tensor([0, -1, 1, -1]))
    assert loss == pytest.approx(-(log(0.5) + log(0.8)) / 2)


def test_point_loss_is_divided_by_all_points():
    loss, share = point_loss(LOGITS_B, Q_A, threshold=0.85)
    assert (loss, share) == pytest.approx((-(log(0.5) + log(0.8)) / 4, 0.5))


def test_superpoint_loss_gives_the_vote_to_every_point():
    loss, share = superpoint_loss(LOGITS_B, Q_A, SUPERPOINTS, threshold=0.75)
    assert (loss, share) == pytest.approx((-(log(0.5) + log(0.25)) / 4, 0.5))


def test_soft_labels_keep_their_probabilities_and_their_threshold():
    loss, share = point_loss(LOGITS_B, Q_A, threshold=0.85, soft=True)
    expected = -(log(0.5) + 0.1 * log(0.2) + 0.9 * log(0.8)) / 4
    assert (loss, share) == pytest.approx((expected, 0.5))


def test_class_weights_change_the_gradient_but_not_the_best_answer():
    def gradient(logits, weights):
        logits = logits.clone().requires_grad_()
        return torch.autograd.grad(soft_loss(logits, Q_A, torch.tensor(weights)), logits)[0]

    assert gradient(Q_A.log(), [9.0, 0.5]).abs().max() < 1e-6
    assert gradient(LOGITS_B, [9.0, 0.5])[3, 0] < 2 * gradient(LOGITS_B, [1.0, 1.0])[3, 0] < 0


def test_rare_classes_weigh_more_and_the_mean_point_as_before():
    shares = torch.tensor([0.9, 0.1, 0])
    assert class_weights(shares, 0).tolist() == pytest.approx([1, 1, 1])
    assert class_weights(shares, 1)[:2].tolist() == pytest.approx([1 / 1.8, 5], rel=0.01)
    assert class_weights(shares, 1).isfinite().all()


def test_a_confidence_at_the_threshold_passes():
    assert point_loss(LOGITS_B, Q_A, threshold=0.5).share == 1


def test_no_gradient_flows_through_pseudo_labels():
    q_a, logits = Q_A.clone().requires_grad_(), LOGITS_B.clone().requires_grad_()
    losses = point_loss(logits, q_a, 0.5), superpoint_loss(logits, q_a, SUPERPOINTS, 0.5)
    sum(each.loss for each in losses).backward()
    assert q_a.grad is None and logits.grad.abs().min() > 0


@pytest.mark.parametrize("points", [0, 4])
def test_without_labels_or_confidence_every_loss_is_zero(points):
    logits = LOGITS_B[:points].clone().requires_grad_()
    total = (
        supervised_loss(logits, torch.full((points,), -1))
        + point_loss(logits, Q_A[:points], 0.99).loss
        + superpoint_loss(logits, Q_A[:points], SUPERPOINTS[:points], 0.99).loss
    )
    total.backward()
    assert total == 0 and not logits.grad.any()


def test_shifting_the_prior_is_bayes_rule():
    clicked, actual = torch.tensor([0.1, 0.9]), torch.tensor([0.5, 0.5])
    logits = Q_A[[0, 3]].log()
    for strength, expected in ((0, [0.9, 0.5]), (0.5, [0.75, 0.25]), (1, [0.5, 0.1])):
        found = shift_prior(logits, clicked, actual, strength).softmax(dim=1)[:, 0].tolist()
        assert found == pytest.approx(expected, abs=0.003)


def test_the_adaptive_weight_follows_the_paper():
    epochs = (0, 63, 64, 127, 128, 192, 511)
    assert [adaptive_weight(epoch, 64) for epoch in epochs] == [1, 1, 1, 1, 1 / 2, 1 / 3, 1 / 7]
    assert adaptive_weight(0.3, 0.1, alpha=2) == 2 / 3
