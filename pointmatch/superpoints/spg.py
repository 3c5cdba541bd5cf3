"""The partition of Landrieu and Simonovsky's superpoint graphs (2018), by cut pursuit."""

import numpy as np

from pointmatch.errors import InputError
from pointmatch.geometry.groups import Groups

CELL = 1.5  # voxels: the published 3 cm, beside voxels of 2 cm
SHAPE_NEIGHBOURS, GRAPH_NEIGHBOURS = 45, 10
REGULARISATION = 0.03


def spg_partition(
    points: np.ndarray,  # (M, 3) in voxels
    colours: np.ndarray,  # (M, 3) from 0 to 1, or (M, 0)
) -> np.ndarray:  # (M,) int32 ids from 0
    """Minimise sum |g_i - f_i|^2 + regularisation * sum w_ij [g_i != g_j] over piecewise g."""
    try:
        import pgeof
        from cut_pursuit_py import perform_cut_pursuit
    except ModuleNotFoundError as error:
        raise InputError(
            f"The spg partition needs {error.name}. In pointmatch's folder, run"
            " `pip install '.[spg]'`, which takes Python 3.14 and a C++ compiler. Or train with"
            " --data.partition ward."
        ) from error

    cells = Groups.in_cubes(points, CELL)
    if len(cells) == 1:
        return cells.of
    xyz, count = cells.mean(points), min(SHAPE_NEIGHBOURS + 1, len(cells))
    near, squared = pgeof.knn_search(xyz, xyz, count)  # each cell is its own first neighbour
    starts = np.arange(len(xyz) + 1, dtype=np.uint32) * count
    # Linearity, planarity, scattering and verticality.
    shape = pgeof.compute_features(xyz, near.ravel(), starts)[:, :4]
    shape[:, 3] *= 2
    features = np.ascontiguousarray(np.hstack([shape, cells.mean(colours)]))

    near, distances = (each[:, 1 : GRAPH_NEIGHBOURS + 1] for each in (near, np.sqrt(squared)))
    parts = perform_cut_pursuit(
        reg_strength=1,  # it is ignored beside edge weights, so they carry it
        D=features.shape[1],
        pc_vec=features,
        edge_weights=(REGULARISATION / (1 + distances / distances.mean())).ravel(),
        Eu=np.arange(len(xyz), dtype=np.uint32).repeat(near.shape[1]),
        Ev=near.ravel(),
        verbose=False,
    )
    return parts.astype(np.int32)[cells.of]
