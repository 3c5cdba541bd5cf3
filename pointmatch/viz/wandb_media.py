"""A confusion matrix and 3D clouds, as Weights & Biases shows them. Its package loads slowly."""

from typing import Any

import numpy as np

from pointmatch.datasets.module import SceneDataModule, Scored
from pointmatch.inference.classifying import labels_of
from pointmatch.inference.scores import Scores
from pointmatch.io.classes import UNLABELLED
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.viz.colours import GREY, RIGHT, WRONG, class_colours


def confusion_chart(scores: Scores) -> Any:
    """W&B's own chart. Its function for that would count the points one by one."""
    import wandb

    columns = ["Actual", "Predicted", "nPredictions"]
    rows = [
        [actual, predicted, int(scores.confusion[i, j])]
        for i, actual in enumerate(scores.names)
        for j, predicted in enumerate(scores.names)
    ]
    return wandb.plot_table(
        "wandb/confusion_matrix/v1",
        wandb.Table(columns=list(columns), data=rows),
        fields={name: name for name in columns},
        string_fields={"title": "Confusion matrix"},
    )


def clouds(
    model: SegmentationModule, data: SceneDataModule, split: Scored, most: int
) -> dict[str, Any]:
    """Of the first scored scene, or else of the first training scene."""
    import wandb

    spec, truth = model.known_spec, None
    if scored := data.evaluations(split, spec):
        first = scored[0]
        group, scene, truth = str(split), first.scene, first.truth
    else:
        training = data.training_set
        group, scene, truth = "train", training.scenes[0], training.truths[0]
    count = len(scene.rows)
    some = np.random.default_rng(0).choice(count, min(most, count), replace=False)
    predicted = labels_of(model.probabilities(scene).numpy())[scene.rows[some]]
    # In RGB, as W&B has only 14 categories.
    colours = {"prediction": np.round(255 * class_colours(spec.classes))[predicted]}
    if truth is not None and (known := truth[some] != UNLABELLED).any():
        verdicts = np.where(known, predicted != truth[some], 2)
        colours["error"] = np.round(255 * np.array([RIGHT, WRONG, GREY]))[verdicts]
    points = scene.points[scene.rows[some]].astype(np.float64)
    points = (points - points.min(axis=0)).round(2)  # in voxels; they are sent as text
    return {
        f"{group}/{name}": wandb.Object3D(np.hstack([points, each]))
        for name, each in colours.items()
    }
