"""What a picture shows."""

import numpy as np
from PIL import Image

from pointmatch.io.classes import Classes
from pointmatch.viz.colours import class_colours


def colour_of(name):
    return class_colours(Classes.from_names([name]))[0]


def share(image, colour):
    """Of the pixels that are not white or black, those of this colour in any light."""
    if not isinstance(image, np.ndarray):
        image = np.asarray(
            (image if hasattr(image, "convert") else Image.open(image)).convert("RGB")
        )
        image = image / 255
    pixels = image.reshape(-1, 3)
    pixels = pixels[(pixels.min(axis=1) < 0.95) & (pixels.max(axis=1) > 0.2)]
    hues = pixels / pixels.max(axis=1, keepdims=True) - np.divide(colour, np.max(colour))
    return (np.abs(hues).max(axis=1) < 0.06).mean() if len(pixels) else 0.0


def panels(figure):
    """The pixels under each title."""
    shown = (axis for axis in figure.axes if axis.get_title())
    return {axis.get_title(): np.asarray(axis.images[0].get_array()) for axis in shown}


def legend(figure):
    (own,) = figure.legends
    return [text.get_text() for text in own.get_texts()]
