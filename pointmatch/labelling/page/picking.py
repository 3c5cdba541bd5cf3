"""Which point is seen under the cursor, and from where a place can be seen."""

from typing import NamedTuple, Self

import numpy as np

GAP = 3  # radii, up to which a hole in a surface is not looked through
NEAR_MISS = 0.01  # radians


class Ray(NamedTuple):
    origin: np.ndarray  # (3,)
    direction: np.ndarray  # (3,) of length 1

    @classmethod
    def between(cls, origin: np.ndarray, target: np.ndarray) -> Self:
        return cls(origin, (target - origin) / np.linalg.norm(target - origin))

    @property
    def axes(self) -> np.ndarray:  # (3, 3): along it, and to two sides
        side = np.cross(self.direction, np.eye(3)[np.abs(self.direction).argmin()])
        side /= np.linalg.norm(side)
        return np.array([self.direction, side, np.cross(self.direction, side)], np.float32)

    def seen(self, points: np.ndarray) -> np.ndarray:  # (n, 3) -> (3, n) on those axes
        return self.axes @ points.T - self.axes @ self.origin.astype(np.float32)[:, None]


def pick(ray: Ray, points: np.ndarray, radii: np.ndarray) -> int | None:  # (n, 3), (n,)
    """Each point is drawn as a disc that faces the camera."""
    depth, u, v = ray.seen(points)
    squares = u * u + v * v
    rows = np.flatnonzero((squares < np.maximum(GAP * radii, NEAR_MISS * depth) ** 2) & (depth > 0))
    if not len(rows):
        return None
    rows = rows[depth[rows].argsort()]
    depth, radii, away = depth[rows], radii[rows], np.sqrt(squares[rows])
    hits = np.flatnonzero(away <= radii)
    first = hits[0] if len(hits) else (away / depth).argmin()
    # Points that stand all around the ray, well before that one, are a surface with a hole.
    before = np.flatnonzero((depth < depth[first] - 2 * GAP * radii) & (away < GAP * radii))
    angles = np.sort(np.arctan2(u[rows[before]], v[rows[before]]))
    if len(angles) > 2 and np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi:
        first = before[away[before].argmin()]
    return int(rows[first])


def pick_ball(ray: Ray, centres: np.ndarray, radii: np.ndarray, limit: float) -> int | None:
    """The first ball that the ray enters, before it has gone so far."""
    depth, u, v = ray.seen(centres)
    inside = radii**2 - u * u - v * v
    rows = np.flatnonzero((inside > 0) & (depth > 0) & (depth - radii <= limit))
    return int(rows[depth[rows].argmin()]) if len(rows) else None


def viewpoint(
    place: np.ndarray,  # (3,)
    camera: np.ndarray,  # (3,) where it is now
    distance: float,
    points: np.ndarray,  # (n, 3)
    radius: float,
) -> tuple[np.ndarray, int]:
    """One that is turned no further than need be, and how many points are in its way."""
    points = points[np.abs(points - place).max(axis=1) < distance]
    heading = np.arctan2(*(camera - place)[1::-1])
    options = []
    for tilt in np.radians([40, 75, 12]):
        for turn in heading + np.radians([0, 45, -45, 90, -90, 135, -135, 180]):
            way = np.append(np.cos(tilt) * np.array([np.cos(turn), np.sin(turn)]), np.sin(tilt))
            depth, u, v = Ray(place, way).seen(points)
            widths = np.minimum(0.4 * depth, 10 * radius)
            hiding = int(((depth > 2 * radius) & (u * u + v * v < widths**2)).sum())
            options.append((place + distance * way, hiding))
            if not hiding:
                return options[-1]
    return min(options, key=lambda option: option[1])
