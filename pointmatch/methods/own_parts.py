"""What users bring of their own. A checkpoint notes only its name, and never imports it."""

from collections.abc import Callable, Container, Iterable
from typing import Any

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from augment import Cloud
from pointmatch.errors import InputError

Backbone = Callable[[int], nn.Module] | nn.Module  # made from the number of features, or ready
# The parser would refuse a function that does not declare a narrower result.
View = Callable[[Cloud, Generator], Any]
ExtraLoss = Callable[[Tensor, Tensor | None, Any], Any]  # of both views' logits, and the batch
MakeOptimizer = Callable[[Iterable], Optimizer]
MakeScheduler = Callable[[Optimizer], LRScheduler]

PARTS = ("backbone", "view_a", "view_b", "extra_loss", "optimizer", "scheduler")
_NEEDED_TO_PREDICT = ("backbone", "model")


class OwnCodeError(InputError):
    """A checkpoint needs code that its user has not named."""


def require_named(stored: dict[str, str], named: Container[str], training: bool) -> None:
    for kind, name in stored.items():
        if kind not in named and (training or kind in _NEEDED_TO_PREDICT):
            python = "its load_from_checkpoint" if kind == "model" else f"the argument {kind}"
            raise OwnCodeError(
                f"The model was made with another {kind}, {name!r}, and no code is imported"
                f" unasked. Name it with --config, such as RUN/config.yaml, or in Python with"
                f" {python}."
            )


def name_of(part: Any) -> str:
    part = getattr(part, "func", part)  # of a partial
    named = part if hasattr(part, "__qualname__") else type(part)
    return f"{named.__module__}.{named.__qualname__}"


def built(backbone: Backbone, in_channels: int) -> tuple[nn.Module, int]:
    """The network, and how many channels it gives."""
    network = backbone if isinstance(backbone, nn.Module) else backbone(in_channels)
    if isinstance(channels := getattr(network, "out_channels", None), int):
        return network, channels
    training, coords = network.training, torch.tensor([[0, 0, 0, 0], [0, 0, 0, 1]]).int()
    with torch.no_grad():
        found = network.eval()(coords, torch.zeros(2, in_channels))
    if not isinstance(found, Tensor) or found.ndim != 2 or len(found) != 2:
        raise InputError(f"{name_of(network)} must return (V, channels): a row for each voxel.")
    return network.train(training), found.shape[1]
