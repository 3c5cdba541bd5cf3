"""Seeded transforms of points and their features, and the recipes of PointMatch's two views."""

from augment.cloud import Cloud, Kind
from augment.transforms import (
    Affine,
    ColourJitter,
    Compose,
    FeatureDropout,
    Flip,
    Offset,
    PositionJitter,
    Rotate,
    Scale,
    Transform,
)
from augment.views import VIEW_A, view_b

__all__ = [
    "VIEW_A",
    "Affine",
    "Cloud",
    "ColourJitter",
    "Compose",
    "FeatureDropout",
    "Flip",
    "Kind",
    "Offset",
    "PositionJitter",
    "Rotate",
    "Scale",
    "Transform",
    "view_b",
]
