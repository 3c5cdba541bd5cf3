"""What a command found, chose and did, in words."""

from collections.abc import Sequence
from pathlib import Path

from pointmatch.datasets.module import SceneDataModule
from pointmatch.inference.files import Outcome
from pointmatch.io.classes import Classes


def describe_data(data: SceneDataModule) -> str:
    training = data.training_set
    spec, tally, figures = training.spec, training.tally, training.tally.figures()
    counts = zip(spec.classes.names, tally.counts.tolist(), strict=True)
    scans = len(set(training.paths)) or len(training.scenes)
    lines = {
        "scans": f"{scans:,}, with {tally.points:,} points",
        "labels": f"{tally.labels:,} ({figures['share']:.3g}% of the points): "
        + ", ".join(f"{name} {count:,}" for name, count in counts),
        "voxel size": f"{spec.voxel_size:g}",
        "features": ", ".join(spec.features),
        "superpoints": f"{tally.superpoints:,}",
    }
    if tally.reached:
        lines["superpoints"] += f", purity {figures['superpoint_purity']:.1f}%"
        lines["spread labels"] = (
            f"{tally.reached:,} points ({figures['spread_share']:.3g}%),"
            f" {figures['spread_accuracy']:.1f}% right"
        )
    return "\n".join(f"{name + ':':15}{text}" for name, text in (lines | data.describe()).items())


def describe_outcomes(
    outcomes: Sequence[Outcome], others: Sequence[str], classes: Classes, output: Path
) -> str:
    good = [each for each in outcomes if not each.error]
    lines = [f"Skipped: {why}" for why in others]
    for each in good:
        if each.copy.name != each.scan.name:
            lines.append(f"{each.scan} comes back as {each.copy.name}: its format holds no class.")
    if passed := sum(each.passed for each in good):
        lines.append(
            f"{passed:,} point(s) were passed over: withheld points and noise keep their class,"
            f" and points without coordinates get code {classes.no_code}."
        )
    before = sum(each.done_before for each in good)
    done = f", where {before} more were done already" if before else ""
    lines.append(f"Wrote {len(good) - before} scan(s) to {output}{done}. Codes: {classes.legend()}")
    return "\n".join(lines)
