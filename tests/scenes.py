"""A tiny generated landscape, saved as users' files are."""

from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest

from pointmatch.io.clicks import Click, write_clicks
from pointmatch.io.formats.ply import write_ply

CLASSES = {"ground": [2], "vegetation": [5, 3, 4], "building": [6]}
ORIGIN = np.array([770_500.0, 6_277_500.0, 40.0])
SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real scans are not here")


def landscape(seed=0):
    """Ground with a house and two trees: (N, 3) coordinates and (N,) ASPRS codes."""
    rng = np.random.default_rng(seed)
    ground = rng.uniform(0, (24, 24, 0.05), (3000, 3))
    corner = rng.uniform(2, 5, 2)
    roof = ((ground[:, :2] > corner) & (ground[:, :2] < corner + 8)).all(axis=1)
    ground[roof, 2] += 5
    trees = [rng.normal((x, y, 6), 1.0, (300, 3)) for x, y in ((19, 6), (15, 19))]
    codes = np.append(np.where(roof, 6, 2), rng.choice([5, 4], 600))
    order = rng.permutation(len(codes))
    return (np.concatenate([ground, *trees]) + ORIGIN).round(3)[order], codes[order]


def countryside(side):
    """Landscapes of side x side, next to each other on hills."""
    xyz, codes = zip(*map(landscape, range(side * side)), strict=True)
    steps = 24 * np.array([(x, y, 0) for x in range(side) for y in range(side)])
    xyz = np.vstack(xyz + steps[:, None])
    xyz[:, 2] += 6 * np.sin((xyz[:, :2] - ORIGIN[:2]) / (40, 55)).sum(axis=1)
    return xyz.round(3), np.concatenate(codes)


def save(path, xyz, codes=None, point_format=6, crs=None, **fields):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if codes is not None:
        fields["classification"] = np.asarray(codes, np.uint8)
    if path.suffix.lower() == ".ply":
        write_ply(path, dict(zip("xyz", xyz.T, strict=True)) | fields)
        return path
    las = laspy.create(point_format=point_format)
    las.header.scales, las.header.offsets = [0.001] * 3, xyz[0].round() if crs else ORIGIN
    if crs:
        las.header.add_crs(pyproj.CRS(crs))
    las.xyz = xyz
    for name, values in fields.items():
        las[name] = values
    las.write(path)
    return path


def clicks_on(xyz, codes, per_class=4):
    return [
        Click(name, tuple(point))
        for name, own in CLASSES.items()
        for point in xyz[np.isin(codes, own)][:per_class].tolist()
    ]


def project(folder, relabel=lambda codes: codes):
    """train/ with a LAZ and a PLY, their clicks/, and val/."""
    for seed, name in enumerate(["train/a.laz", "train/b.ply", "val/c.las"]):
        xyz, codes = landscape(seed)
        path = save(folder / name, xyz, relabel(codes))
        if name.startswith("train"):
            write_clicks(folder / "clicks" / f"{path.stem}.txt", clicks_on(xyz, codes))
    return folder
