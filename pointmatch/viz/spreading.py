"""The picture of SSPC-Net's labels as they spread over the graph, round by round."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from pointmatch.datasets.scene import Scene
from pointmatch.errors import InputError
from pointmatch.geometry.tiles import window
from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.methods.sspc.module import SSPCModule
from pointmatch.superpoints.graph import subgraph
from pointmatch.viz.colours import class_colours
from pointmatch.viz.render import Camera

PICTURE = "spreading.png"
PANELS, SIDE = 10, 400  # the most rounds shown, and the most voxels across


class SpreadingPicture(Callback):
    """Saves spreading.png in the run's folder: the scan with the most clicked superpoints."""

    def __init__(self) -> None:
        self.rounds: dict[int, torch.Tensor] = {}  # that scan's labels after each

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit" and not isinstance(pl_module, SSPCModule):
            raise InputError("SpreadingPicture draws only the labels of an SSPCModule.")

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        sets = pl_module.sets
        clicked = np.add.reduceat(sets.supervised != UNLABELLED, sets.starts[:-1], dtype=int)
        self.number = int(clicked.argmax())
        self.on_train_batch_end(trainer, pl_module)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any) -> None:
        sets = pl_module.sets
        if sets.rounds not in self.rounds:
            self.rounds[sets.rounds] = torch.from_numpy(np.maximum(*sets.of_scene(self.number)))

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero:
            scene = trainer.datamodule.training_set.scenes[self.number]  # type: ignore[attr-defined]
            rounds = {number: labels.cpu().numpy() for number, labels in self.rounds.items()}
            _draw(Path(trainer.default_root_dir, PICTURE), scene, rounds, pl_module.spec.classes)

    def state_dict(self) -> dict[str, Any]:
        return {"rounds": self.rounds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rounds = state_dict["rounds"]


def _draw(path: Path, scene: Scene, rounds: dict[int, np.ndarray], classes: Classes) -> None:
    from matplotlib.collections import LineCollection  # slow to import

    from pointmatch.viz.figures import Sheet

    first = rounds[min(rounds)]
    near_click = scene.points[np.argmax(first[scene.superpoints] != UNLABELLED), :2]
    low, high = scene.points[:, :2].min(axis=0), scene.points[:, :2].max(axis=0) + 1
    corner = np.maximum(low, np.minimum(near_click - SIDE / 2, high - SIDE))
    rows = window(scene.points, corner, corner + SIDE)
    points = scene.points[rows]
    ids, owners = np.unique(scene.superpoints[rows], return_inverse=True)
    camera, palette = Camera(points), class_colours(classes)
    sums = [np.bincount(owners, each) for each in camera.project(points)[:, :2].T]
    places = np.column_stack(sums) / np.bincount(owners)[:, None]
    edges = subgraph(scene.edges, ids)[1]
    shades = np.random.default_rng(0).uniform(0.85, 1.1, (len(ids), 1))  # tell superpoints apart

    numbers = np.array(list(rounds))
    shown = numbers[np.unique(np.linspace(0, len(rounds) - 1, PANELS).round().astype(int))]
    columns = min(len(shown), 5)
    sheet = Sheet(-(-len(shown) // columns), columns)
    for axis, number in zip(sheet.panels.flat, shown, strict=False):
        labels = rounds[number][ids]
        axis.imshow(camera.render((palette[labels] * shades).clip(0, 1)[owners]))
        joined = (labels[edges[0]] == labels[edges[1]]) & (labels[edges[0]] != UNLABELLED)
        links = LineCollection(list(places[edges.T[joined]]), colors="black", lw=0.3, alpha=0.2)
        axis.add_collection(links, autolim=False)
        clicked = first[ids] != UNLABELLED
        x, y = places[clicked].T
        axis.scatter(x, y, s=20, color=palette[labels[clicked]], edgecolors="black")
        title = f"round {number}" if number else "clicked"
        axis.set_title(f"{title}: {(labels != UNLABELLED).sum():,} of {len(ids):,} superpoints")
    sheet.add_classes(classes)
    sheet.save(path)
