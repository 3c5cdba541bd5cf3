"""A scan as the network sees it. Training and prediction prepare it through this one function."""

from dataclasses import dataclass

import numpy as np

from augment import Kind
from pointmatch.datasets.features import FEATURES, Gridded, require_features
from pointmatch.datasets.spec import InputSpec
from pointmatch.geometry.grid import Grid
from pointmatch.io.scan import Scan
from pointmatch.superpoints.graph import superpoint_graph
from pointmatch.superpoints.merging import superpoints
from pointmatch.superpoints.mesh import mesh_segments
from pointmatch.superpoints.spg import spg_partition

SEGMENT_FIELD = "mesh_segment"  # where a data set brings the segments of its meshes


@dataclass(frozen=True)
class Scene:
    """The thinned points of a scan, sorted by voxel. It holds no label."""

    origin: np.ndarray  # (3,) float64, in the file's coordinates
    points: np.ndarray  # (M, 3) float32, in voxels from the origin; z from the hills, if levelled
    features: np.ndarray  # (M, F) float32
    superpoints: np.ndarray  # (M,) int32 ids from 0
    rows: np.ndarray  # (N,) int32: the thinned point that stands for each of the scan's
    edges: np.ndarray  # (2, E) int32 sorted pairs of superpoints, each both ways
    edge_features: np.ndarray  # (E, 13) float32; (0, 0) unless the spec asks for the graph

    @property
    def has_graph(self) -> bool:
        return self.edge_features.shape[1] > 0


def prepare_scene(scan: Scan, spec: InputSpec, partition: bool = True) -> Scene:
    """Without `partition`, for who needs no superpoints, all points may be in one."""
    require_features(scan, spec.features)
    segments = _segments(scan) if spec.partition == "mesh" else None
    grid = Grid.of(scan, spec.voxel_size, segments, spec.level)
    data = Gridded(scan, grid, spec.voxel_size)
    columns = {name: FEATURES[name].compute(data) for name in spec.features}
    features = np.concatenate([columns[name] for name in spec.features], axis=1, dtype=np.float32)

    ids = np.zeros(len(grid.points), np.int32)
    if segments is not None:
        ids[grid.cells.of] = segments
    elif partition and spec.partition == "ward":
        ids = _ward(data, features, spec)
    elif partition:  # also in place of the segments of a mesh that has lost its faces
        ids = spg_partition(grid.points, (columns.get("colour", features[:, :0]) + 1) / 2)
    graph = np.empty((2, 0), np.int32), np.empty((0, 0), np.float32)
    if spec.graph:
        graph = superpoint_graph(grid.points, ids)
    return Scene(grid.origin, grid.points, features, ids, grid.cells.of, *graph)


def _segments(scan: Scan) -> np.ndarray | None:  # (N,)
    if SEGMENT_FIELD in scan:
        return np.unique(scan[SEGMENT_FIELD], return_inverse=True)[1]
    faces = scan.faces()
    return None if faces is None else mesh_segments(scan.xyz, faces)


def _ward(data: Gridded, features: np.ndarray, spec: InputSpec) -> np.ndarray:  # (M,)
    chosen, voxels = [FEATURES[name] for name in spec.features], data.grid.voxels
    contrast = np.array([each.contrast for each in chosen for _ in each.kinds], np.float32)
    appearance = voxels.mean(features)
    lengths = [kind == Kind.LENGTH for kind in spec.kinds]
    appearance[:, lengths] = np.arcsinh(2 * appearance[:, lengths]) / 2
    return superpoints(data.shape, (appearance * contrast)[:, contrast > 0])[voxels.of]
