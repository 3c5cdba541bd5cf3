"""A scene's graph in overlapping pieces, so that memory does not follow its size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from augment import Cloud, Kind
from pointmatch.datasets.batch import Graph
from pointmatch.datasets.scene import Scene
from pointmatch.ranges import ranges
from pointmatch.superpoints.graph import edges_from

PIECE = 8_000  # superpoints, beside at most twice as many around them
HOPS = 3  # of surroundings. What lies further off changes few answers.


class Piece(NamedTuple):
    cloud: Cloud
    superpoints: Tensor  # (N,) rows of the graph
    graph: Graph
    inner: Tensor  # (S,) bool: each superpoint is an inner one of just one piece


def graph_pieces(scene: Scene, kinds: tuple[Kind, ...], device: torch.device) -> Iterator[Piece]:
    sizes = np.bincount(scene.superpoints)
    order, starts = np.argsort(scene.superpoints, kind="stable"), sizes.cumsum() - sizes
    places = scene.points[order[starts + sizes // 2]]
    for inner in _halves(np.arange(len(sizes)), places):
        ids = inner
        for _ in range(HOPS if len(inner) < len(sizes) else 0):
            further = np.setdiff1d(scene.edges[1, edges_from(scene.edges, ids)[0]], ids)
            room = 3 * PIECE - len(ids)  # the ground may touch everything
            if len(further) > room:
                away = np.linalg.norm(places[further] - places[inner].mean(axis=0), axis=1)
                further = further[away.argsort(kind="stable")[:room]]
            ids = np.union1d(ids, further)
        rows = order[ranges(starts[ids], sizes[ids])]
        points, features, superpoints, own = (
            torch.from_numpy(each).to(device)
            for each in (
                scene.points[rows],
                scene.features[rows],
                np.arange(len(ids)).repeat(sizes[ids]),
                np.isin(ids, inner),
            )
        )
        graph = Graph(*(each.to(device) for each in Graph.of(scene, ids)))
        yield Piece(Cloud(points, features, kinds), superpoints, graph, own)


def _halves(ids: np.ndarray, places: np.ndarray) -> Iterator[np.ndarray]:
    """Cut across the longest side, again and again."""
    if len(ids) <= PIECE:
        yield np.sort(ids)
        return
    along = places[ids, np.ptp(places[ids], axis=0).argmax()]
    for half in np.array_split(ids[np.argsort(along, kind="stable")], 2):
        yield from _halves(half, places)
