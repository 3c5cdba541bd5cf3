"""Suggested clicks against drawn ones, on val/. For the aerial scans, it saves docs/suggest.png."""

from pathlib import Path
from statistics import mean

from benchmarks.curves import plot
from benchmarks.experiment import report
from benchmarks.lidarhd import parser_with_data
from benchmarks.suggestions_rounds import (
    BRIEF,
    STEPS,
    UNSHIFTED,
    Person,
    by_entropy,
    fit,
    on_train,
    rounds,
    suggested,
)
from benchmarks.targets import Targets
from benchmarks.tasks import DRAWS, TASKS

COUNTS = (44, 88, 132, 264)
COMPARED = (132, 264)
Curves = dict[str, dict[int, list[dict]]]  # for each way of choosing and count, the draws' fits


def measure(person: Person, draws: list[int], aerial: bool) -> Curves:
    curves: Curves = {}
    counts = COUNTS if aerial else COUNTS[:-1]
    strategies = {"Suggested": (suggested, counts)}
    if aerial:
        strategies["Highest entropy"] = by_entropy, COUNTS[:-1]

    def add(name: str, count: int, result: dict) -> None:
        curves.setdefault(name, {}).setdefault(count, []).append(result)

    for draw in draws:
        for name, (strategy, steps) in strategies.items():
            for clicks, result in rounds(person, strategy, draw, steps):
                add(name, len(clicks), result)
        drawn, start = person.per_class(draw), counts[0]
        for count in (start, *(each for each in counts if each in COMPARED)):
            uniform = drawn[:start] + person.uniform(count - start, draw)
            arms = {
                "Drawn per class": (drawn[:count], BRIEF),
                "Uniformly at random": (uniform, BRIEF if count == start else UNSHIFTED),
            }
            for name, (clicks, settings) in arms.items():
                add(name, count, fit(person.task, person.answers(clicks), STEPS, **settings))
    return curves


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--task", choices=TASKS, default="aerial")
    parser.add_argument("--draws", type=int, nargs="+", default=DRAWS)
    args = parser.parse_args()
    aerial = args.task == "aerial"
    means: dict[str, dict[int, float]] = {}
    task = TASKS[args.task](args.data)
    for name, curve in measure(Person(task), args.draws, aerial).items():
        for count, runs in curve.items():
            report(f"{name}, {count}", runs)
            if aerial and count in COMPARED:
                report("  on train/", [on_train(task, run) for run in runs])
            means.setdefault(name, {})[count] = mean(run["miou"] for run in runs)
    if not aerial:
        return
    plot(
        means,
        {count: str(count) for count in COUNTS},
        Path(__file__).parents[1] / "docs/suggest.png",
    )
    own, _, per_class, uniform = means.values()
    with Targets() as targets:
        targets.at_least("points from 132 suggested over 264 drawn", own[132] - per_class[264], 0)
        for count in COMPARED:
            gain = own[count] - max(per_class[count], uniform[count])
            targets.at_least(f"points over the better draw, at {count}", gain, 3)


if __name__ == "__main__":
    main()
