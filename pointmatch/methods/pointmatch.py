"""PointMatch (Wu et al.): consistency between two views, with pseudo-labels from superpoints."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from augment import VIEW_A, Cloud, Compose, FeatureDropout, Scale, view_b
from backbones import SparseUNet, voxelise
from backbones.engines import EngineName
from backbones.rows import joined, take_rows
from pointmatch.datasets.batch import Batch
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError, require_positive, require_within
from pointmatch.inference.prediction import Inference, predict_scene
from pointmatch.methods.heads import PointHead
from pointmatch.methods.inputs import crops_of, softened
from pointmatch.methods.losses import (
    adaptive_weight,
    class_weights,
    point_loss,
    shift_prior,
    soft_loss,
    superpoint_loss,
    supervised_loss,
)
from pointmatch.methods.muon import Muon
from pointmatch.methods.own_parts import (
    Backbone,
    ExtraLoss,
    MakeOptimizer,
    MakeScheduler,
    View,
    built,
)
from pointmatch.methods.schedules import Schedule
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.supervision.teacher import Corrections

_MEMORY = 0.02  # the weight of one step in the running class shares


def with_teacher(probabilities: Tensor, batch: Batch) -> Tensor:
    """Left to itself, view A would confirm its own errors."""
    return probabilities if batch.answers is None else (probabilities + batch.answers / 255) / 2


class PointMatchModule(SegmentationModule):
    """A sparse U-Net that learns from clicks, from a forest, and from its own confident answers.

    Args:
        point_threshold: The confidence that a point's pseudo-label needs (tau).
        superpoint_threshold: The mean confidence that a superpoint's needs (tau_sp).
        consistency_weight: The weight of the pseudo-label losses (lambda). 0 skips view B.
        superpoint_weight: The superpoints' share of that (w). Null follows the schedule.
        period: The share of the run after which the schedule lowers w again.
        alpha: The schedule is w = min(1, alpha / periods passed).
        prior_shift: How far the losses allow for the clicks' class shares being unlike the
            predicted ones, from 0 (the paper) to 1.
        feature_dropout: The chance that view B loses each feature. The paper has 0.
        zoom: View B is also scaled by up to this factor, either way. The paper has 1.
        lr: The learning rate. Muon takes four times as much for the kernels.
        lr_schedule: `cosine` warms up briefly and falls to 0 at the end of the run.
        weight_decay: Decoupled, as in AdamW.
        widths: The U-Net's channels at each level.
        blocks: Its residual blocks per level.
        test_views: The turned views that a prediction averages, up to 4. The paper has 1.
        test_vote: The weight of a point's superpoint in a prediction. The paper has 0.
        engine: What computes its convolutions.
        teacher_weight: The weight of the loss on the forest's answers. The paper has 0.
        class_balance: How much more the classes weigh that the teacher finds rare, from 0 to 1.
        local_prior: How far the teacher favours the classes that are common nearby, from 0 to 1.
        nearness: How much likelier it finds a class on a surface that looks like a click nearby.
        point_head: Whether points that share a voxel may differ in class. Not in the paper.
        optimizer: `muon` for the kernels and AdamW for the rest, or `adamw`, as in the paper.
            Or your own: a function from the parameters to one, with a rate of its own.
        consistency_start: The share of the run after which view B joins. The paper has 0.
        jitter: How far view B moves each point, in voxels. The paper's configs have 0.25.
        soft_labels: Whether pseudo-labels keep their probabilities. Not in the paper.
        backbone: Your own, in place of the U-Net: a class that takes the number of features.
        view_a: Your own recipe for the view that gives pseudo-labels.
        view_b: Your own for the view that learns them.
        extra_loss: Added to the loss: a function of both views' logits, and the batch.
        scheduler: Your own: a function from the optimiser to a scheduler, stepped at each step.
        init_from: A model to start from. Its layers and input are kept, and classes go by name.
    """

    method, shaping = "pointmatch", ("widths", "blocks", "point_head")

    def __init__(
        self,
        point_threshold: float = 0.0,
        superpoint_threshold: float = 0.0,
        consistency_weight: float = 5.0,
        superpoint_weight: float | None = None,
        period: float = 0.125,
        alpha: float = 1.0,
        prior_shift: float = 0.7,
        feature_dropout: float = 0.2,
        zoom: float = 1.15,
        lr: float = 0.005,
        lr_schedule: Schedule = "cosine",
        weight_decay: float = 0.05,
        widths: Sequence[int] = (16, 32, 48, 64),
        blocks: int = 1,
        test_views: int = 4,
        test_vote: float = 0.5,
        engine: EngineName = "auto",
        teacher_weight: float = 5.0,
        class_balance: float = 0.4,
        local_prior: float = 0.6,
        nearness: float = 12.0,
        point_head: bool = True,
        optimizer: Literal["muon", "adamw"] | MakeOptimizer = "muon",
        consistency_start: float = 0.4,
        jitter: float = 0.05,
        soft_labels: bool = True,
        backbone: Backbone | None = None,
        view_a: View | None = None,
        view_b: View | None = None,
        extra_loss: ExtraLoss | None = None,
        scheduler: MakeScheduler | None = None,
        init_from: str | Path | None = None,
    ) -> None:
        super().__init__()
        require_within(
            0,
            1,
            point_threshold=point_threshold,
            superpoint_threshold=superpoint_threshold,
            superpoint_weight=superpoint_weight,
            prior_shift=prior_shift,
            class_balance=class_balance,
            local_prior=local_prior,
            consistency_start=consistency_start,
            test_vote=test_vote,
            feature_dropout=feature_dropout,
        )
        require_within(1, 4, zoom=zoom, test_views=test_views)
        require_within(
            0,
            math.inf,
            consistency_weight=consistency_weight,
            teacher_weight=teacher_weight,
            nearness=nearness,
            jitter=jitter,
            weight_decay=weight_decay,
        )
        require_positive(
            period=period, alpha=alpha, lr=lr, blocks=blocks, widths=min(widths, default=0)
        )
        if isinstance(optimizer, str) and optimizer not in ("muon", "adamw"):
            raise InputError(f"optimizer must be muon, adamw or your own, not {optimizer!r}.")
        learning = {"extra_loss": extra_loss, "optimizer": optimizer, "scheduler": scheduler}
        self.keep_settings(init_from, backbone=backbone, view_a=view_a, view_b=view_b, **learning)

    def build(self, spec: InputSpec) -> None:
        settings = self.hparams
        usual = partial(
            SparseUNet, widths=settings.widths, blocks=settings.blocks, engine=settings.engine
        )
        self.backbone, channels = built(self.parts.get("backbone", usual), len(spec.kinds))
        self.head = nn.Linear(channels, len(spec.classes))
        sizes = channels, len(spec.kinds), len(spec.classes)
        self.point_head = PointHead(*sizes) if settings.point_head else None
        # Running means of each class's share: of the labels, and of view A's answers.
        self.shares = nn.Buffer(torch.full((2, len(spec.classes)), 1 / len(spec.classes)))
        zoom = Scale(1 / settings.zoom, settings.zoom)
        dropout = FeatureDropout(spec.groups, settings.feature_dropout)
        distorted = Compose((view_b(settings.jitter), zoom, dropout))
        self.view_a: View = self.parts.get("view_a", VIEW_A)
        self.view_b: View = self.parts.get("view_b", distorted)
        self.extra_loss = self.parts.get("extra_loss")

    @property
    def teacher(self) -> Corrections | None:
        """What the data module is to prepare."""
        corrections = Corrections(*(self.hparams[name] for name in Corrections._fields))
        return corrections if self.hparams.teacher_weight else None

    def on_train_start(self) -> None:
        super().on_train_start()
        self._weights = None
        if self.teacher:
            shares = self.trainer.datamodule.lessons.shares  # type: ignore[attr-defined]
            self._weights = class_weights(
                self.shares.new_tensor(shares), self.hparams.class_balance
            )

    def usual_optimizer(self) -> torch.optim.Optimizer:
        if self.hparams.optimizer == "muon":
            return Muon(self.parameters(), self.hparams.lr, self.hparams.weight_decay)
        return super().usual_optimizer()

    def needs_superpoints(self, fast: bool) -> bool:
        return not fast and self.hparams.test_vote > 0

    @property
    def margin(self) -> int:
        if "backbone" in self.parts:
            return getattr(self._modules.get("backbone"), "margin", super().margin)
        return max(16, 2 ** len(self.hparams.widths))  # two of its coarsest voxels

    def probabilities(self, scene: Scene, fast: bool = False) -> Tensor:
        settings, spec = self.hparams, self.known_spec
        views, vote = (1, 0) if fast else (settings.test_views, settings.test_vote)
        inference = Inference(views, vote, self.margin, self.head.in_features)
        with self.evaluating():
            points, features = (
                torch.from_numpy(np.require(each, None, "W")).to(self.device)
                for each in (scene.points, scene.features)
            )
            cloud = softened(Cloud(points, features, spec.kinds))
            return predict_scene(lambda view: self([view]), cloud, scene, inference)

    def forward(self, clouds: Sequence[Cloud]) -> Tensor:
        """(N, C) logits for the points of these clouds, one cloud after another."""
        clouds = list(map(softened, clouds))
        sizes = torch.tensor([len(cloud.points) for cloud in clouds], device=self.device)
        points = joined([cloud.points for cloud in clouds])
        inputs = joined([cloud.features for cloud in clouds]).to(self.head.weight.dtype)
        voxels = voxelise(points, inputs, items=torch.repeat_interleave(sizes))
        with self.engine_errors():
            features = self.backbone(voxels.coords, voxels.features)
        logits = take_rows(self.head(features).float(), voxels.rows)  # each point reads its voxel
        if self.point_head is None:
            return logits
        return logits + self.point_head(features, inputs, voxels.rows).float()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        settings = self.hparams
        crops, generators = crops_of(batch, self.known_spec.kinds)
        consistent = settings.consistency_weight and self.progress >= settings.consistency_start
        recipes = (self.view_a, self.view_b) if consistent else (self.view_a,)

        # One pass for both views, so that they share batch statistics and DDP sees one forward.
        logits = self([view for recipe in recipes for view in map(recipe, crops, generators)])
        if len(logits) != len(recipes) * len(batch.points):
            raise InputError("A view must keep every point of a crop, in its order.")
        logits_a, logits_b = logits[: len(batch.points)], logits[len(batch.points) :]
        q_a = logits_a.detach().T.softmax(dim=0).T  # see `losses._logs`

        of_labels, of_points = self.rank_weights((batch.labels >= 0).sum(), len(batch.labels))
        loss = of_labels * self._click_loss(logits_a, q_a, batch.labels)
        logged: dict[str, Tensor | float] = {"loss_ce": loss}
        if batch.answers is not None and settings.teacher_weight:
            targets = batch.answers / 255
            # Crops count alike, or a sparse scan would be drowned by a dense one.
            pairs = zip(logits_a.split(batch.sizes), targets.split(batch.sizes), strict=True)
            logged["loss_t"] = sum(soft_loss(*each, self._weights) for each in pairs) / len(crops)
            loss = loss + settings.teacher_weight * logged["loss_t"]
            q_a = with_teacher(q_a, batch)
        if consistent:
            kind = settings.soft_labels, self._weights
            pl = point_loss(logits_b, q_a, settings.point_threshold, *kind)
            sp = superpoint_loss(
                logits_b, q_a, batch.superpoints, settings.superpoint_threshold, *kind
            )
            w = settings.superpoint_weight
            if w is None:
                w = adaptive_weight(self.progress, settings.period, settings.alpha)
            consistency = of_points * (w * sp.loss + (1 - w) * pl.loss)
            loss = loss + settings.consistency_weight * consistency
            logged |= {"loss_pl": pl.loss, "loss_sp": sp.loss, "w": w}
            logged |= {"point_share": pl.share, "superpoint_share": sp.share}
        if self.extra_loss is not None:
            extra = self.extra_loss(logits_a, logits_b if consistent else None, batch)
            if extra is not None:
                loss, logged["loss_extra"] = loss + extra, extra
        self.log("train/loss", loss, prog_bar=True)
        self.log_dict({f"train/{name}": value for name, value in logged.items()})
        return loss

    def _click_loss(self, logits: Tensor, probabilities: Tensor, labels: Tensor) -> Tensor:
        if self.hparams.prior_shift:
            self._update_shares(probabilities, labels)
            logits = shift_prior(logits, self.shares[0], self.shares[1], self.hparams.prior_shift)
        return supervised_loss(logits, labels)

    def _update_shares(self, probabilities: Tensor, labels: Tensor) -> None:
        labelled = torch.bincount(labels + 1, minlength=probabilities.shape[1] + 1)[1:]
        sums = torch.stack([labelled, probabilities.sum(dim=0)])
        sums = self.trainer.strategy.reduce(sums, reduce_op="sum")
        totals = sums.sum(dim=1, keepdim=True)
        self.shares.lerp_(torch.where(totals > 0, sums / totals, self.shares), _MEMORY)
