import pytest
import torch

from augment import (
    VIEW_A,
    Affine,
    Cloud,
    ColourJitter,
    FeatureDropout,
    Flip,
    Kind,
    Offset,
    PositionJitter,
    Rotate,
    Scale,
    view_b,
)

KINDS = (Kind.SCALAR, Kind.COLOUR, Kind.LENGTH, *[Kind.DIRECTION] * 3)
EVERY = [Scale(), Flip(), Rotate(), Affine(), Offset(), PositionJitter(), ColourJitter()]


@pytest.fixture
def cloud():
    """Points of the plane x + 2 y + 2 z = 0, with its normal."""
    torch.manual_seed(0)
    normal = torch.tensor([1, 2, 2]) / 3
    points = 50 * torch.randn(500, 3)
    points -= (points @ normal)[:, None] * normal
    return Cloud(points, torch.cat([torch.rand(500, 3), normal.expand(500, 3)], dim=1), KINDS)


def seeded(transform, cloud, seed=0):
    return transform(cloud, torch.Generator().manual_seed(seed))


def table(cloud):
    return torch.cat([cloud.points, cloud.features], dim=1)


@pytest.mark.parametrize(
    "transform", [*EVERY, VIEW_A, view_b(0.25)], ids=lambda t: type(t).__name__
)
def test_the_seed_alone_decides_and_the_input_stays(transform, cloud):
    before, state = table(cloud), torch.get_rng_state()
    first, *others = (table(seeded(transform, cloud, seed)) for seed in (0, *range(8)))
    assert torch.equal(first, others[0]) and not all(torch.equal(first, each) for each in others)
    assert torch.equal(table(cloud), before) and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("view", [VIEW_A, view_b(0.25)])
@pytest.mark.parametrize("seed", range(4))
def test_row_i_stays_the_same_point(view, cloud, seed):
    source, target = (
        torch.nn.functional.pad(cloud.points, (0, 1), value=1),
        seeded(view, cloud, seed),
    )
    source = source[:, 1:]  # x follows from y and z
    mapped = source @ torch.linalg.lstsq(source, target.points).solution
    assert (mapped - target.points).abs().max() < 1.5


@pytest.mark.parametrize("transform", [Rotate(), Flip(1), Affine(0.3), Scale(2, 3)])
def test_directions_stay_normal_to_their_surface(transform, cloud):
    moved = seeded(transform, cloud)
    normal = moved.features[0, 3:]
    assert normal.norm() == pytest.approx(1) and (moved.points @ normal).abs().max() < 1e-3


def test_lengths_scale_and_other_features_do_not(cloud):
    scaled = seeded(Scale(2, 2), cloud)
    torch.testing.assert_close(
        table(scaled), table(cloud) * torch.tensor([2, 2, 2, 1, 1, 2, 1, 1, 1])
    )


def test_rotation_and_flip_keep_heights_and_distances(cloud):
    for transform in (Rotate(), Flip(1)):
        points = seeded(transform, cloud).points
        assert torch.equal(points[:, 2], cloud.points[:, 2])
        torch.testing.assert_close(points.norm(dim=1), cloud.points.norm(dim=1))


def test_colour_jitter_moves_colour_alone(cloud):
    changed = (table(seeded(ColourJitter(), cloud)) != table(cloud)).any(dim=0)
    assert changed.nonzero().tolist() == [[4]]


def test_feature_dropout_blanks_whole_features(cloud):
    dropout, blank = FeatureDropout((2, 1, 3), 0.5), torch.tensor([0, 0, 0.9, 0, 0, 0])
    patterns = set()
    for seed in range(60):
        features = seeded(dropout, cloud, seed).features
        gone = (features == blank).all(dim=0)
        assert torch.equal(features[:, ~gone], cloud.features[:, ~gone])
        patterns.add(tuple(gone.tolist()))
    assert len(patterns) == 8 and all(p[0] == p[1] and p[3] == p[4] == p[5] for p in patterns)
