"""Muon (Jordan et al., 2024) for convolution kernels, which torch's own does not take."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

RATE = 4  # of the kernels, over that of the other weights
MOMENTUM = 0.9
_ITERATIONS, _POLYNOMIAL = 4, (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Moves a kernel equally far in each direction that its gradient has. The rest is AdamW's."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, lr, weight_decay=weight_decay, foreach=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                for each in group["params"]:
                    if each.ndim == 3 and each.grad is not None:  # (offsets, C_in, C_out)
                        self._move(each, RATE * group["lr"], group["weight_decay"])
        super().step()
        return loss

    def _move(self, kernel: Any, lr: float, weight_decay: float) -> None:
        gradient, kernel.grad, state = kernel.grad, None, self.state[kernel]  # AdamW now skips it
        if not state:
            state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(kernel))
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        update = orthogonalised(ahead.flatten(0, 1)).view_as(kernel)
        kernel.mul_(1 - lr * weight_decay).sub_(update, alpha=lr)


def orthogonalised(matrix: Tensor) -> Tensor:  # (M, N), at its fastest with M >= N
    """The same singular vectors, with singular values near 1: a Newton-Schulz iteration."""
    a, b, c = _POLYNOMIAL
    x = matrix / (matrix.norm() + 1e-9)
    for _ in range(_ITERATIONS):
        gram = x.T @ x
        x = torch.addmm(x, x, torch.addmm(gram, gram, gram, beta=b, alpha=c), beta=a)
    return x
