"""The plot of mIoU against the number of clicks."""

from pathlib import Path

from matplotlib.figure import Figure


def plot(means: dict[str, dict[int, float]], ticks: dict[int, str], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for number, (name, curve) in enumerate(means.items()):
        axes.plot(curve.keys(), curve.values(), "o-", label=name, linewidth=1.5 if number else 3)
    axes.set(xlabel="Clicks", ylabel="mIoU on unseen aerial scans")
    axes.set_xticks(list(ticks), ticks.values())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
