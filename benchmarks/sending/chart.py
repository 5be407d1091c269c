"""Draws the comparison with the peers."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from benchmarks.plan import Samples


def draw(samples: Samples, path: Path) -> None:
    figure = Figure(figsize=(9, 2.7), layout="constrained")
    for axes, replies in zip(figure.subplots(1, 2), ("instant replies", "100 ms replies"), strict=True):
        rates = {name.partition(", ")[2]: median(each) for name, each in samples.items() if name.startswith(replies)}
        colours = ["#1f6fd0" if name.startswith("Tellwell") else "#aab4bf" for name in rates]
        axes.bar_label(axes.barh(list(rates), list(rates.values()), color=colours), fmt="{:,.0f}", padding=3)
        axes.set_title(replies.capitalize(), loc="left", fontsize=11)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Messages a second", fontsize=10)
    figure.savefig(path, dpi=110)
