"""What the pictures of a run show: a bounded part of a training scene, and of an unseen one."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pointmatch.datasets.module import SceneDataModule
from pointmatch.datasets.public import PublicDataModule
from pointmatch.datasets.scans import ScanDataModule
from pointmatch.datasets.scene import Scene
from pointmatch.io.classes import UNLABELLED
from pointmatch.io.folders import find_scans
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.superpoints.graph import subgraph
from pointmatch.supervision.spreading import WeakLabels
from pointmatch.viz.layers import Layers

SHOWN = 120_000  # thinned points, at most. The model sees a quarter more around them.
_SEARCHED = 32  # scenes with clicks, for the one with the most


def excerpts(model: SegmentationModule, data: SceneDataModule) -> dict[str, Layers]:
    """By their role: "training" and, with validation scans, "validation"."""
    spec, training = model.known_spec, data.training_set_for(model)
    counts: dict[int, int] = {}
    for number, weak in enumerate(training.labels):
        if len(weak.rows):
            counts[number] = len(weak.rows)
        if len(counts) == _SEARCHED:
            break
    number = max(counts, key=counts.__getitem__, default=0)
    own = training.scenes[number], training.truths[number], training.labels[number]
    with _where_trained(model, data):
        found = {"training": _excerpt(model, _training_name(data, number), *own)}
        if evaluations := data.evaluations("val", spec):
            first = evaluations[0]
            found["validation"] = _excerpt(model, _unseen_name(data), first.scene, first.truth)
    return found


def _excerpt(
    model: SegmentationModule,
    name: str,
    scene: Scene,
    truth: np.ndarray | None,  # (N,)
    weak: WeakLabels | None = None,
) -> Layers:
    spec, own = model.known_spec, np.zeros(len(scene.points), bool)
    own[scene.rows] = True  # the others are a neighbouring block's
    rows = seen = np.flatnonzero(own)
    if len(rows) > SHOWN:
        xy = scene.points[:, :2]
        anchors = xy[weak.rows if weak is not None and len(weak.rows) else rows]
        centre = anchors[np.abs(anchors - np.median(anchors, axis=0)).max(axis=1).argmin()]
        order = np.argsort(np.maximum(*np.abs(xy - centre).T), kind="stable")[: SHOWN * 5 // 4]
        rows, seen = np.sort(order[own[order]][:SHOWN]), np.sort(order)
        name = f"{name} (a part)"
    else:
        seen = np.arange(len(own))
    probabilities = model.probabilities(_only(scene, seen)).numpy()[np.searchsorted(seen, rows)]

    thinned, rgb = None, None
    # A scan that was never classified has one code throughout, which is no truth.
    if truth is not None and np.count_nonzero(np.bincount(truth + 1)[1:]) > (weak is not None):
        thinned, known = np.full(len(own), UNLABELLED), truth != UNLABELLED
        thinned[scene.rows[known]] = truth[known]
    if "colour" in spec.features:
        start = sum(spec.groups[: spec.features.index("colour")])
        rgb = ((scene.features[rows, start : start + 3] + 1) / 2).clip(0, 1)
    clicked, labels = (rows[:0], rows[:0]) if weak is None else (weak.rows, weak.labels)
    inside = np.isin(clicked, rows)
    return Layers(
        name,
        scene.points[rows],
        spec.classes,
        rgb,
        probabilities.argmax(axis=1),
        probabilities.max(axis=1),
        None if thinned is None else thinned[rows],
        scene.superpoints[rows],
        scene.points[clicked[inside]],
        labels[inside],
    )


def _only(scene: Scene, rows: np.ndarray) -> Scene:
    ids, superpoints = np.unique(scene.superpoints[rows], return_inverse=True)
    kept, edges = subgraph(scene.edges, ids) if scene.edges.size else (rows[:0], scene.edges)
    each = np.arange(len(rows), dtype=np.int32)
    points = scene.points[rows], scene.features[rows], superpoints.astype(np.int32)
    return Scene(*points, each, each, edges.astype(np.int32), scene.edge_features[kept])


@contextmanager
def _where_trained(model: SegmentationModule, data: SceneDataModule) -> Iterator[None]:
    """Lightning ends a fit on the CPU, where a GPU's engine does not run."""
    before = model.device
    try:
        model.to(data.trainer.strategy.root_device if data.trainer else before)
        yield
    finally:
        model.to(before)


def _training_name(data: SceneDataModule, number: int) -> str:
    if isinstance(data, PublicDataModule):
        return data.items("train")[number].name
    paths = data.training_set.paths
    return paths[number].name if paths else f"scene {number}"


def _unseen_name(data: SceneDataModule) -> str:
    if isinstance(data, PublicDataModule):
        return data.items("val")[0].name
    if isinstance(data, ScanDataModule) and data.val is not None:
        return next(iter(find_scans(data.val).values())).name
    return "scene 0"
