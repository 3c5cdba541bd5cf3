"""mIoU against the number of clicks, from two-minute fits. It saves docs/clicks.png."""

from pathlib import Path

from benchmarks.curves import plot
from benchmarks.experiment import BRIEF, Fit, compare, miou, report
from benchmarks.forest import forest_scores
from benchmarks.lidarhd import parser_with_data
from benchmarks.tasks import DRAWS, FOLDER, Task, aerial, draw_clicks
from pointmatch import read_scan
from pointmatch.io.folders import find_scans
from pointmatch.supervision.matching import clicks_by_scan

PER_CLASS = (1, 8, 32, None)  # in each scan; None is all labels
# The paper's recipe, but for the default's small network: its own would take few steps.
PUBLISHED = "--model.widths=[16,32,48,64]", "--model.blocks=1", "--trainer.max_epochs=-1"
PUBLISHED += ("--data.level=false",)
METHODS = {
    "The default": ("scans.yaml", ()),
    "SSPC-Net": ("scans_sspc.yaml", ()),
    "PointMatch as published": ("paper.yaml", PUBLISHED),
    "The U-Net alone": ("paper.yaml", (*PUBLISHED, "--model.consistency_weight=0")),
}


def clicks_of(task: Task, per_class: int | None, draw: int) -> Path | None:
    if per_class is None:
        return None
    if per_class == 8:
        return task.clicks(draw)
    return draw_clicks(task, FOLDER / "clicks" / f"aerial-{draw}-{per_class}", per_class, draw)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--draws", type=int, nargs="+", default=DRAWS)
    args = parser.parse_args()
    task = aerial(args.data)
    scans = find_scans(task.folder / "train")
    classes = task.data_module().spec.classes
    labelled = sum((read_scan(path).labels(classes) >= 0).sum() for path in scans.values())
    sets = {}
    for per_class in PER_CLASS:
        draws = list(dict.fromkeys(clicks_of(task, per_class, draw) for draw in args.draws))
        count = sum(map(len, clicks_by_scan(draws[0], scans).values())) if per_class else labelled
        sets[int(count)] = draws

    arms = {
        f"{name}, {count:,}": [Fit(task, clicks, (*BRIEF, *flags), config) for clicks in draws]
        for name, (config, flags) in METHODS.items()
        for count, draws in sets.items()
    }
    results = compare(arms, "val")
    curves = {name: [miou(results[f"{name}, {count:,}"]) for count in sets] for name in METHODS}
    curves["A random forest"] = [
        miou(report(f"A random forest, {count:,}", [forest_scores(task, each) for each in draws]))
        for count, draws in sets.items()
    ]
    *counts, labels = sets
    ticks = dict(enumerate([*(f"{count:,}" for count in counts), f"all {labels:,}"]))
    plot(
        {name: dict(enumerate(each)) for name, each in curves.items()},
        ticks,
        Path(__file__).parents[1] / "docs/clicks.png",
    )


if __name__ == "__main__":
    main()
