"""What W&B, offline, and the report add to a run of `scans.yaml`.

Two whole runs differ by more than that from noise alone, so their calls are timed within one.
"""

import contextlib
import functools
import io
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import psutil

from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets
from benchmarks.tasks import aerial


class Stopwatch:
    """Seconds by name. A call within a timed one counts for the outer."""

    def __init__(self) -> None:
        self.seconds, self._running = Counter[str](), False

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        outer, self._running, start = not self._running, True, time.perf_counter()
        try:
            yield
        finally:
            if outer:
                self.seconds[name] += time.perf_counter() - start
                self._running = False

    def patch(self, owner: Any, method: str, name: str) -> Any:
        function: Callable[..., Any] = getattr(owner, method)

        @functools.wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            with self.timing(name):
                return function(*args, **kwargs)

        return mock.patch.object(owner, method, timed)


def service_seconds() -> float:
    """The CPU time of W&B's own processes, which work beside the run."""
    children = psutil.Process().children(recursive=True)
    return sum(sum(each.cpu_times()[:2]) for each in children if "wandb" in each.name())


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--steps", type=int, help="by default, those of the config")
    args, watch, start = parser.parse_args(), Stopwatch(), time.perf_counter()
    task = aerial(args.data)
    os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")

    from pytorch_lightning.loggers import WandbLogger

    from pointmatch import WandbResults, cli
    from pointmatch.cli import runs

    with watch.timing("W&B: import"):
        import wandb
    timed = {
        "W&B: start and finish": [(wandb, "init"), (wandb.Run, "finish"), (wandb, "teardown")],
        "W&B: config and metrics": [(WandbLogger, "log_hyperparams"), (WandbLogger, "log_metrics")],
        "W&B: pseudo-labels": [(WandbResults, "on_train_epoch_end")],
        "W&B: confusions and clouds": [
            (WandbResults, "on_validation_end"),
            (WandbResults, "on_train_end"),
        ],
        "report": [(runs, "write_report")],
    }
    with contextlib.ExitStack() as stack:
        for name, calls in timed.items():
            for owner, method in calls:
                stack.enter_context(watch.patch(owner, method, name))
        run = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        flags = [*task.flags(task.clicks(0)), f"--data.val={task.folder}/val", "--wandb"]
        flags += [f"--trainer.max_steps={args.steps}"] if args.steps else []
        if cli.main(["fit", *flags, f"--trainer.default_root_dir={run}"]):
            raise SystemExit(1)
        service = service_seconds()
        wandb.teardown()
    plain = time.perf_counter() - start - watch.seconds.total()

    costs = {**watch.seconds, "W&B: CPU time of its service": service}
    for name, seconds in (costs | {"the run without them": plain}).items():
        print(f"{seconds:7.1f} s  {name}")
    with Targets() as targets:
        targets.at_most("% added by W&B and the report", 100 * sum(costs.values()) / plain, 5)


if __name__ == "__main__":
    main()
