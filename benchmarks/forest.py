"""The classical rival: a random forest on geometric features at several scales."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.tasks import Task
from pointmatch import read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.records import records_of
from pointmatch.datasets.spec import InputSpec
from pointmatch.inference.scores import Scores, confusion_matrix
from pointmatch.io.folders import find_scans
from pointmatch.supervision.matching import click_labels, clicks_by_scan, match_clicks

SCALES = (0.5, 1, 2, 4)  # times the network's voxel size
TREES, POINTS_A_TREE = 200, 50_000


@cache
def describe(path: Path, spec: InputSpec) -> np.ndarray:  # (N, F)
    """All that the network is told, at each scale: heights, shape, intensity and returns."""
    scan = read_scan(path)
    specs = (replace(spec, voxel_size=k * spec.voxel_size) for k in SCALES)
    scenes = (prepare_scene(scan, each, partition=False) for each in specs)
    return np.hstack([scene.features[scene.rows] for scene in scenes])


def forest_scores(task: Task, clicks: Path | None, split: str = "val") -> dict:
    """Without clicks, it learns from all labels."""
    spec = task.data_module(level=False).spec
    scans, classes = find_scans(task.folder / "train"), spec.classes
    features, labels = [], []
    for name, own in (clicks_by_scan(clicks, scans) if clicks else dict.fromkeys(scans)).items():
        scan = read_scan(scans[name])
        if own is None:
            rows = np.flatnonzero((truth := scan.labels(classes)) >= 0)
            labels.append(truth[rows])
        else:
            labels.append(click_labels(own, classes))
            records = records_of(scan, (), None)
            rows = match_clicks(own, labels[-1], scan.path, records, None, spec.voxel_size).points
        features.append(describe(scans[name], spec)[rows])
    drawn = min(POINTS_A_TREE, sum(map(len, labels)))
    forest = RandomForestClassifier(TREES, max_samples=drawn, n_jobs=-1, random_state=0)
    forest.fit(np.vstack(features), np.concatenate(labels))

    confusions = [
        confusion_matrix(
            read_scan(path).labels(classes), forest.predict(describe(path, spec)), len(classes)
        )
        for path in find_scans(task.folder / split).values()
    ]
    return Scores(classes.names, np.sum(confusions, axis=0)).to_dict()
