"""A scan in an Open3D window. Its text goes to the terminal, as the window can show none."""

import os
import sys
import time
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from pointmatch.errors import InputError
from pointmatch.viz.colours import class_colours, css, ramp
from pointmatch.viz.layers import Layers, Painting, printable
from pointmatch.viz.render import AHEAD, unhidden

_INSTEAD = "--png FILE saves a picture without it."
_WIDTH, _HEIGHT = 1200, 800


def require_window() -> None:
    """Before a prediction is made in vain. It opens none: Triton would crash after Mesa loads."""
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise InputError(f"There is no display for a window. {_INSTEAD}")
    if find_spec("open3d") is None:
        raise InputError(f"The window needs Open3D: pip install 'pointmatch[view]'. {_INSTEAD}")


def show(layers: Layers, wanted: Sequence[str]) -> None:
    """Until it is closed. The keys from 1 choose what the points are coloured by."""
    offered = layers.colourings
    painting = layers.paint(wanted[0] if wanted else "class" if "class" in offered else "colour")
    open3d, window = _open(printable(layers.name))
    vectors, centre = open3d.utility.Vector3dVector, np.median(layers.points, axis=0)
    points = layers.points - centre  # OpenGL's float32 would round map coordinates
    low, high = np.quantile(points, [0.001, 0.999], axis=0)
    span = float(np.linalg.norm(high - low)) or 1.0
    cloud = open3d.geometry.PointCloud(vectors(points))
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
    light = 0.65 + 0.35 * np.abs(np.asarray(cloud.normals) @ (0.36, 0.48, 0.8))[:, None]
    cloud.normals = vectors()  # Open3D's own lights would change the hues
    console, opened, cut = Console(highlight=False, soft_wrap=True), unhidden(points), False

    def update() -> bool:
        rows = opened if cut else slice(None)
        cloud.points = vectors(points[rows])
        cloud.colors = vectors((painting.colours * light)[rows])
        return True

    def choose(by: str, _: Any) -> bool:
        nonlocal painting
        console.print(_legend(layers, painting := layers.paint(by)))
        return update()

    def toggle(_: Any) -> bool:
        nonlocal cut
        cut = not cut
        return update()

    for key, by in enumerate(offered, start=ord("1")):
        window.register_key_callback(key, partial(choose, by))
    window.register_key_callback(ord("C"), toggle)
    update()
    window.add_geometry(cloud)
    if len(layers.clicks):
        window.add_geometry(_balls(open3d, layers, centre, span / 70), reset_bounding_box=False)
    options, control = window.get_render_option(), window.get_view_control()
    options.light_on = False
    options.point_size = float(np.clip(1700 / np.sqrt(len(points)), 2, 12))
    control.set_front(-AHEAD)
    control.set_up((0, 0, 1))
    control.set_lookat((low + high) / 2)
    control.set_zoom(0.57 * span / (np.ptp(points, axis=0).max() or 1))  # whatever strays there are

    keys = ", ".join(f"{key} {by}" for key, by in enumerate(offered, start=1))
    console.print(Text(f"Keys: {keys}; C opens a room; + and - size the points; Q closes."))
    console.print(_legend(layers, painting))
    try:
        while window.poll_events():  # `run` would not let Ctrl-C through
            window.update_renderer()
            time.sleep(0.01)
    finally:
        window.destroy_window()


def _open(title: str) -> tuple[Any, Any]:
    if os.getenv("DISPLAY"):  # else GLFW tries Wayland first, and complains
        os.environ["XDG_SESSION_TYPE"] = "x11"
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise InputError(f"Open3D cannot be loaded: {error}. {_INSTEAD}") from error
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    window = open3d.visualization.VisualizerWithKeyCallback()
    if not window.create_window(title, _WIDTH, _HEIGHT):
        raise InputError(f"No window opens: the display is absent, or has no OpenGL. {_INSTEAD}")
    return open3d, window


def _balls(open3d: Any, layers: Layers, centre: np.ndarray, radius: float) -> Any:
    """Each in a black one that is inside out, which shows as its rim."""
    mesh = open3d.geometry.TriangleMesh()
    for place, own in zip(*layers.marks(), strict=True):
        for size, colour in ((1, own), (-1.3, np.zeros(3))):
            ball = open3d.geometry.TriangleMesh.create_sphere(radius, 8).scale(size, np.zeros(3))
            mesh += ball.translate(place - centre).paint_uniform_color(colour)
    return mesh


def _legend(layers: Layers, painting: Painting) -> Text:
    key: dict[str, Any] = dict(painting.key or {})
    if painting.scale:
        key = dict(zip(painting.scale, ramp(np.array([0, 1])), strict=True))
    elif painting.key is None:
        names = [*layers.classes.names, "no class"]
        key = dict(zip(names, class_colours(layers.classes), strict=True))
    text = Text(painting.title + ":" * bool(key))
    for name, colour in key.items():
        text.append("  ■ ", css(colour)).append(printable(name))
    return text
