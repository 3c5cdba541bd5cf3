"""A class has one colour, and a camera shows any points."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from pointmatch.datasets import furniture
from pointmatch.datasets.sources import s3dis, scannet, semantickitti, vkitti
from pointmatch.io.classes import Classes
from pointmatch.viz.colours import APART, class_colours, oklab
from pointmatch.viz.render import Camera, unhidden
from tests.viz.looking import colour_of

TASKS = [each.CLASSES.names for each in (s3dis, scannet, semantickitti, vkitti)]
TASKS += [tuple(furniture.CLASSES), ("other", "ground", "vegetation", "building", "water", "wire")]
TASKS += [("low vegetation", "medium vegetation", "high vegetation", "bridge", "noise", "road")]


def colours(names):
    return class_colours(Classes.parse(dict.fromkeys(names)))


@pytest.mark.parametrize("names", [*TASKS, ("Dach", "Wiese", "Baum")])
def test_a_class_keeps_its_colour_in_any_order_and_company(names):
    alone = [colour_of(name.upper()) for name in names]
    assert np.array_equal(colours(names)[:-1], alone)
    assert np.array_equal(colours(names[::-1])[:-1], alone[::-1])


def test_the_colours_of_one_legend_differ_even_where_names_share_one():
    names = ("ground", "floor", "terrain", "a-b", "ab", "+", "-", *(f"c{i}" for i in range(25)))
    assert pdist(oklab(colours(names))).min() >= APART
    assert np.array_equal(colours(names)[:-1], colours(names[::-1])[-2::-1])
    assert np.array_equal(colours(names)[0], colour_of("ground"))


@pytest.mark.parametrize("extent", [(0, 0, 0), (9, 0, 0), (0, 0, 9), (0, 9, 9), (9, 9, 0)])
@pytest.mark.parametrize("count", [1, 2, 3000])
def test_a_point_a_line_and_a_wall_are_drawn(extent, count):
    xyz = np.random.default_rng(0).uniform(0, extent, (count, 3)) + 6e6
    assert unhidden(xyz).all()
    assert (Camera(xyz, 200).render(np.zeros((count, 3))) == 0).any()


def test_a_room_loses_its_ceiling_and_two_walls_and_a_stray_point_shrinks_nothing():
    xyz = np.random.default_rng(0).uniform(0, 1, (12000, 3))
    sides = np.arange(len(xyz)) % 6  # x = 0, y = 0, the floor, x = 1, y = 1, the ceiling
    xyz[np.arange(len(xyz)), sides % 3] = sides // 3
    xyz *= (6, 5, 3)
    kept = np.bincount(sides, unhidden(xyz)) / 2000
    assert (kept[[0, 1, 5]] < 0.1).all() and (kept[[2, 3, 4]] > 0.8).all()
    xyz[3] = 1000
    assert (Camera(xyz, 200).render(np.zeros_like(xyz)) == 0).mean() > 0.3
