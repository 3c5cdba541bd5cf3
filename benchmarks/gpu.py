"""The reference step and the paper's step on a GPU: `make bench-gpu`."""

from importlib.util import find_spec

import numpy as np
import torch

from benchmarks import paper_step
from benchmarks.inputs import other_inputs, reference_room
from benchmarks.step import WIDTHS, time_steps
from benchmarks.targets import Targets


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("There is no GPU.")
    print(torch.cuda.get_device_name())

    def measure(
        name: str, engine: str, precision: str, coords: torch.Tensor, widths=WIDTHS
    ) -> float:
        torch.cuda.reset_peak_memory_stats()
        seconds = time_steps(engine, coords.cuda(), precision, widths, repeats=9)
        print(
            f"{name:16}{len(coords):10,} voxels {engine:10} {precision} {1000 * seconds:8.1f} ms"
            f" {1e9 * seconds / len(coords):8.0f} ns a voxel"
            f" {torch.cuda.max_memory_allocated() / 1e9:6.2f} GB"
        )
        return seconds

    room = reference_room()
    contenders = [(e, p) for e in ("triton", "reference") for p in ("fp32", "bf16", "fp16")]
    contenders += [("spconv", "fp16")] if find_spec("spconv") else []
    seconds = {each: measure("reference step", *each, room) for each in contenders}
    for name, coords, widths in other_inputs():
        measure(name, "triton", "bf16", coords, widths)

    rooms, paper = paper_step.PaperRooms(), {}
    for precision in ("32-true", "bf16-mixed"):
        torch.cuda.reset_peak_memory_stats()
        model = paper_step.paper_model("triton")
        steps = paper_step.fit(model, rooms, steps=14, precision=precision)
        paper[precision] = 1000 * np.median(steps[5:]), torch.cuda.max_memory_allocated() / 1e9
        print("the paper's step in {}: {:.0f} ms, {:.1f} GB".format(precision, *paper[precision]))
    with Targets() as targets:
        for peer, target in ((("reference", "bf16"), 5), (("spconv", "fp16"), 2)):
            if peer in seconds:
                gain = seconds[peer] / seconds["triton", peer[1]]
                targets.at_least(f"times as fast as {peer[0]} in {peer[1]}", gain, target)
            else:
                print(f"{peer[0]} is not installed, so it was not measured.")
        targets.at_most("ms for the paper's step", paper["bf16-mixed"][0], 200)
        targets.at_most("GB for the paper's step", paper["bf16-mixed"][1], 24)


if __name__ == "__main__":
    main()
