"""The superpoint graph of Landrieu and Simonovsky (2018): its edges and their 13 features."""

from itertools import combinations

import numpy as np
import torch
from scipy.spatial import Delaunay
from torch import Tensor

from pointmatch.geometry.groups import Groups
from pointmatch.geometry.tiles import tiles
from pointmatch.ranges import ranges

# The mean and the deviation of the offsets between the two, and the offset of their centroids;
# then the log ratios of their lengths, surfaces, volumes and point counts.
EDGE_FEATURES = 13
CELL = 2  # voxels: a superpoint's points in one such cube are one vertex of the triangulation
LONGEST = 32  # voxels: with no limit, the rim of a scan would join its far ends
_TILE = 1024  # voxels that are triangulated at once
_BLUR = 1 / 48  # the variance within a thinned point's cell, so that nothing is infinitely thin


def superpoint_graph(
    points: np.ndarray,  # (M, 3) in voxels
    superpoints: np.ndarray,  # (M,) ids from 0, without gaps
) -> tuple[np.ndarray, np.ndarray]:  # (2, E) int32 sorted, each pair both ways; (E, 13) float32
    """Two superpoints are joined where the Delaunay triangulation joins their points."""
    cubes = Groups.in_cubes(points, CELL)
    vertices = Groups.by(cubes.of.astype(np.int64) << 32 | superpoints)
    places, owners = vertices.mean(points), vertices.keys & 0xFFFFFFFF
    order = np.argsort(places[:, 0], kind="stable")
    places, owners = places[order], owners[order]

    a, b = np.hstack([_links(places, owners, *tile) for tile in tiles(places, _TILE, LONGEST)])
    a, b = np.append(a, b), np.append(b, a)
    pairs, offsets = Groups.by(owners[a] << 32 | owners[b]), places[a] - places[b]
    mean = pairs.mean(offsets)
    deviation = np.sqrt(pairs.mean((offsets - mean[pairs.of]) ** 2))

    edges = np.array([pairs.keys >> 32, pairs.keys & 0xFFFFFFFF], np.int32)
    own = _descriptors(points, superpoints)
    return edges, np.hstack([mean, deviation, own[edges[0]] - own[edges[1]]], dtype=np.float32)


def edges_from(edges: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (2, E) sorted edges, those that leave these nodes, and how many leave each."""
    nodes = nodes.astype(edges.dtype)  # else NumPy would convert all the edges
    starts = np.searchsorted(edges[0], nodes)
    counts = np.searchsorted(edges[0], nodes, side="right") - starts
    return ranges(starts, counts), counts


def subgraph(
    edges: np.ndarray,  # (2, E) sorted
    nodes: np.ndarray,  # (S,) sorted ids
) -> tuple[np.ndarray, np.ndarray]:  # (K,) the edges among them; (2, K) their ends, in `nodes`
    rows, counts = edges_from(edges, nodes)
    others = edges[1, rows]
    ends = np.array([np.arange(len(nodes)).repeat(counts), np.searchsorted(nodes, others)])
    inside = nodes.take(ends[1], mode="clip") == others
    return rows[inside], ends[:, inside]


def turn_edges(features: Tensor, turns: int) -> Tensor:  # (E, 13)
    """The features of the same edges, after so many quarter turns of the scene about z."""
    for _ in range(turns):
        features = features[:, [1, 0, 2, 4, 3, 5, 7, 6, *range(8, EDGE_FEATURES)]]
        features[:, [0, 6]] *= -1
    return features


def _links(
    places: np.ndarray, owners: np.ndarray, rows: np.ndarray, inner: np.ndarray
) -> np.ndarray:  # (2, L)
    """The short lines between vertices of different superpoints, each from one tile only."""
    own = places[rows].astype(np.float64)
    # Joggling lets Qhull take flat scans. Below five points there is nothing to choose.
    whole = np.arange(len(rows))[None]
    cells = Delaunay(own - own[0], qhull_options="QJ").simplices if len(rows) > 4 else whole
    cells, found = np.sort(cells, axis=1).T, [np.empty(0, np.int64)]
    for a, b in combinations(cells, 2):
        crossing = inner[a] & (owners[rows[a]] != owners[rows[b]])
        found.append(a[crossing].astype(np.int64) << 32 | b[crossing])
    lines = torch.from_numpy(np.concatenate(found)).unique().numpy()
    a, b = lines >> 32, lines & 0xFFFFFFFF
    short = np.linalg.norm(own[a] - own[b], axis=1) <= LONGEST
    return rows[np.array([a[short], b[short]])]


def _descriptors(points: np.ndarray, superpoints: np.ndarray) -> np.ndarray:  # (S, 7)
    """The centroid, and the logarithms of the length, surface, volume and point count."""
    parts = Groups.by(superpoints.astype(np.int64))
    centroids = parts.mean(points)
    around = points - centroids[parts.of]
    covariances = np.stack([parts.mean(around * around[:, [axis]]) for axis in range(3)], axis=1)
    high, middle, low = np.log(np.linalg.eigvalsh(covariances).clip(0) + _BLUR).T[::-1]
    sizes = [high, (high + middle) / 2, (high + middle + low) / 2, np.log(parts.sizes)]
    return np.column_stack([centroids, *sizes])
