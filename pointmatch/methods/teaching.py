"""Learning from the teacher's answers, with the classes as common as they really are."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from pointmatch.datasets.lessons import Overview

SHARPNESS = 3  # a forest's probabilities are timid, so they are raised to this power
_ROUNDS = 3  # of estimating the classes' shares; with many more, the rare ones dwindle
_RAREST = 1e-4


class Teaching(NamedTuple):
    factors: Tensor  # (C,) how much likelier a class is than the teacher thinks
    weights: Tensor  # (C,) in a loss; 1 for the mean point

    @classmethod
    def of(
        cls, overview: Overview, prior_shift: float, balance: float, device: torch.device
    ) -> Self:
        """Expectation-maximisation for the shares, as in Saerens et al. (2002), but damped."""
        clicked = torch.tensor(overview.clicked, dtype=torch.float32, device=device)
        sample = torch.tensor(overview.sample, dtype=torch.float32, device=device)
        factors = torch.ones_like(clicked)
        for _ in range(_ROUNDS):
            shares = _normalised(sample * factors).mean(dim=0)
            factors = ((shares + _RAREST) / (clicked + _RAREST)) ** prior_shift
        shares = cls(factors, factors).targets(sample).mean(dim=0).clamp(min=_RAREST)
        return cls(factors, shares**-balance / (shares ** (1 - balance)).sum())

    def targets(self, answers: Tensor) -> Tensor:  # (N, C) in any unit -> probabilities
        return _normalised((answers * self.factors) ** SHARPNESS)


def _normalised(values: Tensor) -> Tensor:
    return values / values.sum(dim=1, keepdim=True).clamp(min=1e-30)
