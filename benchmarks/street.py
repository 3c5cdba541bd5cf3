"""A generated street, as a scanner on a car sees it: coordinates only, shadows, and thin things."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pointmatch.datasets.furniture import Rng, surface

CLASSES = ("ground", "building", "vegetation", "car", "pole", "wire", "fence")
LENGTH, HALF_WIDTH = 50.0, 18.0  # metres
DENSITY = 500  # points per square metre, before the scanner picks from them

Thing = tuple[str, np.ndarray]


def generate_street(rng: Rng) -> tuple[np.ndarray, np.ndarray]:  # (N, 3) metres, (N,) classes
    kerb = rng.uniform(3.5, 5)
    things = [("ground", _boxes(rng, (0, LENGTH, -kerb, kerb, 0, 0)))]
    for side in (1, -1):
        things += [(name, xyz * (1, side, 1)) for name, xyz in _roadside(rng, kerb)]
    xyz = np.concatenate([each for _, each in things])
    labels = np.concatenate([np.full(len(each), CLASSES.index(name)) for name, each in things])
    seen = _seen(xyz)
    xyz, labels = xyz[seen] + rng.normal(0, 0.008, (len(seen), 3)), labels[seen]
    xyz[:, 2] += rng.uniform(-0.06, 0.06) * xyz[:, 0]
    turned = (xyz[:, 0] + 1j * xyz[:, 1]) * np.exp(2j * np.pi * rng.random())
    return np.column_stack([turned.real, turned.imag, xyz[:, 2]]), labels


def _seen(xyz: np.ndarray) -> np.ndarray:
    """The nearest point on each ray of two slanted profile scanners, which drive along x."""
    x, y, z = (xyz - (0, 0, 2.4)).T
    ray = np.floor(np.arctan2(z, y) / np.radians(0.6)).astype(np.int64) + 400
    order = np.argsort(np.hypot(y, z))
    profiles = (np.floor((x + slant * y) / 0.15).astype(np.int64) for slant in (0.6, -0.6))
    firsts = [np.unique((each * 1000 + ray)[order], return_index=True)[1] for each in profiles]
    rows = np.unique(order[np.concatenate(firsts)])
    return rows[(x[rows] > 0) & (x[rows] < LENGTH)]


def _roadside(rng: Rng, kerb: float) -> Iterator[Thing]:
    front = kerb + rng.uniform(2, 3.5)
    yield "ground", _boxes(rng, (0, LENGTH, kerb, HALF_WIDTH, 0, 0.13))
    x = 0.0
    while x < LENGTH:
        width = rng.uniform(8, 16)
        yield from _plot(rng, x, x + width, front)
        x += width
    for x in np.arange(2, LENGTH - 5, 6.0):
        if rng.random() < 0.4:
            yield "car", _car(rng) + np.array([x + rng.uniform(0, 1), kerb - 2, 0])
    for x in rng.uniform(0, LENGTH, rng.integers(1, 4)):
        yield "vegetation", _tree(rng, np.array([x, kerb + 1.2, 0]))
    tops = [
        np.array([x, kerb + 0.5, rng.uniform(6.5, 8.5)])
        for x in np.arange(-rng.uniform(0, 15), LENGTH + 22, rng.uniform(16, 22))
    ]
    for top in tops:
        yield "pole", _tube(rng, top * (1, 1, 0), top, rng.uniform(0.07, 0.14))
        if rng.random() < 0.5:  # a lamp
            yield "pole", _tube(rng, top - (0, 0, 1.2), top - (0, 1.6, 0.9), 0.05)
    for x in rng.uniform(0, LENGTH, 2):  # signs
        foot, height = np.array([x, kerb + 0.4, 0]), rng.uniform(2.2, 3)
        yield "pole", _tube(rng, foot, foot + np.array([0, 0, height]), 0.035)
        yield "pole", _boxes(rng, (0, 0, -0.3, 0.3, height - 0.6, height)) + foot
    for drop in 0.45 * np.arange(rng.integers(1, 4)):
        for a, b in pairwise(tops):
            t = rng.random((250, 1))
            yield "wire", a + t * (b - a) - (0, 0, 1) * (drop + 2.4 * t * (1 - t))


def _plot(rng: Rng, x0: float, x1: float, front: float) -> Iterator[Thing]:
    """A house at the pavement, or behind a garden with a fence or a hedge."""
    garden = rng.random() < 0.6
    y, height = front + garden * rng.uniform(3, 6), rng.uniform(4, 13)
    house = _boxes(rng, (x0 + 1.5 * garden, x1 - 1.5 * garden, y, y + 4, 0, height))
    windows = (house[:, 0] % 2.6 < 1.1) & ((house[:, 2] - 1) % 3 < 1.4) & (house[:, 1] == y)
    house[windows, 1] += 0.2
    yield "building", house
    for z in np.arange(3, height - 2, 3) if rng.random() < 0.4 else ():  # balconies
        yield "building", _boxes(rng, (x0 + 3, x0 + 6, y - 1, y, z, z + 1))
    if not garden:
        return
    top = rng.uniform(0.9, 1.8)
    if rng.random() < 0.65:
        boards = _boxes(rng, (x0, x1, front, front, 0.13, top))
        yield "fence", boards[boards[:, 0] % 0.2 < rng.uniform(0.08, 0.2)]
    else:
        hedge = _boxes(rng, (x0, x1, front, front + 0.8, 0.13, top))[::3]
        yield "vegetation", hedge + rng.normal(0, 0.09, hedge.shape)
    centre = np.array([rng.uniform(x0, x1), front + 1.8, 0.8])
    yield "vegetation", _leaves(rng, centre, rng.uniform(0.6, 1.2, 3))


def _car(rng: Rng) -> np.ndarray:
    length, waist, roof, cabin = rng.uniform((3.7, 0.8, 1.35, 0.65), (5, 1.1, 2.1, 0.97))
    wheels = [(x, x + 0.6, 0, 1.75, 0, 0.25) for x in (0.4, length - 1)]
    body = (0, length, 0, 1.75, 0.25, waist), (1.1, cabin * length, 0.1, 1.65, waist, roof)
    return _boxes(rng, *body, *wheels)


def _tree(rng: Rng, foot: np.ndarray) -> np.ndarray:
    radii = rng.uniform(1.3, 2.8, 3)
    centre = foot + np.array([0, 0, rng.uniform(2, 3.5) + radii[2]])
    trunk = _tube(rng, foot, centre, rng.uniform(0.1, 0.25))
    return np.concatenate([trunk, _leaves(rng, centre, radii)])


def _leaves(rng: Rng, centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    twigs = rng.normal(size=(int(25 * radii.prod()) + 20, 3))
    twigs *= rng.uniform(0.6, 1, (len(twigs), 1)) / np.linalg.norm(twigs, axis=1, keepdims=True)
    return centre + (twigs * radii).repeat(40, axis=0) + rng.normal(0, 0.17, (40 * len(twigs), 3))


def _tube(rng: Rng, a: np.ndarray, b: np.ndarray, radius: float) -> np.ndarray:
    count = int(2 * np.pi * radius * np.linalg.norm(b - a) * DENSITY)
    out = np.cross(rng.normal(size=(count, 3)), b - a)
    out *= radius / np.linalg.norm(out, axis=1, keepdims=True)
    return a + rng.random((count, 1)) * (b - a) + out


def _boxes(rng: Rng, *boxes: tuple) -> np.ndarray:
    return surface(rng, list(boxes), DENSITY)
