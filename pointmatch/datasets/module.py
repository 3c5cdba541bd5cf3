"""What every data module shares: its loaders, on any number of ranks."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from pytorch_lightning import LightningDataModule
from pytorch_lightning.utilities import rank_zero_warn
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from backbones.engines.cpu.bridge import thread_count
from backbones.keys import MAX_ITEMS
from pointmatch.datasets.batch import Batch, collate
from pointmatch.datasets.cache import cache_folder
from pointmatch.datasets.crops import FreshIndices
from pointmatch.datasets.lazy import Lazy
from pointmatch.datasets.lessons import Lessons
from pointmatch.datasets.parts import Preparation
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.splits import TrainingSet
from pointmatch.datasets.truth import Evaluation
from pointmatch.errors import InputError, require_within
from pointmatch.ranks import Ranks
from pointmatch.supervision.teacher import Corrections

Scored = Literal["val", "test"]


class SceneDataModule(LightningDataModule):
    """Trains on scenes with weak labels, and scores whole scenes against dense ones."""

    scores_every_class = False  # else the mean leaves out a class that the truth lacks
    scored_voxel: float | None = None  # the width of the voxels that are scored beside the points

    def __init__(
        self, batch_size: int | None, num_workers: int, cache_dir: str | Path | None
    ) -> None:
        super().__init__()
        require_within(0, math.inf, num_workers=num_workers)
        require_within(1, MAX_ITEMS // 2, batch_size=batch_size)  # a crop has two views
        self.batch_size, self.num_workers = batch_size, num_workers
        self.cache_dir = cache_folder(cache_dir)
        self.graph, self.margin = False, Preparation.margin
        self.teacher: Corrections | None = None
        self.start: InputSpec | None = None  # of the model that training starts from
        self._served: Any = None
        self._lessons: Lessons | None = None

    def serve(self, model: Any) -> None:
        """Prepare scenes as this model's method needs them."""
        self._served = model
        self.graph = getattr(model, "needs_graph", False)
        self.margin = getattr(model, "margin", self.margin)
        self.start = getattr(getattr(model, "start", None), "spec", None)
        self.teacher = getattr(model, "teacher", None)

    def training_set_for(self, model: Any) -> TrainingSet:
        """Prepared as this trained model needs it."""
        self.serve(model)
        if (training := self.training_set).spec != model.known_spec:
            raise InputError(
                f"The model was trained on {model.known_spec.to_dict()}, but the data gives"
                f" {training.spec.to_dict()}. Pass the data module of its run."
            )
        return training

    @property
    def training_set(self) -> TrainingSet:
        """Read, checked and prepared on first use."""
        raise NotImplementedError

    def samples(self, seed: int) -> Dataset[Batch]:
        """Without end. Sample i depends on the seed and on i alone."""
        raise NotImplementedError

    def epoch_steps(self, batch_size: int) -> int:
        raise NotImplementedError

    def evaluations(self, split: Scored, spec: InputSpec) -> Sequence[Evaluation]:
        """Read, checked and prepared on first use."""
        raise NotImplementedError

    def describe(self) -> dict[str, str]:
        """What a run should print beside its labels."""
        raise NotImplementedError

    @property
    def usual_batch_size(self) -> int:
        """A U-Net learns best from many crops, and a graph from a few wide ones."""
        return 4 if self.graph else 8

    @property
    def spec(self) -> InputSpec:
        return self.training_set.spec

    @property
    def lessons(self) -> Lessons | None:
        """The teacher's answers, for a model that learns from them."""
        if self.teacher is None:
            return None
        kept, training = self._lessons, self.training_set
        if kept is None or kept.training is not training or kept.corrections != self.teacher:
            self._lessons = Lessons.of(training, self.teacher, self.cache_dir)
        return self._lessons

    def prepare(self) -> None:
        """Check and cache all that a fit reads, so that no file stops it after its first step."""
        self.prepare_data()
        self.evaluations("val", self.spec)
        _ = self.lessons

    def setup(self, stage: str) -> None:
        thread_count()  # in a forked rank, this keeps torch off the threads that it lacks
        if self.trainer:
            self.serve(self.trainer.lightning_module)
        if stage == "fit":
            self.prepare()

    def train_dataloader(self) -> DataLoader[Batch]:
        trainer, (ranks, rank) = self.trainer, Ranks.of(self.trainer)
        asked = self.batch_size or self.usual_batch_size
        per_rank = -(-asked // ranks)
        total = per_rank * ranks
        if total != asked:
            rank_zero_warn(
                f"{ranks} ranks do not divide batch_size {asked}, so it is rounded up to {total}."
            )

        def done() -> int:
            return trainer.global_step * trainer.accumulate_grad_batches * total if trainer else 0

        return DataLoader(
            self.samples(torch.initial_seed()),
            batch_size=per_rank,
            sampler=FreshIndices(self.epoch_steps(total) * total, ranks, rank, done),
            collate_fn=collate,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,  # a new one takes seconds to import torch
        )

    def val_dataloader(self) -> DataLoader[Evaluation] | list[DataLoader[Evaluation]]:
        return self._loader("val")

    def test_dataloader(self) -> DataLoader[Evaluation] | list[DataLoader[Evaluation]]:
        return self._loader("test")

    def _loader(self, split: Scored) -> DataLoader[Evaluation] | list[DataLoader[Evaluation]]:
        evaluations = self.evaluations(split, self._model_spec() or self.spec)
        if not evaluations:
            warnings.filterwarnings("ignore", "Total length of `list` across ranks is zero")
            return []

        def padded(index: int) -> Evaluation:  # DDP would wait for a rank that has fewer batches
            each = evaluations[index % len(evaluations)]
            return Evaluation(each.scene, each.truth, counts=index < len(evaluations))

        ranks, rank = Ranks.of(self.trainer)
        own: Any = Lazy(padded, range(rank, -(-len(evaluations) // ranks) * ranks, ranks))
        return DataLoader(own, None, sampler=DistributedSampler(own, 1, 0, shuffle=False))

    def _model_spec(self) -> InputSpec | None:
        """What the model was trained with, if it has been."""
        return getattr(self._served, "spec", None)
