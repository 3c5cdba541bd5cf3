"""The data module of the public data sets: whole scenes, with clicks drawn from dense labels."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, ClassVar, Literal

from pointmatch.datasets.crops import WholeScenes
from pointmatch.datasets.items import Item
from pointmatch.datasets.lazy import Lazy
from pointmatch.datasets.module import SceneDataModule, Scored
from pointmatch.datasets.prepared import Draw, Prepared
from pointmatch.datasets.spec import InputSpec, Partition, check_features
from pointmatch.datasets.splits import TrainingSet
from pointmatch.datasets.truth import Evaluation, Tally
from pointmatch.errors import InputError, require_positive, require_within
from pointmatch.io.classes import Classes
from pointmatch.supervision.protocols import Protocol

Split = Literal["train", "val", "test"]


class PublicDataModule(SceneDataModule):
    """A data set as it is downloaded. The first fit prepares it, and an epoch takes each scene.

    Args:
        root: The folder of the download. By default, the data set's folder under data/.
        labels: The clicks of each scene: 0.01%, 0.01%-balanced, 20-points, 20-official,
            1-per-thing, 1-per-block or all. Any other number works too.
        label_seed: Decides their draw. By default the seed of `seed_everything`, or else 0.
        voxel_size: In metres. By default, that of the data set's shipped configs.
        features: Any of colour, position, height, shape and intensity. Likewise.
        partition: The superpoints: mesh, spg or ward. Likewise.
        spread_radius: How many voxels a click spreads within its superpoint. Null sets no limit.
        max_points: A larger scene is sampled down to this, anew for each step.
        batch_size: Scenes in a step, over all devices.
        num_workers: Processes for each device that load scenes.
        prepare_workers: Processes that prepare the cache. By default, what cores and memory allow.
        cache_dir: Where prepared scenes are kept. By default, the user's cache folder.
    """

    scores_every_class = True
    title: ClassVar[str]
    usual: ClassVar[InputSpec]
    landmarks: ClassVar[tuple[str, ...]]  # patterns, one of which matches in a download's folder
    download: ClassVar[str]  # what to get, and where
    sizes: ClassVar[dict[str, int]]  # the scenes in each part of a whole download
    has_things: ClassVar[bool] = True

    def __init__(
        self,
        root: str | Path | None = None,
        labels: str = "0.1%",
        label_seed: int | None = None,
        voxel_size: float | None = None,
        features: list[str] | None = None,
        partition: Partition | None = None,
        spread_radius: float | None = None,
        max_points: int = 250_000,
        batch_size: int = 8,
        num_workers: int = 0,
        prepare_workers: int | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        super().__init__(batch_size, num_workers, cache_dir)
        require_positive(
            voxel_size=voxel_size, max_points=max_points, prepare_workers=prepare_workers
        )
        require_within(0, math.inf, spread_radius=spread_radius, label_seed=label_seed)
        self._root = Path(root or Path("data", self.title.lower())).expanduser()
        self.protocol, self._seed = Protocol.parse(labels), label_seed
        if self.protocol.unit == "-per-thing" and not self.has_things:
            raise InputError(f"{self.title} has no instances, so it has no labels {labels}.")
        self.spread_radius, self.max_points = spread_radius, max_points
        self.prepare_workers, usual = prepare_workers, self.usual
        self._spec = InputSpec(
            usual.classes,
            voxel_size or usual.voxel_size,
            check_features(features) or usual.features,
            partition or usual.partition,
        )
        self._found: dict[str, int] = {}
        self._training: TrainingSet | None = None
        self._evaluations: dict[tuple[str, InputSpec], Sequence[Evaluation]] = {}

    def parts(self, split: Split) -> Sequence[str]:
        """The keys of `sizes` that make up the split."""
        raise NotImplementedError

    def scenes_in(self, part: str) -> list[Item]:
        raise NotImplementedError

    def official_points(self, count: int, items: list[Item]) -> dict[str, tuple[int, ...]]:
        raise InputError(f"{self.title} has no official points. Try labels {count}-points.")

    def items(self, split: Split) -> list[Item]:
        items = []
        for part in self.parts(split):
            if not (found := self.scenes_in(part)):
                raise InputError(f"{self.root} holds no scene of {self.title}'s {part}.")
            self._found[part] = len(found)
            items += found
        return items

    @cached_property
    def root(self) -> Path:
        """The folder given, or the one that the archive made in it."""
        for depth in ("", "*/"):
            found = {
                path.parents[mark.count("/")]
                for mark in self.landmarks
                for path in self._root.glob(depth + mark)
            }
            found = {path for path in found if path.name != "__MACOSX"}
            if len(found) > 1:
                both = " and ".join(map(str, sorted(found)))
                raise InputError(f"{both} look like {self.title}. Name one with --data.root.")
            if found:
                return found.pop()
        raise InputError(
            f"{self.title} is not in {self._root}. Download {self.download}. Put it there, or name"
            " its folder with --data.root.\n`pl fit --config demo.yaml` needs no download."
        )

    @cached_property
    def label_seed(self) -> int:
        """Never torch's own seed, which differs between ranks and runs that nobody seeded."""
        return int(os.environ.get("PL_GLOBAL_SEED", 0)) if self._seed is None else self._seed

    @property
    def training_set(self) -> TrainingSet:
        spec = replace(self._spec, graph=self.graph)
        if self._training is None or self._training.spec != spec:
            self._training = self._load_training(spec)
        return self._training

    def _load_training(self, spec: InputSpec) -> TrainingSet:
        items, protocol = self.items("train"), self.protocol
        self.items("val")  # a missing file is named at once, and not after the preparation
        settings = protocol, self.label_seed, self.spread_radius
        draws = dict.fromkeys((item.name for item in items), Draw(*settings))
        if protocol.unit == "-official":
            listed = self.official_points(int(protocol.amount), items)
            draws = {name: Draw(*settings, listed[name]) for name in draws}
        prepared = self._prepared(items, spec, draws)
        tally = reduce(Tally.__add__, map(prepared.tally, items))
        if not tally.labels:
            raise InputError(f"labels {protocol} gives no label in {self.root}.")
        scenes, weak = Lazy(prepared.scene, items), Lazy(prepared.weak, items)
        truths = Lazy(prepared.truth, items)
        return TrainingSet(spec, scenes, weak, tally, truths, prepared.key(items))

    def samples(self, seed: int) -> WholeScenes:
        training = self.training_set
        return WholeScenes(training.scenes, training.labels, self.max_points, seed, self.lessons)

    def epoch_steps(self, batch_size: int) -> int:
        return -(-len(self.training_set.scenes) // batch_size)

    def evaluations(self, split: Scored, spec: InputSpec) -> Sequence[Evaluation]:
        self.require_own_classes(spec.classes)
        if split == "test" and self.parts("test") != self.parts("val"):
            raise InputError(f"{self.title} withholds its test labels. Use `pl submission`.")
        if (split, spec) not in self._evaluations:
            items = self.items(split)
            self._evaluations[split, spec] = Lazy(self._prepared(items, spec, {}).evaluation, items)
        return self._evaluations[split, spec]

    def require_own_classes(self, classes: Classes) -> None:
        if classes != self.usual.classes:
            raise InputError(f"The model's classes are not {self.title}'s: {classes.legend()}.")

    def describe(self) -> dict[str, str]:
        lines = {"protocol": f"{self.protocol}, seed {self.label_seed}", "root": str(self.root)}
        return lines | ({"INCOMPLETE": gaps} if (gaps := self.gaps()) else {})

    def gaps(self) -> str:
        """Where the splits listed so far differ from a whole download."""
        return ", ".join(
            f"{part} has {count:,} of {self.sizes[part]:,} scenes"
            for part, count in sorted(self._found.items())
            if count != self.sizes[part]
        )

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"labels": str(self.protocol), "label_seed": self.label_seed}
        if self._training is not None:
            tally = self._training.tally
            state["drawn"] = [int(tally.points), *tally.counts.tolist()]
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A second draw of clicks would be more supervision than the run reports."""
        if not self.trainer or self.trainer.state.fn != "fit":
            return
        own = self.state_dict()
        for name in ("labels", "label_seed"):
            if state_dict[name] != own[name]:
                raise InputError(
                    f"The checkpoint was trained with --data.{name} {state_dict[name]}, and cannot"
                    f" go on with {own[name]}."
                )
        if state_dict.get("drawn") != own["drawn"]:
            raise InputError(
                f"The checkpoint was trained on other scenes or clicks than {self.root} gives."
            )

    def _prepared(self, items: list[Item], spec: InputSpec, draws: dict[str, Draw]) -> Prepared:
        prepared = Prepared(spec, self.cache_dir / self.title.lower(), draws)
        prepared.build(items, self.prepare_workers)
        return prepared
