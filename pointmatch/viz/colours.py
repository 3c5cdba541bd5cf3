"""The colours of all pictures. A class's follows from its name, and not from its place."""

import hashlib
import unicodedata
from functools import lru_cache

import numpy as np

from pointmatch.io.classes import Classes

GREY = (0.85, 0.85, 0.85)  # of a point without a label
RIGHT, WRONG = (0.62, 0.76, 0.87), (0.86, 0.08, 0.12)
APART = 0.07  # the least distance in Oklab between two colours of one legend

# Names that share a colour rarely share a task. Where they do, the first keeps it.
_NAMED = {
    "c9a66b": "ground, floor, terrain",
    "2e9e44": "vegetation, high vegetation, plant",
    "d9483b": "building, roof, chair",
    "8e6bc4": "other, unclassified, misc, sofa",
    "b3dc5c": "low vegetation, grass, bookshelf, bookcase, shelf",
    "62c985": "medium vegetation, shrub, shower curtain",
    "14632e": "tree, toilet",
    "2b7bd6": "water, car, table",
    "5c616b": "road, road surface, board, picture",
    "8fb8de": "wall, sidewalk",
    "f7d518": "pole, transmission tower, column, counter",
    "f58518": "wire, wire conductor, fence, guardrail, door",
    "20c5d6": "bridge, bridge deck, window, bicycle",
    "f291c2": "cabinet, parking, ceiling",
    "85502b": "trunk, rail, bed, beam",
    "e02fb4": "noise, low noise, person, curtain, traffic light",
    "263c96": "truck, desk",
    "0e8585": "van, other vehicle, refrigerator",
    "8f1447": "traffic sign, sink",
    "858a1c": "other ground, bathtub",
    "5b21d9": "motorcycle, high noise",
    "ff8f80": "bicyclist, clutter, other furniture",
    "2b2233": "motorcyclist",
}
_VIRIDIS = ("440154", "3b528b", "21918c", "5ec962", "fde725")
_TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
_TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])


def class_colours(classes: Classes) -> np.ndarray:  # (C + 1, 3); the last is for no label
    """A class leaves its own colour only where another in the legend has one too like it."""
    return np.array([*_assign(classes.names), GREY])


def ramp(values: np.ndarray) -> np.ndarray:  # (N,) from 0 to 1 -> (N, 3)
    stops = np.array([_rgb(each) for each in _VIRIDIS])
    return np.column_stack([np.interp(values, np.linspace(0, 1, 5), each) for each in stops.T])


def scattered(ids: np.ndarray) -> np.ndarray:  # (N,) -> (N, 3)
    """Unlike colours for neighbouring ids, and grey for -1."""
    colours = 0.15 + 0.8 * (ids[:, None] * np.array([0.8191725, 0.6710436, 0.5497005]) % 1)
    return np.where(ids[:, None] < 0, GREY, colours)


def css(colour: np.ndarray | tuple[float, ...]) -> str:
    return "#" + bytes(round(255 * float(each)) for each in colour).hex()


def oklab(colours: np.ndarray) -> np.ndarray:  # (..., 3)
    """Where distances are as the eye judges them."""
    return np.cbrt(colours**2.2 @ _TO_CONES.T) @ _TO_OKLAB.T


@lru_cache
def _assign(names: tuple[str, ...]) -> tuple[np.ndarray, ...]:
    known = {_key(name): _rgb(code) for code, text in _NAMED.items() for name in text.split(",")}
    ranks = {key: rank for rank, key in enumerate(known)}
    order = sorted(names, key=lambda name: (ranks.get(_key(name), len(ranks)), _key(name), name))
    taken, chosen = [oklab(np.array(GREY)), oklab(np.ones(3))], {}
    for tries in (1, 64):  # so that one that has to move takes no other's colour
        for name in (each for each in order if each not in chosen):
            options = _options(_key(name), known)[:tries]
            room = np.linalg.norm(oklab(options)[:, None] - taken, axis=2).min(axis=1)
            if tries > 1 or room[0] >= APART:
                chosen[name] = options[room.clip(max=1.5 * APART).argmax()]
                taken.append(oklab(chosen[name]))
    return tuple(chosen[name] for name in names)


def _options(key: str, known: dict[str, np.ndarray]) -> np.ndarray:  # (K, 3), the best first
    drawn = np.frombuffer(hashlib.shake_256(key.encode()).digest(3 * 128), np.uint8) / 255
    options = drawn.reshape(-1, 3)
    options = options[(np.ptp(options, axis=1) > 0.35) & (oklab(options)[:, 0] > 0.45)]
    return np.vstack([known[key], options]) if key in known else options


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name).casefold()))


def _rgb(code: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(code))) / 255
