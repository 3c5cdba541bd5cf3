"""The data module for a user's own scans."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pointmatch.datasets import survey
from pointmatch.datasets.crops import Crops
from pointmatch.datasets.given import Clicks, Scans, as_files, listed_clicks
from pointmatch.datasets.module import SceneDataModule, Scored
from pointmatch.datasets.parts import Preparation
from pointmatch.datasets.spec import InputSpec, Partition, check_features
from pointmatch.datasets.splits import TrainingSet, load_evaluations
from pointmatch.datasets.truth import Evaluation
from pointmatch.errors import InputError, require_positive, require_within
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click
from pointmatch.io.folders import find_scans
from pointmatch.io.units import UnitName, metres_in, name_of
from pointmatch.supervision.matching import clicks_by_scan


class ScanDataModule(SceneDataModule):
    """Trains on crops of scans with a few clicks, and validates on whole scans with dense labels.

    Args:
        train: A scan, or a folder of scans. From Python also scans, in a list or by name.
        clicks: A folder with NAME.txt for the scan NAME.*, or one such file. With it, labels
            inside the training scans are not used for training. From Python also rows of
            (class, x, y, z), in a list for each scan.
        val: Scans with dense labels, to be scored.
        test: Others of that kind, for `pl test`.
        classes: Names with their file codes, as {ground: [2], vegetation: [5, 3, 4]}, or a YAML
            file of that. The first code is the one written. By default, the names of the clicks.
        label_field: Where scans keep their labels. By default `classification`, then `label`.
        voxel_size: In the unit of the scans. By default, chosen from them.
        features: Any of height, shape, colour, intensity and returns. By default, those that
            every training scan has.
        partition: The superpoints: ward (the default), spg, or mesh for the segments of ScanNet.
        crop_size: The side of a crop, in the unit of the scans. By default, from `crop_points`.
        crop_points: The thinned points in a typical crop. None has over three times as many.
            By default 3,000, or 10,000 for SSPC-Net.
        spread_radius: How many voxels a click spreads within its superpoint. Null sets no limit.
        batch_size: Crops in a step, over all devices. By default 8, or 4 for SSPC-Net.
        steps_per_epoch: A run is saved after each epoch.
        num_workers: Processes that cut crops. The CPU needs none.
        cache_dir: Where prepared scans are kept. By default, the user's cache folder.
        level: Whether hills are taken out of the scans first. By default, unless for SSPC-Net.
        unit: That of the scans whose files state none: m, cm, mm, ft or us-ft. By default, the
            one that most of the others state, or else m.
    """

    def __init__(
        self,
        train: Scans | None = None,
        clicks: Clicks | None = None,
        val: Scans | None = None,
        test: Scans | None = None,
        classes: dict[str, list[int] | int | None] | str | None = None,
        label_field: str | None = None,
        voxel_size: float | None = None,
        features: list[str] | None = None,
        partition: Partition | None = None,
        crop_size: float | None = None,
        crop_points: int | None = None,
        spread_radius: float | None = None,
        batch_size: int | None = None,
        steps_per_epoch: int = 100,
        num_workers: int = 0,
        cache_dir: str | Path | None = None,
        level: bool | None = None,
        unit: UnitName | None = None,
    ) -> None:
        super().__init__(batch_size, num_workers, cache_dir)
        require_positive(
            voxel_size=voxel_size,
            crop_size=crop_size,
            crop_points=crop_points,
            steps_per_epoch=steps_per_epoch,
        )
        require_within(0, math.inf, spread_radius=spread_radius)
        self.train, self.val, self.test = (as_files(s, self.cache_dir) for s in (train, val, test))
        self.clicks, self.label_field = clicks, label_field
        self.classes = None if classes is None else Classes.parse(classes)
        self.voxel_size, self.features = voxel_size, check_features(features)
        self.crop_size, self.crop_points, self.spread_radius = crop_size, crop_points, spread_radius
        self.partition, self.steps_per_epoch = partition, steps_per_epoch
        self.level, self.unit = level, metres_in(unit)
        self._training: TrainingSet | None = None
        self._lacking: dict[str, Path] = {}  # features that are left out, and for which scan
        self._started: InputSpec | None = None  # the `start` that it was derived with
        self._evaluations: dict[tuple[str, InputSpec], Sequence[Evaluation]] = {}

    @property
    def training_set(self) -> TrainingSet:
        """For a trained model, prepared in its own way."""
        known = self._model_spec()
        if known is None and self._training is not None and self._started == self.start:
            known = replace(self._training.spec, graph=self.graph, level=self._levels)
        if self._training is None or known != self._training.spec:
            if self.train is None:
                raise InputError("There are no scans to train on. Name them with --data.train.")
            scans = find_scans(self.train)
            clicks = self._clicks_of(scans)
            spec, self._started = known or self._derive_spec(scans, clicks), self.start
            self._training = TrainingSet.load(
                scans,
                clicks,
                Preparation(spec, unit=self.unit),
                self.label_field,
                self.spread_radius,
                self.cache_dir,
            )
        return self._training

    @property
    def crop_side(self) -> float:
        """In voxels."""
        if self.crop_size is not None:
            return self.crop_size / self.spec.voxel_size
        return survey.choose_crop_side(self.training_set.scenes, self._points)

    def setup(self, stage: str) -> None:
        flag = {"validate": "val", "test": "test"}.get(stage)
        if flag and getattr(self, flag) is None:
            raise InputError(f"There are no scans to {stage} on. Name them with --data.{flag}.")
        super().setup(stage)

    def samples(self, seed: int) -> Crops:
        training = self.training_set
        sizes = self.crop_side, 3 * self._points
        return Crops(training.scenes, training.labels, *sizes, seed, self.lessons)

    def epoch_steps(self, batch_size: int) -> int:
        return self.steps_per_epoch

    def evaluations(self, split: Scored, spec: InputSpec) -> Sequence[Evaluation]:
        place = getattr(self, split)
        if place is not None and (split, spec) not in self._evaluations:
            preparation = Preparation(spec, self.margin, unit=self.unit, spared=spec.classes.noise)
            loaded = load_evaluations(place, preparation, self.label_field, self.cache_dir)
            self._evaluations[split, spec] = loaded
        return self._evaluations.get((split, spec), [])

    def describe(self) -> dict[str, str]:
        crop_size = self.crop_side * self.spec.voxel_size
        lines = {"crop size": f"{crop_size:.3g}", "codes": self.spec.classes.legend()}
        if self._lacking:
            lines["left out"] = ", ".join(
                f"{k} (not in {p.name})" for k, p in self._lacking.items()
            )
        if self.spec.unit:
            lines["unit"] = (
                f"{name_of(self.spec.unit)}, also where a file states none (--data.unit)"
            )
        return lines

    @property
    def usual_crop_points(self) -> int:
        return 10_000 if self.graph else 3_000

    @property
    def _points(self) -> int:
        return self.crop_points or self.usual_crop_points

    @property
    def _levels(self) -> bool:
        usual = self.start.level if self.start else not self.graph
        return usual if self.level is None else self.level

    def _clicks_of(self, scans: dict[str, Path]) -> dict[str, list[Click]] | None:
        if isinstance(self.clicks, str | Path):
            return clicks_by_scan(self.clicks, scans)
        return None if self.clicks is None else listed_clicks(self.clicks, scans)

    def _model_spec(self) -> InputSpec | None:
        spec = super()._model_spec()
        if spec is None:
            return None
        for name in ("classes", "voxel_size", "features", "partition", "level"):
            if getattr(self, name) not in (None, getattr(spec, name)):
                raise InputError(
                    f"The model was trained with {name} {spec.to_dict()[name]}, which the data must"
                    f" not change. Leave {name} out."
                )
        return spec

    def _derive_spec(
        self, scans: dict[str, Path], clicks: dict[str, list[Click]] | None
    ) -> InputSpec:
        classes, start = self.classes, self.start
        if classes is None:
            if clicks is None:
                raise InputError(
                    "Give --data.clicks, or --data.classes to train on the labels inside the scans."
                )
            names = (click.name for each in clicks.values() for click in each)
            classes = Classes.from_names(names, start.classes if start else None)
            if len(classes) < 2:
                where = self.clicks if isinstance(self.clicks, str | Path) else "clicks"
                raise InputError(
                    f"{where}: every click is {classes.names[0]!r}. Click two classes."
                )
            counted = sum(map(len, clicks.values()))
            if len(classes) == counted > 5 and all(re.search(r"\d", n) for n in classes.names):
                raise InputError(
                    f"Each click has a name of its own, such as {classes.names[0]!r}, so these are"
                    " no classes. Title the column of classes `class`, or give --data.classes."
                )
        if start is None:
            start, lacking = survey.chosen_spec(list(scans.values()), self.unit)
            self._lacking = {} if self.features else lacking
        given = {name: getattr(self, name) for name in ("voxel_size", "features", "partition")}
        own = {name: value for name, value in given.items() if value}
        return replace(start, classes=classes, graph=self.graph, level=self._levels, **own)
