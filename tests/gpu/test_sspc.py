"""SSPC-Net on the best device at hand, with no file involved."""

from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.paper_step import fit
from pointmatch import SSPCModule
from pointmatch.datasets.crops import WholeScenes
from pointmatch.datasets.furniture import CLASSES, generate_room
from pointmatch.datasets.items import coloured_scan
from pointmatch.datasets.module import SceneDataModule
from pointmatch.datasets.parts import prepare_scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.splits import TrainingSet
from pointmatch.datasets.truth import Tally
from pointmatch.io.classes import Classes
from pointmatch.supervision.spreading import spread_clicks

GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


class OneRoom(SceneDataModule):
    training_set = None

    def __init__(self):
        super().__init__(batch_size=1, num_workers=0, cache_dir="unused")
        room = generate_room(np.random.default_rng(0), density=60)
        spec = InputSpec(Classes.from_names(CLASSES), 0.15, ("colour", "shape"), graph=True)
        scene = prepare_scene(coloured_scan(Path("room"), room.xyz, room.rgb), spec)
        clicks = room.labels[::200]
        weak = spread_clicks(scene.points, scene.superpoints, scene.rows[::200], clicks, None)
        tally = Tally.of(scene, weak, clicks, None, len(CLASSES))
        self.training_set = TrainingSet(spec, [scene], [weak], tally, [None], "room")

    def samples(self, seed):
        return WholeScenes(self.training_set.scenes, self.training_set.labels, 10_000, seed)

    def epoch_steps(self, batch_size):
        return 100

    def evaluations(self, split, spec):
        return []


@pytest.mark.parametrize(
    "precision",
    ["32-true", *(pytest.param(each, marks=GPU) for each in ("bf16-mixed", "16-mixed"))],
)
def test_the_same_seed_gives_the_same_model_and_the_same_extended_set(precision):
    def trained():
        torch.manual_seed(0)
        model = SSPCModule(threshold=0, period=0.25)
        fit(model, OneRoom(), steps=20, precision=precision)
        return torch.nn.utils.parameters_to_vector(model.parameters()), model.sets.extended

    first, second = trained(), trained()
    assert first[0].isfinite().all() and torch.equal(first[0], second[0])
    assert first[1].max() >= 0 and np.array_equal(first[1], second[1])
