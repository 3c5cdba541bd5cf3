"""A scan, or a part of one, as the network sees it."""

from dataclasses import dataclass

import numpy as np

from augment import Kind
from pointmatch.datasets.features import FEATURES, Gridded
from pointmatch.datasets.spec import InputSpec
from pointmatch.geometry.blocks import squares_of
from pointmatch.superpoints.graph import superpoint_graph
from pointmatch.superpoints.merging import superpoints
from pointmatch.superpoints.spg import spg_partition


@dataclass(frozen=True)
class Scene:
    """Thinned points, sorted by voxel. It holds no label."""

    points: np.ndarray  # (M, 3) float32, in voxels; z from the hills, if levelled
    features: np.ndarray  # (M, F) float32
    superpoints: np.ndarray  # (M,) int32 ids from 0
    # Of the N points that it answers for. Those around them are only seen.
    indices: np.ndarray  # (N,) uint32: the place of each in the file
    rows: np.ndarray  # (N,) int32: the thinned point that stands for it
    edges: np.ndarray  # (2, E) int32 sorted pairs of superpoints, each both ways
    edge_features: np.ndarray  # (E, 13) float32; (0, 0) unless the spec asks for the graph

    @property
    def has_graph(self) -> bool:
        return self.edge_features.shape[1] > 0


def describe(
    data: Gridded,
    indices: np.ndarray,
    spec: InputSpec,
    partition: bool,  # without it, all points may be in one superpoint
    seams: bool,  # whether Ward's superpoints end at the borders of squares
) -> Scene:
    grid, columns = data.grid, {name: FEATURES[name].compute(data) for name in spec.features}
    features = np.concatenate([columns[name] for name in spec.features], axis=1, dtype=np.float32)

    ids = np.zeros(len(grid.points), np.int32)
    if grid.parts is not None:
        ids = np.unique(grid.parts, return_inverse=True)[1].astype(np.int32)
    elif partition and spec.partition == "ward":
        ids = _ward(data, features, spec, seams)
    elif partition:  # also in place of the segments of a mesh that has lost its faces
        ids = spg_partition(grid.points, (columns.get("colour", features[:, :0]) + 1) / 2)
    graph = np.empty((2, 0), np.int32), np.empty((0, 0), np.float32)
    if spec.graph:
        graph = superpoint_graph(grid.points, ids)
    return Scene(grid.points, features, ids, indices, grid.rows, *graph)


def _ward(data: Gridded, features: np.ndarray, spec: InputSpec, seams: bool) -> np.ndarray:  # (M,)
    chosen, voxels = [FEATURES[name] for name in spec.features], data.grid.voxels
    contrast = np.array([each.contrast for each in chosen for _ in each.kinds], np.float32)
    appearance = voxels.mean(features)
    lengths = [kind == Kind.LENGTH for kind in spec.kinds]
    appearance[:, lengths] = np.arcsinh(2 * appearance[:, lengths]) / 2
    # One merge leads to the next, so only borders that all blocks share make them agree.
    regions = squares_of(data.shape.centres[:, :2]) @ (1 << 32, 1) if seams else None
    appearance = (appearance * contrast)[:, contrast > 0]
    return superpoints(data.shape, appearance, regions=regions)[voxels.of]
