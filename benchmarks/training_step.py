"""Where the time of a whole training step of scans.yaml goes, loader and optimiser included."""

import time
from collections import Counter
from collections.abc import Callable

from pytorch_lightning import Callback, LightningModule, Trainer

from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets
from benchmarks.tasks import aerial
from pointmatch.cli.lightning import Command
from pointmatch.cli.runs import build_trainer

WARM_UP, STEPS = 20, 200


class Stopwatch(Callback):
    """Gives all time to the phase that was last begun."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.phase, self.since = "", time.perf_counter()

    def begin(self, phase: str) -> None:
        now = time.perf_counter()
        self.seconds[self.phase] += now - self.since
        self.phase, self.since = phase, now

    def hook(self, phase: str) -> Callable[..., None]:
        return lambda *_: self.begin(phase)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        def after_forward(_: object, inputs: object, output: object) -> None:
            self.begin("head and losses")
            output.register_hook(self.hook("network"))

        module.backbone.register_forward_pre_hook(self.hook("network"))
        module.backbone.register_forward_hook(after_forward)

    def on_train_batch_start(self, trainer: Trainer, *_: object) -> None:
        self.begin("views and voxels")
        if trainer.global_step == WARM_UP:
            self.seconds.clear()

    def on_after_backward(self, *_: object) -> None:
        self.begin("optimiser")

    def on_train_batch_end(self, *_: object) -> None:
        self.begin("loader and Lightning")


def main() -> None:
    args, flags = parser_with_data(__doc__).parse_known_args()
    task = aerial(args.data)
    command = Command(
        [*task.flags(task.clicks(0)), f"--trainer.max_steps={WARM_UP + STEPS}", *flags]
    )
    trainer, watch = build_trainer(command, logger=False), Stopwatch()
    trainer.callbacks.append(watch)
    trainer.fit(command.model, command.datamodule)
    total = watch.seconds.total()
    for phase, seconds in (("whole step", total), *watch.seconds.most_common()):
        print(f"{phase:22}{1000 * seconds / STEPS:7.1f} ms")
    with Targets() as targets:
        targets.at_least("percent in the U-Net", 100 * watch.seconds["network"] / total, 70)


if __name__ == "__main__":
    main()
