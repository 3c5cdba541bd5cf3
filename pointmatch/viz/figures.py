"""Panels of points as Matplotlib figures. Import it late, as Matplotlib loads slowly."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pointmatch.io.atomic import atomic_write
from pointmatch.io.classes import Classes
from pointmatch.viz.colours import class_colours, css, ramp
from pointmatch.viz.layers import Layers, Painting, printable
from pointmatch.viz.render import Camera


class Sheet(Figure):
    """Rows of panels. Pyplot does not know it, so a notebook shows it once, as a cell's value."""

    def __init__(self, rows: int, columns: int, side: float = 3.6) -> None:
        super().__init__(figsize=(side * columns, 0.92 * side * rows + 0.5), layout="constrained")
        self.panels = self.subplots(rows, columns, squeeze=False)
        for axis in self.panels.flat:
            axis.set_axis_off()

    def add_classes(self, classes: Classes) -> None:
        names = [textwrap.fill(printable(name), 32, max_lines=2) for name in classes.names]
        if not names:
            return
        width, height = self.get_size_inches()
        columns = max(1, int(width / (0.65 + 0.085 * min(max(map(len, names)), 32))))
        self.set_size_inches(width, height + 0.25 * ((len(names) - 1) // columns))
        patches = [Patch(color=colour) for colour in class_colours(classes)[:-1]]
        legend = self.legend(
            patches, names, loc="outside lower center", ncols=columns, frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)  # a class name stays text

    def save(self, path: Path) -> None:
        with atomic_write(path) as stream:
            stream.write(self._repr_png_())

    def _repr_png_(self) -> bytes:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
            self.savefig(stream := io.BytesIO(), format="png", dpi=100)
        return stream.getvalue()


def draw_layers(
    axes: Sequence[Axes], layers: Layers, colourings: Sequence[str], width: int
) -> None:
    """The clicks go on their own panel, or on all where they have none."""
    camera = Camera(layers.points, width)
    for axis, by in zip(axes, colourings, strict=False):
        draw(axis, camera, layers.paint(by))
        if by == "clicks" or "clicks" not in colourings:
            places, colours = layers.marks()
            x, y = camera.pixels(places).T
            axis.scatter(x, y, s=60, color=colours, edgecolors="black", clip_on=False)


def draw(axis: Axes, camera: Camera, painting: Painting) -> None:
    axis.imshow(camera.render(painting.colours))
    axis.set_autoscale_on(False)
    axis.set_title(painting.title)
    if painting.key:
        patches = [Patch(color=css(colour), label=name) for name, colour in painting.key.items()]
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0.02), "ncols": 3}
        axis.legend(handles=patches, frameon=False, fontsize=9, **below)
    if painting.scale:
        bar = axis.inset_axes((0.3, -0.05, 0.4, 0.03))
        bar.imshow(ramp(np.linspace(0, 1, 64))[None], aspect="auto")
        bar.set_axis_off()
        for x, side, text in zip((-0.04, 1.04), ("right", "left"), painting.scale, strict=True):
            bar.text(x, 0.5, text, ha=side, va="center", transform=bar.transAxes, fontsize=9)
