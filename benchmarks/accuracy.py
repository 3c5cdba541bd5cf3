"""The targets of scans.yaml, on the aerial scans, on hills, in rooms and in streets."""

from benchmarks import tasks
from benchmarks.experiment import BRIEF, Fit, compare, miou, over_draws, report
from benchmarks.forest import forest_scores
from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    aerial, hills, rooms, streets = (make(data) for make in tasks.TASKS.values())
    default = over_draws(aerial)
    val, train = (compare({"default": default}, split)["default"] for split in ("val", "train"))
    lifted = report("those models on hills", [fit.scores(hills.folder / "val") for fit in default])
    arms = {
        "no consistency": over_draws(aerial, "--model.consistency_weight=0"),
        "bf16": over_draws(aerial, "--trainer.precision=bf16-mixed"),
        "rooms": over_draws(rooms),
        "rooms, all labels": [Fit(rooms, None)],
        "brief, rooms": over_draws(rooms, *BRIEF),
        "brief, rooms, all labels": [Fit(rooms, None, BRIEF)],
        "brief": over_draws(aerial, *BRIEF),
        "brief, wrong clicks": [Fit(aerial, tasks.mistaken(aerial, d), BRIEF) for d in tasks.DRAWS],
        "brief, streets": over_draws(streets, *BRIEF),
    }
    means = {name: miou(runs) for name, runs in compare(arms, "val").items()}
    for name, task in (
        ("aerial", aerial),
        ("rooms", rooms),
        ("streets", streets),
    ):
        report(f"forest, {name}", [forest_scores(task, task.clicks(d)) for d in tasks.DRAWS])
    forest = report("forest, aerial, all labels", [forest_scores(aerial, None)])
    with Targets() as targets:
        targets.at_least("mIoU on val/", miou(val), 68)
        targets.at_most("minutes a fit", max(run["minutes"] for run in val), 10)
        targets.at_least("mIoU on train/", miou(train), 70)
        targets.at_least("over the forest with all labels", miou(val) - miou(forest), 0)
        targets.at_least("mIoU after two minutes", means["brief"], 60)
        targets.at_least("from consistency", miou(val) - means["no consistency"], 3)
        targets.at_most("lost in bf16", miou(val) - means["bf16"], 0)
        share = 100 * means["rooms"] / means["rooms, all labels"]
        targets.at_least("% of the rooms' mIoU with all labels", share, 97)
        targets.at_most("lost to wrong clicks", means["brief"] - means["brief, wrong clicks"], 3)
        targets.at_most("lost on hills that it never saw", miou(val) - miou(lifted), 3)


if __name__ == "__main__":
    main()
