"""One change against the default, over the three draws of clicks. Further flags are that change.

Fits go through the real commands, side by side on a core each. Results are kept until the source
changes, so the default is fitted once, and a benchmark that was stopped goes on.
"""

import csv
import json
import shutil
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import mean

from joblib import cpu_count

import augment
import backbones
import pointmatch
from benchmarks.lidarhd import parser_with_data, pl
from benchmarks.tasks import DRAWS, FOLDER, TASKS, Task
from pointmatch.cli.configs import shipped_configs
from pointmatch.datasets.cache import key_of

BRIEF = ("--trainer.max_time=00:00:02:00", "--trainer.max_steps=1000000")


@dataclass(frozen=True)
class Fit:
    task: Task
    clicks: Path | None  # None takes all labels
    flags: tuple[str, ...] = ()
    config: str = "scans.yaml"

    @property
    def folder(self) -> Path:
        return FOLDER / "fits" / key_of(_source(), self)

    def scores(self, scans: Path, *flags: str) -> dict:
        """Those of `pl score`, the minutes of the fit, and the last value of all that it logged."""
        model, kept = self.folder / "model.ckpt", self.folder / f"{key_of(scans, flags)}.json"
        if not (self.folder / "fit.json").exists():
            self._fit()
        if not kept.exists():
            out = self.folder / "out"
            pl("predict", model, scans, "--output", out, *flags, cores=1)
            kept.write_text(pl("score", out, scans, "--model", model, "--json", cores=1))
            shutil.rmtree(out)
        return json.loads(kept.read_text()) | json.loads((self.folder / "fit.json").read_text())

    def _fit(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        flags = *self.task.flags(self.clicks), f"--trainer.default_root_dir={self.folder}"
        # Never the cache of another source. A fit without flags is timed, so it starts cold.
        prepared = FOLDER / "caches" / _source() if self.flags else self.folder / "cache"
        flags += (f"--data.cache_dir={prepared}",)
        start = time.perf_counter()
        pl("fit", f"--config={self.config}", *flags, *self.flags, cores=1)
        minutes = (time.perf_counter() - start) / 60
        with (self.folder / "logs/version_0/metrics.csv").open() as file:
            logged = {k: float(v) for row in csv.DictReader(file) for k, v in row.items() if v}
        (self.folder / "fit.json").write_text(json.dumps({"minutes": minutes, "logged": logged}))


def over_draws(task: Task, *flags: str, config: str = "scans.yaml") -> list[Fit]:
    return [Fit(task, task.clicks(draw), flags, config) for draw in DRAWS]


def compare(arms: Mapping[str, Sequence[Fit]], split: str) -> dict[str, list[dict]]:
    """The scores of each arm's fits, which are printed as they come."""
    fits = {fit.folder: fit for arm in arms.values() for fit in arm}
    with ThreadPoolExecutor(cpu_count()) as pool:
        jobs = {key: pool.submit(fit.scores, fit.task.folder / split) for key, fit in fits.items()}
        return {
            name: report(f"{name}, on {split}/", [jobs[fit.folder].result() for fit in arm])
            for name, arm in arms.items()
        }


def report(name: str, runs: list[dict]) -> list[dict]:
    each = ", ".join(f"{run['miou']:.1f}" for run in runs)
    ious = ", ".join(f"{k} {mean(run['iou'][k] for run in runs):.0f}" for k in runs[0]["iou"])
    took = f"; {max(run['minutes'] for run in runs):.1f} min" if "minutes" in runs[0] else ""
    print(f"{name:40} mIoU {miou(runs):.1f} ({each}); {ious}{took}", flush=True)
    return runs


def miou(runs: Sequence[dict]) -> float:
    return mean(run["miou"] for run in runs)


def parse(description: str | None, split: str) -> tuple[Namespace, list[str]]:
    parser = parser_with_data(description)
    parser.add_argument("--split", default=split, help="choose settings on train; report val")
    parser.add_argument("--task", choices=TASKS, default="aerial")
    args, flags = parser.parse_known_args()
    args.task = TASKS[args.task](args.data)
    return args, flags


@cache
def _source() -> str:
    folders = [Path(each.__file__).parent for each in (pointmatch, backbones, augment)]
    files = [path for each in folders for path in sorted(each.rglob("*.py"))]
    return key_of([path.read_bytes() for path in files + sorted(shipped_configs().glob("*.yaml"))])


def main() -> None:
    args, flags = parse(__doc__, "train")
    arms = {"default": (), "changed": flags}
    fits = {name: over_draws(args.task, *BRIEF, *own) for name, own in arms.items()}
    before, after = compare(fits, args.split).values()
    gains = [b["miou"] - a["miou"] for a, b in zip(before, after, strict=True)]
    print("Gains:", ", ".join(f"{gain:+.1f}" for gain in gains))


if __name__ == "__main__":
    main()
