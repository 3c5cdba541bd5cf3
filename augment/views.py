"""PointMatch's two views. A keeps shapes and gives pseudo-labels; B distorts, and learns them."""

from augment.transforms import (
    Affine,
    ColourJitter,
    Compose,
    Flip,
    Offset,
    PositionJitter,
    Rotate,
    Scale,
)

VIEW_A = Compose((Rotate(), Flip(), Scale(), Offset()))


def view_b(jitter: float) -> Compose:
    return Compose((Affine(), VIEW_A, PositionJitter(jitter), ColourJitter()))
