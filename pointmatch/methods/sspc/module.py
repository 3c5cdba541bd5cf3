"""SSPC-Net's training step, its rounds of extension, and its prediction."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augment import VIEW_A, Cloud, Compose, FeatureDropout, Transform
from backbones.engines import EngineName, choose_engine
from pointmatch.datasets.batch import Batch, Graph
from pointmatch.datasets.scene import Scene
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.splits import TrainingSet
from pointmatch.errors import require_positive, require_within
from pointmatch.inference.pieces import graph_pieces
from pointmatch.inference.prediction import turned
from pointmatch.methods.checkpoints import KEY
from pointmatch.methods.inputs import crops_of, softened
from pointmatch.methods.losses import supervised_loss
from pointmatch.methods.own_parts import MakeOptimizer, MakeScheduler
from pointmatch.methods.schedules import Schedule, periods_passed
from pointmatch.methods.segmentation import SegmentationModule
from pointmatch.methods.sspc.attention import CoupledAttention
from pointmatch.methods.sspc.network import Filters, GraphNetwork, PointNet, sample_rows
from pointmatch.methods.sspc.sets import LabelSets
from pointmatch.superpoints.graph import EDGE_FEATURES, turn_edges


class SSPCModule(SegmentationModule):
    """A graph network on superpoints, whose labels spread from the clicked ones to others.

    Args:
        extension: Whether labels spread. Without it, only the clicked superpoints are learnt.
        attention: Whether the coupled attention is trained. Without it, the extended superpoints
            count as clicked ones.
        period: The share of the run between two rounds of extension (M).
        threshold: The confidence that a neighbour needs to be extended (tau).
        superpoint_dropout: The share of each class's extended superpoints that a round gives back.
        attention_weights: The weights of L_es and L_ese (lambda_1 and lambda_2).
        extended_weight: Beside the attention, the weight of a plain loss on the extended
            superpoints. The paper has 0.
        feature_dropout: The chance that a crop loses each feature. The paper has 0.
        points: How many are sampled from each superpoint.
        min_points: A superpoint with fewer has no embedding, and is known by its neighbours alone.
        point_widths: The PointNet's channels before it pools the points.
        pooled_widths: Its channels after that. The last is the width of the graph network.
        iterations: The rounds of messages along the edges.
        filters: What an edge multiplies its message by.
        all_states: Whether the classifier sees the states of all rounds, or only the last.
        lr: AdamW's learning rate.
        lr_schedule: `cosine` warms up briefly and falls to 0; `steps` falls twice, late in the run.
        weight_decay: AdamW's weight decay.
        test_views: The turned views that a prediction averages, up to 4. The paper has 1.
        engine: What computes its norms.
        optimizer: Your own: a function from the parameters to one, with a rate of its own.
        scheduler: Your own: a function from the optimiser to a scheduler, stepped at each step.
        init_from: A model to start from. Its layers and input are kept, and classes go by name.
    """

    method, needs_graph = "sspc", True
    shaping = ("point_widths", "pooled_widths", "iterations", "filters", "all_states")

    def __init__(
        self,
        extension: bool = True,
        attention: bool = True,
        period: float = 0.1,
        threshold: float = 0.9,
        superpoint_dropout: float = 0.05,
        attention_weights: tuple[float, float] = (1.0, 1.0),
        extended_weight: float = 1.0,
        feature_dropout: float = 0.2,
        points: int = 16,
        min_points: int = 1,
        point_widths: Sequence[int] = (32, 64),
        pooled_widths: Sequence[int] = (64, 32),
        iterations: int = 3,
        filters: Filters = "vector",
        all_states: bool = False,
        lr: float = 0.005,
        lr_schedule: Schedule = "cosine",
        weight_decay: float = 0.05,
        test_views: int = 4,
        engine: EngineName = "auto",
        optimizer: MakeOptimizer | None = None,
        scheduler: MakeScheduler | None = None,
        init_from: str | Path | None = None,
    ) -> None:
        super().__init__()
        require_within(
            0,
            1,
            threshold=threshold,
            superpoint_dropout=superpoint_dropout,
            feature_dropout=feature_dropout,
        )
        require_within(1, 4, test_views=test_views)
        require_within(
            0,
            math.inf,
            attention_weights=min(attention_weights),
            extended_weight=extended_weight,
            min_points=min_points,
            weight_decay=weight_decay,
        )
        require_positive(
            period=period,
            points=points,
            point_widths=min(point_widths, default=0),
            pooled_widths=min(pooled_widths, default=0),
            iterations=iterations,
            lr=lr,
        )
        self.keep_settings(init_from, optimizer=optimizer, scheduler=scheduler)
        self.sets: LabelSets | None = None  # once a fit has begun

    def build(self, spec: InputSpec) -> None:
        settings, classes = self.hparams, len(spec.classes)
        self.pointnet = PointNet(len(spec.kinds), settings.point_widths, settings.pooled_widths)
        self.network = GraphNetwork(
            settings.pooled_widths[-1], settings.iterations, settings.filters, settings.all_states
        )
        self.head = nn.Linear(self.network.out_channels, classes)
        self.attention = None
        if settings.extension and settings.attention:
            self.attention = CoupledAttention(self.network.out_channels, classes)
        # Every edge also runs backwards, so only the deviations have a mean. It is left in.
        self.edge_scale = nn.Buffer(torch.ones(EDGE_FEATURES))
        self.view: Transform = Compose(
            (VIEW_A, FeatureDropout(spec.groups, settings.feature_dropout))
        )

    def forward(
        self,
        cloud: Cloud,
        superpoints: Tensor,  # (N,) rows of the graph
        graph: Graph,
        turns: int = 0,  # quarter turns of the edges
        generator: torch.Generator | None = None,  # else the sample of points is fixed
    ) -> Tensor:  # (S, D) the states h, which `head` classifies
        settings = self.hparams
        with self.engine_errors():
            engine = choose_engine(settings.engine, self.head.weight)
        rows = sample_rows(superpoints, settings.points, generator)
        large = torch.bincount(superpoints) >= settings.min_points
        rows, dtype = rows[large], self.head.weight.dtype
        found = self.pointnet(
            cloud.points[rows].to(dtype), softened(cloud).features[rows].to(dtype), engine
        )
        embeddings = found.new_zeros(len(large), found.shape[1]).index_put((large,), found)
        edge_features = turn_edges(graph.features, turns) / self.edge_scale
        return self.network(embeddings, graph.edges, edge_features, engine)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        settings, graph, kinds = self.hparams, batch.graph, self.known_spec.kinds
        assert graph is not None and self.sets is not None
        crops, generators = crops_of(batch, kinds)
        views = list(map(self.view, crops, generators))
        cloud = Cloud(
            torch.cat([view.points for view in views]),
            torch.cat([view.features for view in views]),
            kinds,
        )
        states = self(cloud, batch.superpoints, graph, batch.seeds[0] % 4, generators[0])
        logits, (supervised, extended) = self.head(states), self.sets.of_graph(graph)

        if self.attention is None:
            supervised = torch.maximum(supervised, extended)
        of_s, of_e = self.rank_weights((supervised >= 0).sum(), (extended >= 0).sum())
        loss = of_s * supervised_loss(logits, supervised)
        logged = {"loss_s": loss}
        if self.attention is not None:
            es, ese = self.attention(states, supervised, extended, generators[0])
            e = of_e * supervised_loss(logits, extended)
            lambda_1, lambda_2 = settings.attention_weights
            loss = loss + lambda_1 * es + lambda_2 * ese + settings.extended_weight * e
            logged |= {"loss_es": es, "loss_ese": ese, "loss_e": e}
        self.log("train/loss", loss, prog_bar=True)
        self.log_dict({f"train/{name}": value for name, value in logged.items()})
        return loss

    def setup(self, stage: str) -> None:
        new = self.spec is None
        super().setup(stage)
        if stage == "fit":
            self.sets = LabelSets.of(self._training_set)
            if new and not self.start:
                self.edge_scale.copy_(_edge_scale(self._training_set.scenes))

    def on_train_start(self) -> None:
        super().on_train_start()
        self._log_sets()

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        settings, sets = self.hparams, self.sets
        assert sets is not None
        before, sets.periods = sets.periods, periods_passed(self.progress, settings.period)
        if settings.extension and sets.periods > before:
            limits = settings.threshold, settings.superpoint_dropout
            sets.grow(self._training_set.scenes, self._answer, *limits, self.ranks)
            sets.rounds += 1
            self._log_sets()

    def probabilities(self, scene: Scene, fast: bool = False) -> Tensor:
        answers = self._answer(scene, 1 if fast else self.hparams.test_views)[0]
        return torch.from_numpy(answers[scene.superpoints])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if self.sets is not None:
            checkpoint[KEY]["sets"] = self.sets.state_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if self.sets is not None and self.trainer.state.fn == "fit":
            self.sets.load_state_dict(checkpoint[KEY]["sets"])

    @property
    def _training_set(self) -> TrainingSet:
        return self.trainer.datamodule.training_set  # type: ignore[attr-defined]

    def _answer(self, scene: Scene, views: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The (S, C) probabilities of a whole scene's superpoints, and their (S, D) states."""
        count = int(scene.superpoints.max()) + 1
        probabilities = torch.empty(count, self.head.out_features)
        states = torch.empty(count, self.head.in_features)
        with self.evaluating():
            for piece in graph_pieces(scene, self.known_spec.kinds, self.device):
                cloud, superpoints, graph, inner = piece
                found = [self(turned(cloud, n), superpoints, graph, n)[inner] for n in range(views)]
                ids = graph.ids[inner].cpu()
                answers = self.head(torch.stack(found)).softmax(dim=2).mean(dim=0)
                probabilities[ids], states[ids] = answers.float().cpu(), found[0].float().cpu()
        return probabilities.numpy(), states.numpy()

    def _log_sets(self) -> None:
        assert self.sets is not None
        self.log_figures("sets", self.sets.figures(self._training_set, self.ranks))


def _edge_scale(scenes: Sequence[Scene]) -> Tensor:  # (13,)
    """The root mean square of each edge feature, alike for x and y, as views turn the edges."""
    squares, count = torch.zeros(1, EDGE_FEATURES, dtype=torch.float64), 0
    for scene in scenes:
        squares += torch.from_numpy(np.square(scene.edge_features).sum(axis=0, dtype=float))
        count += len(scene.edge_features)
    means = (squares + turn_edges(squares, 1).abs())[0] / max(2 * count, 1)
    return torch.where(means > 1e-6, means.sqrt(), 1)
