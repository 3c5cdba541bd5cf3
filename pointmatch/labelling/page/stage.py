"""The 3D half of a tab."""

import time
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from viser import ClientHandle

from pointmatch.labelling.page.picking import Ray
from pointmatch.labelling.page.view import View

FLIGHT, FRAMES = 0.4, 10  # seconds; camera positions
_DISCS: dict[str, Any] = {"point_shape": "circle", "precision": "float32"}


class Stage:
    def __init__(self, client: ClientHandle) -> None:
        self.client, self.scene, self.camera = client, client.scene, client.camera
        self.camera.near, self.camera.fov = 0.004, np.radians(50)
        self._clouds: dict[str, Any] = {}
        self._shown: object = None

    def draw_points(self, view: View, colours: np.ndarray) -> None:  # (n, 3) uint8
        picture = view.picture
        parts = slice(picture.split), slice(picture.split, None)
        with self.client.atomic():
            if self._shown is not picture:
                for cloud in self._clouds.values():
                    cloud.remove()
                self._shown, self._clouds = picture, {}
            for name, part, radius in zip(("/far", "/near"), parts, picture.radii, strict=True):
                points, size = picture.points[part], view.size * radius
                if cloud := self._clouds.get(name):
                    cloud.colors, cloud.point_size = colours[part], size
                elif len(points):
                    self._clouds[name] = self.scene.add_point_cloud(
                        name, points, colours[part], point_size=size, **_DISCS
                    )

    def draw_balls(
        self, name: str, centres: np.ndarray, radii: np.ndarray, colours: np.ndarray
    ) -> None:
        """Each in an outline, which is the far side of a larger ball."""
        looks: list[Any] = [("", 1, colours, "front"), (" outline", 1.35, np.zeros(3), "back")]
        for suffix, growth, own, side in looks:
            self.scene.add_batched_meshes_simple(
                f"/{name}{suffix}",
                *_BALL,
                np.tile([1.0, 0, 0, 0], (len(centres), 1)),
                centres,
                batched_scales=growth * radii,
                batched_colors=(255 * own**2.2).astype(np.uint8),
                side=side,
                lod="off",
                cast_shadow=False,
                receive_shadow=False,
                visible=bool(len(centres)),
            )

    def draw_pointer(self, camera: np.ndarray, place: np.ndarray | None) -> None:
        """A ring that faces the camera, and a line from it to the suggested point."""
        if place is None:
            self.scene.remove_by_name("/pointer")
            return
        centre, turns = place + 0.2 * (camera - place), np.linspace(0, 2 * np.pi, 33)
        circle = (
            np.column_stack([np.cos(turns), np.sin(turns)]) @ Ray.between(camera, place).axes[1:]
        )
        ring = centre + 0.025 * np.linalg.norm(camera - centre) * circle
        lines = np.vstack([np.stack([ring[:-1], ring[1:]], axis=1), [[centre, place]]])
        self.scene.add_line_segments(
            "/pointer", lines, (255, 0, 200), thickness=5, thickness_units="screen"
        )

    def move(self, position: np.ndarray, target: np.ndarray, flying: bool = True) -> None:
        start, end = np.array([self.camera.position, self.camera.look_at]), [position, target]
        for share in np.linspace(0, 1, FRAMES + 1)[1:] if flying else [1]:
            with self.client.atomic():
                eased = share * share * (3 - 2 * share)
                self.camera.position, self.camera.look_at = start + eased * (end - start)
            time.sleep(flying * FLIGHT / FRAMES)


def _ball(corners: int = 100) -> tuple[np.ndarray, np.ndarray]:
    z, turns = np.linspace(-1, 1, corners), np.arange(corners) * np.pi * (3 - 5**0.5)
    vertices = np.column_stack([np.sqrt(1 - z * z) * f(turns) for f in (np.cos, np.sin)] + [z])
    faces = ConvexHull(vertices).simplices
    outward = np.linalg.det(vertices[faces]) > 0
    return vertices, np.where(outward[:, None], faces, faces[:, ::-1])


_BALL = _ball()
