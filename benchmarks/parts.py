"""What each part of the default recipe adds: two-minute fits without it."""

from benchmarks.experiment import BRIEF, compare, miou, over_draws, parse, report
from benchmarks.tasks import hills

WITHOUT = {
    "teacher": ("--model.teacher_weight=0",),
    "prior shift": ("--model.prior_shift=0",),
    "local prior": ("--model.local_prior=0",),
    "nearness": ("--model.nearness=0",),
    "levelling": ("--data.level=false",),
    "Muon": ("--model.optimizer=adamw",),
    "class balance": ("--model.class_balance=0",),
    "point head": ("--model.point_head=false",),
    "consistency": ("--model.consistency_weight=0",),
}


def main() -> None:
    args, flags = parse(__doc__, "val")
    arms = {"default": (), **{f"no {name}": own for name, own in WITHOUT.items()}}
    fits = {name: over_draws(args.task, *BRIEF, *flags, *own) for name, own in arms.items()}
    whole, *others = compare(fits, args.split).values()
    scans = args.task.folder / args.split
    others.append(report("--fast", [fit.scores(scans, "--fast") for fit in fits["default"]]))
    for name, runs in zip([*WITHOUT, "views and vote"], others, strict=True):
        gains = (f"{a['miou'] - b['miou']:+.1f}" for a, b in zip(whole, runs, strict=True))
        print(f"{name:16}{miou(whole) - miou(runs):+5.1f} ({', '.join(gains)})")
    if args.task.folder == args.data.resolve():
        lifted = hills(args.data).folder / args.split
        for name in ("default", "no levelling"):
            report(f"{name}, on hills", [fit.scores(lifted) for fit in fits[name]])


if __name__ == "__main__":
    main()
