"""What the commands print. Names are passed as `Text`, so that rich reads no markup in them."""

from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pointmatch.inference.scores import Scores

if TYPE_CHECKING:
    from pointmatch.datasets.splits import TrainingSet


def print_scores(scores: Scores) -> None:
    table = Table("class", box=box.SIMPLE)
    table.add_column("IoU", justify="right")
    table.add_column("points", justify="right")
    for name, points in scores.points.items():
        iou = f"{scores.iou[name]:.1f}" if name in scores.iou else "absent"
        table.add_row(Text(name), iou, f"{points:,}")
    table.add_section()
    table.add_row("mIoU", f"{scores.miou:.1f}", f"{scores.confusion.sum():,}", style="bold")
    table.add_row("accuracy", f"{scores.accuracy:.1f}")
    table.add_row("mean class accuracy", f"{scores.class_accuracy:.1f}")
    if scores.voxel_accuracy is not None:
        table.add_row("accuracy per voxel", f"{scores.voxel_accuracy:.1f}")
    if scores.purity is not None:
        table.add_row("superpoint purity", f"{scores.purity:.1f}")
    Console().print(table)


def print_clicks(training: "TrainingSet") -> None:
    """For each scan, its clicks of each class, and how far they lie from their points."""
    if not training.clicks:
        return
    names = training.spec.classes.names
    table = Table("clicks", box=box.SIMPLE)
    for title in (*names, "median distance", "largest"):
        table.add_column(Text(title), justify="right")
    for path, (_, labels, distances) in training.clicks.items():
        away = [f"{each(distances):.2g}" for each in (np.median, np.max) if len(labels)]
        table.add_row(Text(path.name), *map(str, np.bincount(labels, minlength=len(names))), *away)
    console = Console()
    console.width = console.measure(table, options=console.options.update_width(10**6)).maximum
    console.print(table)  # wider than the terminal, rather than with names cut short
