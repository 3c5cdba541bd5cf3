"""Around `pl suggest`: its time, wrong clicks, a quick round, and scores from held-out clicks."""

import resource
import tempfile
import time

import numpy as np

from benchmarks.lidarhd import parser_with_data, pl
from benchmarks.suggestions import COUNTS
from benchmarks.suggestions_rounds import BRIEF, STEPS, Person, fit, rounds, suggested
from benchmarks.targets import Targets
from benchmarks.tasks import DRAWS, Task, aerial, mistaken
from pointmatch.labelling.suggesting import DOUBTFUL, suggest

ROUND, FULL = 400, 1800  # steps
HELD_OUT, TRIALS = 44, 2000


def wrong_clicks(task: Task, targets: Targets) -> None:
    shares = []
    for draw in DRAWS:
        right = {click.xyz: click.name for own in task.read_clicks(draw).values() for click in own}
        doubts = suggest(task.folder / "train", 1, None, mistaken(task, draw), doubt_below=2).doubts
        wrong = np.array([each.click.name != right[each.click.xyz] for each in doubts])
        shares.append(100 * wrong[: len(right) // 10].sum() / wrong.sum())
        shown = wrong[[each.chance < DOUBTFUL for each in doubts]]
        print(
            f"Draw {draw}: {len(shown)} are printed, with {shown.sum()} of {wrong.sum()} wrong ones"
        )
    targets.at_least("% of the wrong clicks in the worst tenth", float(np.mean(shares)), 50)


def speed(person: Person, targets: Targets) -> None:
    task, clicks = person.task, person.answers(person.per_class(0))
    flags = "--model", fit(task, clicks, STEPS, **BRIEF)["model"], "--clicks", clicks
    with tempfile.TemporaryDirectory() as output:
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        pl("suggest", task.folder / "train", "--count", 44, "--output", output, *flags, cores=2)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = sum(after[:2]) - sum(before[:2])
    targets.at_most(f"s to suggest, with {cpu:.1f} s of CPU", wall, 15)


def quick_round(person: Person, draws: list[int], targets: Targets) -> None:
    """From the model of 88 clicks to 132."""
    pairs = []
    for draw in draws:
        *_, (_, earlier), (clicks, _) = rounds(person, suggested, draw, COUNTS[:3])
        given, start = (person.task, person.answers(clicks)), str(earlier["model"])
        quick = fit(*given, ROUND, prior_shift=0, init_from=start)
        pairs.append((quick, full := fit(*given, FULL, prior_shift=0)))
        print(
            f"Draw {draw}: {quick['miou']:.1f} in {quick['cpu']:.0f} CPU s, or {full['miou']:.1f}"
        )
    targets.at_most("s for a round", np.mean([quick["seconds"] for quick, _ in pairs]), 120)
    lost = np.mean([full["miou"] - quick["miou"] for quick, full in pairs])
    targets.at_most("points under a full fit", lost, 1)


def estimates(confusion: np.ndarray, way: str, rng: np.random.Generator) -> np.ndarray:
    """The mIoU of held-out clicks, in many trials. To draw a point is to draw a matrix's cell."""
    classes = len(confusion)
    if way == "uniformly":
        found = rng.multinomial(HELD_OUT, confusion.ravel() / confusion.sum(), TRIALS)
        found = found.reshape(TRIALS, classes, classes)
    else:  # the mIoU is the same for a matrix and its transpose
        rows = (confusion if way == "per class" else confusion.T) + 1e-9
        sizes = rows.sum(axis=1, keepdims=True)
        found = rng.multinomial(HELD_OUT // classes, rows / sizes, (TRIALS, classes))
        found = found * (1 if way == "per class" else sizes)  # only the guesses can be counted
    right = np.diagonal(found, axis1=1, axis2=2)
    union = found.sum(axis=1) + found.sum(axis=2) - right
    return 100 * (right / np.maximum(union, 1e-9)).sum(axis=1) / (union > 0).sum(axis=1)


def held_out(person: Person, draws: list[int]) -> None:
    runs = [[run for _, run in rounds(person, suggested, draw, COUNTS)][1:] for draw in draws]
    truths, rng = np.array([[r["miou"] for r in own] for own in runs]), np.random.default_rng(0)
    print(f"The true mIoU changes by {np.abs(np.diff(truths)).mean():.1f} in a round")
    for way in ("per class", "uniformly", "per guessed class"):
        found = np.array(
            [[estimates(np.array(r["confusion"])[:, :-1], way, rng) for r in own] for own in runs]
        )
        errors = found - truths[..., None]
        agreeing = np.diff(found, axis=1) * np.diff(truths)[..., None] > 0
        print(
            f"{HELD_OUT} clicks {way}: off by {errors.mean():+.1f} +- {errors.std():.1f};"
            f" a round's change has the right sign in {agreeing.mean():.0%}"
        )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--draws", type=int, nargs="+", default=DRAWS, help="for the quick round")
    args = parser.parse_args()
    person = Person(aerial(args.data))
    with Targets() as targets:
        wrong_clicks(person.task, targets)
        speed(person, targets)
        held_out(person, list(DRAWS))
        quick_round(person, args.draws, targets)


if __name__ == "__main__":
    main()
