"""From a batch to the clouds that a network takes."""

from dataclasses import replace

import torch

from augment import Cloud, Kind
from pointmatch.datasets.batch import Batch


def crops_of(batch: Batch, kinds: tuple[Kind, ...]) -> tuple[list[Cloud], list[torch.Generator]]:
    """Each crop, and the generator of its views."""
    parts = zip(batch.points.split(batch.sizes), batch.features.split(batch.sizes), strict=True)
    generators = [torch.Generator(batch.points.device).manual_seed(seed) for seed in batch.seeds]
    return [Cloud(points, features, kinds) for points, features in parts], generators


def softened(cloud: Cloud) -> Cloud:
    """Lengths go in on a soft log scale: fine near the ground, and bounded high above it.

    They are then lengths no more, so a second call does nothing.
    """
    kinds = tuple(Kind.SCALAR if kind == Kind.LENGTH else kind for kind in cloud.kinds)
    return replace(cloud.map_features(Kind.LENGTH, lambda x: (4 * x).asinh() / 2 - 1), kinds=kinds)
