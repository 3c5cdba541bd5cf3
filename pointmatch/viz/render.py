"""Drawing points without a display."""

import numpy as np
from scipy import ndimage

_YAW, _PITCH = np.radians(32), np.radians(52)
_RIGHT = np.array([np.cos(_YAW), -np.sin(_YAW), 0])
_AHEAD = np.array([np.sin(_YAW) * np.cos(_PITCH), np.cos(_YAW) * np.cos(_PITCH), -np.sin(_PITCH)])


class Camera:
    """Looks down on a scan from one corner. The two nearest sides are cut away, to open rooms."""

    def __init__(self, xyz: np.ndarray, width: int = 560) -> None:
        low, high = np.nanquantile(xyz, [0.001, 0.999], axis=0)
        shares = (xyz - low) / np.maximum(high - low, 1e-9)
        shown = (shares[:, :2].min(axis=1) > 0.008) | (shares[:, 2] < 0.08)
        self._low, self._axes = low, np.column_stack([_RIGHT, np.cross(_AHEAD, _RIGHT), _AHEAD])
        seen = (xyz[shown] - low) @ self._axes
        self._corner, far = np.quantile(seen, [0.0002, 0.9998], axis=0)
        self._scale = (width - 1) / max(*(far - self._corner)[:2], 1e-9)
        columns, rows, _ = ((far - self._corner) * self._scale).astype(int) + 1

        # The nearest point wins each pixel, and is then grown until surfaces close.
        x, y, depth = self.project(xyz).T
        inside = np.flatnonzero(shown & (x >= 0) & (x < columns) & (y >= 0) & (y < rows))
        by_depth = inside[np.argsort(depth[inside])]
        ranks = np.full((rows, columns), len(by_depth))
        np.minimum.at(
            ranks, (y[by_depth].astype(int), x[by_depth].astype(int)), np.arange(len(by_depth))
        )
        size = int(np.clip(2.4 * np.sqrt(rows * columns / max(len(inside), 1)), 2, 9))
        self._rows = np.append(by_depth, -1)[ndimage.minimum_filter(ranks, size)]

        # Eye-dome lighting: what lies behind its surroundings is darker.
        depths = np.where(self._rows >= 0, depth[self._rows], np.nanmax(depth))
        behind = (depths - ndimage.minimum_filter(depths, 5) - 6).clip(0)
        self._light = 0.6 + 0.4 * np.exp(-behind / 25)

    def project(self, xyz: np.ndarray) -> np.ndarray:  # (N, 3): right, down and depth, in pixels
        return ((xyz - self._low) @ self._axes - self._corner) * self._scale

    def render(self, colours: np.ndarray) -> np.ndarray:  # (N, 3) from 0 to 1 -> (H, W, 3)
        return np.where(self._rows[..., None] >= 0, colours[self._rows] * self._light[..., None], 1)
