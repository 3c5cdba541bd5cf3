"""The paper's training step on generated rooms, with no file involved."""

import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import yaml
from pytorch_lightning import Callback, LightningDataModule, Trainer
from torch.utils.data import DataLoader

from pointmatch import PointMatchModule, SegmentationModule
from pointmatch.datasets.batch import Batch, collate
from pointmatch.datasets.furniture import CLASSES, generate_room
from pointmatch.datasets.spec import InputSpec
from pointmatch.io.classes import Classes

VOXEL_SIZE = 0.02


def paper_model(engine: str) -> PointMatchModule:
    config = yaml.safe_load((Path(__file__).parents[1] / "configs/paper.yaml").read_bytes())
    return PointMatchModule(**config["model"]["init_args"], engine=engine)


class PaperRooms(LightningDataModule):
    """One batch of whole rooms, again and again, with 1% labelled and a teacher that guesses."""

    spec = InputSpec(Classes.from_names(CLASSES), VOXEL_SIZE, ("colour",))

    def __init__(self, scenes: int = 8, points: int = 150_000) -> None:
        super().__init__()
        self.batch = collate([self._room(seed, points) for seed in range(scenes)])
        self.lessons = SimpleNamespace(shares=np.full(len(CLASSES), 1 / len(CLASSES)))

    @staticmethod
    def _room(seed: int, points: int) -> Batch:
        room = generate_room(np.random.default_rng(seed), density=points / 60)
        xyz, rgb, labels, _ = (torch.from_numpy(each[:points]) for each in room)
        labels[points // 100 :] = -1
        superpoints = (xyz // 0.2).unique(dim=0, return_inverse=True)[1]
        xyz, rgb = (xyz / VOXEL_SIZE).float(), rgb / 127.5 - 1
        guesses = np.random.default_rng(seed).integers(57, size=(len(xyz), len(CLASSES)))
        crop = Batch(xyz, rgb, superpoints, labels, (len(xyz),), (seed,))
        return crop._replace(answers=torch.from_numpy(guesses).byte())

    def train_dataloader(self) -> DataLoader:
        return DataLoader(range(1000), collate_fn=lambda _: self.batch)


class _Clock(Callback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_end(self, *_: object) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())

    on_train_start = on_train_batch_end


def fit(
    model: SegmentationModule, data: LightningDataModule, steps: int, precision: str = "32"
) -> np.ndarray:
    """The seconds that each step took, from the batch on the host to the new weights."""
    clock = _Clock()
    Trainer(
        devices=1,
        precision=precision,
        max_steps=steps,
        callbacks=[clock],
        limit_val_batches=0,
        barebones=True,
    ).fit(model, data)
    return np.diff(clock.times)
