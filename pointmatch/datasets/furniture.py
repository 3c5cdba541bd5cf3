"""Generated furnished rooms, with instances and dense labels.

Every thing draws its colour from one palette, and the classes overlap in height, so that only
shape tells them apart.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

CLASSES = ("floor", "wall", "table", "chair", "sofa", "bed", "cabinet", "shelf", "plant")
DENSITY = 700  # points per square metre

Rng = np.random.Generator
Box = tuple[float, float, float, float, float, float]  # x0, x1, y0, y1, z0, z1, in metres


class Room(NamedTuple):
    xyz: np.ndarray  # (N, 3) in metres
    rgb: np.ndarray  # (N, 3) uint8
    labels: np.ndarray  # (N,) into CLASSES
    instances: np.ndarray  # (N,) from 0


def generate_room(rng: Rng, density: float = DENSITY) -> Room:
    width, depth, height = rng.uniform((4.2, 3.8, 2.2), (6, 5, 2.6))
    shell = [
        ("floor", (0, width, 0, depth, 0, 0)),
        *(("wall", (0, width, y, y, 0, height)) for y in (0, depth)),
        *(("wall", (x, x, 0, depth, 0, height)) for x in (0, width)),
    ]
    things = [(name, surface(rng, [box], density)) for name, box in shell]
    things += _furnish(rng, np.array([width, depth]), density)

    instances = np.repeat(np.arange(len(things)), [len(points) for _, points in things])
    xyz = np.concatenate([points for _, points in things])
    labels = np.array([CLASSES.index(name) for name, _ in things])[instances]
    paint = rng.uniform(90, 220, (len(things), 1)) + rng.normal(0, 25, (len(things), 3))
    light = 1 + 0.12 * np.sin(xyz @ rng.normal(0, 1.2, (3, 1)))
    rgb = (paint[instances] * light + rng.normal(0, 7, xyz.shape)).clip(0, 255).astype(np.uint8)

    # A scanner misses patches, and keeps no order.
    gaps = xyz[rng.integers(len(xyz), size=12)]
    seen = np.flatnonzero((np.linalg.norm(xyz[:, None] - gaps, axis=2) > 0.16).all(axis=1))
    seen = rng.permutation(seen)
    xyz += rng.normal(0, 0.005, xyz.shape)
    return Room(xyz[seen], rgb[seen], labels[seen], instances[seen])


def _furnish(rng: Rng, size: np.ndarray, density: float) -> Iterator[tuple[str, np.ndarray]]:
    """Large things stand against a wall, small ones anywhere. What finds no place is left out."""
    taken: list[tuple[np.ndarray, np.ndarray]] = []
    wanted = ["bed", "sofa", "shelf", "cabinet", "table", "chair", "chair", "plant"]
    for name in [*wanted, *rng.choice(wanted[1:], 5).tolist()]:
        points = surface(rng, _MAKERS[name](rng), density)
        for _ in range(30):
            side, free = rng.integers(4), name in ("table", "chair", "plant")
            angle = rng.uniform(0, 2 * np.pi) if free else side * np.pi / 2 + rng.normal(0, 0.03)
            turned = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * angle)
            xy = np.column_stack([turned.real, turned.imag])
            extent = np.ptp(xy, axis=0)
            place = rng.random(2)
            if not free:  # its back, at low y, faces the wall
                place[1 - side % 2] = side in (1, 2)
            low = 0.06 + place * (size - extent - 0.12)
            if all((low > b + 0.05).any() or (low + extent < a - 0.05).any() for a, b in taken):
                taken.append((low, low + extent))
                yield name, np.column_stack([xy - xy.min(0) + low, points[:, 2]])
                break


def surface(rng: Rng, boxes: list[Box], density: float) -> np.ndarray:
    """Points on the tops and sides of the boxes. A flat box is a single sheet."""
    faces = []
    for box in boxes:
        low, size = np.array(box[::2]), np.subtract(box[1::2], box[::2])
        for axis, far in ((0, 0), (0, 1), (1, 0), (1, 1), (2, 1)):
            if far or size[axis] > 0.02:
                shares = rng.random((rng.poisson(np.delete(size, axis).prod() * density), 3))
                shares[:, axis] = far
                faces.append(low + shares * size)
    return np.concatenate(faces)


def _on_legs(width: float, depth: float, height: float) -> list[Box]:
    legs = [
        (x, x + 0.05, y, y + 0.05, 0, height) for x in (0, width - 0.05) for y in (0, depth - 0.05)
    ]
    return [*legs, (0, width, 0, depth, height - 0.04, height)]


def _table(rng: Rng) -> list[Box]:
    return _on_legs(*rng.uniform((0.8, 0.55, 0.45), (1.5, 0.9, 0.8)))


def _chair(rng: Rng) -> list[Box]:
    side, seat, back = rng.uniform((0.42, 0.4, 0.8), (0.55, 0.52, 1.1))
    return [*_on_legs(side, side, seat), (0, side, 0, 0.04, seat, back)]


def _sofa(rng: Rng) -> list[Box]:
    width, depth, seat, back = rng.uniform((1.4, 0.75, 0.38, 0.75), (2.1, 0.95, 0.5, 1))
    arms = [(x, x + 0.18, 0.2, depth, 0, seat + 0.2) for x in (0, width - 0.18)]
    return [*arms, (0, width, 0, 0.2, 0, back), (0.18, width - 0.18, 0.2, depth, 0, seat)]


def _bed(rng: Rng) -> list[Box]:
    width, length, top, head = rng.uniform((0.95, 1.9, 0.38, 0.75), (1.6, 2.1, 0.62, 1.1))
    pillow = (0.15, width - 0.15, 0.1, 0.45, top, top + 0.1)
    return [(0, width, 0.05, length, 0.1, top), (0, width, 0, 0.05, 0, head), pillow]


def _cabinet(rng: Rng) -> list[Box]:
    width, depth, height = rng.uniform((0.5, 0.4, 0.5), (1.3, 0.6, 2))
    return [(0, width, 0, depth, 0, height)]


def _shelf(rng: Rng) -> list[Box]:
    width, depth, height = rng.uniform((0.7, 0.3, 0.9), (1.3, 0.45, 2))
    boards = [(0, width, 0, depth, z, z) for z in np.linspace(0.1, height, round(height / 0.33))]
    return [*boards, *((x, x, 0, depth, 0, height) for x in (0, width))]


def _plant(rng: Rng) -> list[Box]:
    pot, top = rng.uniform((0.25, 0.8), (0.45, 1.7))
    spots = rng.uniform((-0.25, -0.25, pot + 0.1), (0.2, 0.2, top), (70, 3))
    leaves = [(x, x + 0.1, y, y + 0.1, z, z + 0.01) for x, y, z in spots]
    return [(-0.14, 0.14, -0.14, 0.14, 0, pot), (0, 0.03, 0, 0.03, pot, top), *leaves]


_MAKERS: dict[str, Callable[[Rng], list[Box]]] = {
    "table": _table,
    "chair": _chair,
    "sofa": _sofa,
    "bed": _bed,
    "cabinet": _cabinet,
    "shelf": _shelf,
    "plant": _plant,
}
