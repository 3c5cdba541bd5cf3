"""SSPC-Net from 264 clicks, with its ablations. Further flags go to `pl fit`."""

import time
from statistics import mean

from benchmarks.experiment import compare, over_draws, parse
from benchmarks.targets import Targets
from benchmarks.tasks import Task
from pointmatch import read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.inference.scores import Scores, confusion_matrix
from pointmatch.io.folders import find_scans
from pointmatch.superpoints.graph import superpoint_graph
from pointmatch.superpoints.purity import class_counts

RECIPES = {
    "SSPC-Net": [],
    "L_s alone": ["--model.extension=false"],
    "no attention": ["--model.attention=false"],
    "paper's losses": ["--model.extended_weight=0"],
}


def graph_speed_and_ceiling(task: Task, split: str) -> tuple[float, float]:
    """Points a second from a read scan to its graph, and the mIoU of each superpoint's majority."""
    spec = task.data_module(level=False).spec  # as SSPC-Net takes its scans
    scans = [read_scan(path) for path in find_scans(task.folder / split).values()]
    classes, confusion, seconds = len(spec.classes), 0, 0.0
    prepare_scene(scans[0], spec)  # loads the compiled code
    for scan in scans:
        start = time.perf_counter()
        scene = prepare_scene(scan, spec)
        superpoint_graph(scene.points, scene.superpoints)
        seconds += time.perf_counter() - start
        parts, truth = scene.superpoints[scene.rows], scan.labels(spec.classes)
        best = class_counts(parts, truth, classes).argmax(axis=1)
        confusion += confusion_matrix(truth, best[parts], classes)
    return sum(map(len, scans)) / seconds, Scores(spec.classes.names, confusion).miou


def main() -> None:
    args, flags = parse(__doc__, "val")
    speed, ceiling = graph_speed_and_ceiling(args.task, args.split)
    print(f"A perfect classifier of these superpoints: mIoU {ceiling:.1f}", flush=True)
    arms = {
        name: over_draws(args.task, *own, *flags, config="scans_sspc.yaml")
        for name, own in RECIPES.items()
    }
    results = compare(arms, args.split)
    for name, runs in results.items():
        for key in ("class_accuracy", "accuracy"):
            print(f"{name}: {key} {mean(run[key] for run in runs):.1f}")
    whole, alone = results["SSPC-Net"], results["L_s alone"]
    miou, last = mean(run["miou"] for run in whole), [run["logged"] for run in whole]
    with Targets() as targets:
        targets.at_least("mIoU", miou, 52)
        targets.at_least("over L_s alone", miou - mean(run["miou"] for run in alone), 2)
        targets.at_least("% of E right", mean(each["sets/extended_accuracy"] for each in last), 87)
        sizes = (each["sets/extended_share"] / each["sets/supervised_share"] for each in last)
        targets.at_least("times as many in E as in S", min(sizes), 1)
        targets.at_most("minutes a fit", max(run["minutes"] for run in whole), 5)
        targets.at_least("points a second, with their graph", speed, 50_000)


if __name__ == "__main__":
    main()
