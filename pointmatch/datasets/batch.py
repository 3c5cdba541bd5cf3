"""What a training step is given. It holds weak labels only."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from pointmatch.datasets.scene import Scene
from pointmatch.superpoints.graph import subgraph


class Graph(NamedTuple):
    """Some superpoints, and the edges among them."""

    scenes: Tensor  # (S,) the number of each one's scene
    ids: Tensor  # (S,) its id in that scene
    edges: Tensor  # (2, E) rows of these
    features: Tensor  # (E, 13)

    @classmethod
    def of(cls, scene: Scene, ids: np.ndarray, number: int = 0) -> Self:
        """`ids` are sorted."""
        rows, edges = subgraph(scene.edges, ids)
        arrays = np.full(len(ids), number), ids, edges, scene.edge_features[rows]
        return cls(*map(torch.from_numpy, arrays))


class Batch(NamedTuple):
    """Crops, one after another."""

    points: Tensor  # (N, 3) in voxels, each crop around its own centre
    features: Tensor  # (N, F)
    superpoints: Tensor  # (N,) rows of `graph`: from 0 without gaps, none shared by two crops
    labels: Tensor  # (N,) spread clicks; -1 where there is none
    sizes: tuple[int, ...]  # points in each crop
    seeds: tuple[int, ...]  # for the views of each crop
    graph: Graph | None = None  # where the scenes have one
    answers: Tensor | None = None  # (N, C) uint8: the teacher's, where there is one
    source: tuple[int, np.ndarray] | None = None  # of a single crop: its scene, and its rows there


def collate(crops: Sequence[Batch]) -> Batch:
    offsets = np.cumsum([0, *(int(crop.superpoints.max()) + 1 for crop in crops)])
    graph = None
    if graphs := [crop.graph for crop in crops if crop.graph is not None]:
        graph = Graph(
            torch.cat([each.scenes for each in graphs]),
            torch.cat([each.ids for each in graphs]),
            torch.cat([each.edges + offsets[i] for i, each in enumerate(graphs)], dim=1),
            torch.cat([each.features for each in graphs]),
        )
    answers = [crop.answers for crop in crops if crop.answers is not None]
    return Batch(
        torch.cat([crop.points for crop in crops]),
        torch.cat([crop.features for crop in crops]),
        torch.cat([crop.superpoints + offsets[i] for i, crop in enumerate(crops)]),
        torch.cat([crop.labels for crop in crops]),
        tuple(len(crop.points) for crop in crops),
        tuple(crop.seeds[0] for crop in crops),
        graph,
        torch.cat(answers) if answers else None,
    )
