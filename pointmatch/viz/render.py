"""Drawing points without a display."""

import numpy as np
from scipy import ndimage

_YAW, _PITCH = np.radians(32), np.radians(52)
_RIGHT = np.array([np.cos(_YAW), -np.sin(_YAW), 0])
AHEAD = np.array([np.sin(_YAW) * np.cos(_PITCH), np.cos(_YAW) * np.cos(_PITCH), -np.sin(_PITCH)])
_FEW = 500  # points, of which none is cut away


class Camera:
    """Looks down on finite points from one corner, into a room if they are one."""

    def __init__(self, xyz: np.ndarray, width: int = 560) -> None:
        shown, stray = unhidden(xyz), 0.0002 * (len(xyz) > _FEW)
        self._origin = np.median(_some(xyz), axis=0)
        self._axes = np.column_stack([_RIGHT, np.cross(AHEAD, _RIGHT), AHEAD])
        seen = (_some(xyz[shown]) - self._origin) @ self._axes
        near, far = np.quantile(seen, [stray, 1 - stray], axis=0, method="nearest")
        # With a rim, and at least a third as wide as high, or as high as wide.
        longest = (far - near)[:2].max() or 1
        extent = np.maximum(far - near, longest / 3) + 0.04 * longest
        self._corner, self._scale = (near + far - extent) / 2, (width - 1) / extent[:2].max()
        columns, rows = (extent[:2] * self._scale).astype(int) + 1

        # The nearest point wins each pixel, and is then grown until surfaces close.
        x, y, depth = self.project(xyz).T
        inside = np.flatnonzero(shown & (x >= 0) & (x < columns) & (y >= 0) & (y < rows))
        by_depth = inside[np.argsort(depth[inside])]
        ranks = np.full((rows, columns), len(by_depth))
        np.minimum.at(
            ranks, (y[by_depth].astype(int), x[by_depth].astype(int)), np.arange(len(by_depth))
        )
        size = int(np.clip(2.6 * np.sqrt(rows * columns / max(len(inside), 1)), 2, width / 50))
        self._rows = np.append(by_depth, -1)[ndimage.minimum_filter(ranks, size)]

        # Eye-dome lighting: what lies behind its surroundings is darker.
        depths = np.append(depth, depth.max()).astype(np.float32)[self._rows]
        behind = (depths - ndimage.minimum_filter(depths, 5) - max(6, 1.5 * size)).clip(0)
        self._light = np.where(self._rows >= 0, 0.6 + 0.4 * np.exp(-behind / 25), 1)[..., None]

    def project(self, xyz: np.ndarray) -> np.ndarray:  # (N, 3): right, down and depth, in pixels
        return ((xyz - self._origin) @ self._axes - self._corner) * self._scale

    def render(self, colours: np.ndarray) -> np.ndarray:  # (N, 3) from 0 to 1 -> (H, W, 3)
        on_white = np.concatenate([colours, np.ones((1, 3))], dtype=np.float32)
        return on_white.take(self._rows, axis=0) * self._light

    def pixels(self, xyz: np.ndarray) -> np.ndarray:  # (K, 2), at the edge if beyond it
        return self.project(xyz)[:, :2].clip(0, self._rows.shape[::-1])


def unhidden(xyz: np.ndarray) -> np.ndarray:  # (N,) bool
    """All points, but for a room's ceiling and its two nearest walls."""
    low, high = np.quantile(_some(xyz), [0.001, 0.999], axis=0)
    shown, extent = np.ones(len(xyz), bool), high - low
    if len(xyz) <= _FEW or extent.min() <= 0.02 * extent.max():
        return shown
    shares = (xyz - low) / extent
    above = shares[:, 2] >= 0.08
    for wall in (above & (shares[:, 0] < 0.02), above & (shares[:, 1] < 0.02)):
        if 0.03 < wall.mean() < 0.4:  # more than any slice of that width holds
            shown &= ~wall
    cells = (shares[:, :2].clip(0, 0.999) * 16).astype(int) @ (16, 1)
    top = shares[:, 2] > 0.88
    roofed = (np.bincount(cells[top], minlength=256) > 0) & (np.bincount(cells, ~above, 256) > 0)
    if roofed.sum() > 0.6 * np.count_nonzero(np.bincount(cells)) and top.mean() < 0.5:
        shown &= ~top
    return shown if shown.any() else ~shown


def _some(xyz: np.ndarray) -> np.ndarray:
    return xyz[:: len(xyz) // 100_000 + 1]
