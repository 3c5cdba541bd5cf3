"""What each part of the default recipe adds: two-minute fits without it."""

from benchmarks.experiment import BRIEF, compare, miou, over_draws, parse

WITHOUT = {
    "teacher": ("--model.teacher_weight=0",),
    "prior shift": ("--model.prior_shift=0",),
    "Muon": ("--model.optimizer=adamw",),
    "class balance": ("--model.class_balance=0",),
    "point head": ("--model.point_head=false",),
    "consistency": ("--model.consistency_weight=0",),
    "views and vote": ("--model.test_views=1", "--model.test_vote=0"),
}


def main() -> None:
    args, flags = parse(__doc__, "val")
    arms = {"default": (), **{f"no {name}": own for name, own in WITHOUT.items()}}
    fits = {name: over_draws(args.task, *BRIEF, *flags, *own) for name, own in arms.items()}
    whole, *others = compare(fits, args.split).values()
    for name, runs in zip(WITHOUT, others, strict=True):
        gains = (f"{a['miou'] - b['miou']:+.1f}" for a, b in zip(whole, runs, strict=True))
        print(f"{name:16}{miou(whole) - miou(runs):+5.1f} ({', '.join(gains)})")


if __name__ == "__main__":
    main()
