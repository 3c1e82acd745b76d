"""Xiang and Gong's Figure 3, on a rendered docking: each element of the cumulative scene vector."""

from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.preprocessing import minmax_scale

from experiments.activities import dockings


def draw() -> Figure:
    counts = dockings.example().counts
    figure = Figure((12, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="frame", ylabel="share of the class's events so far")
    axes.set_prop_cycle(color=colormaps["tab20"].colors[1:])
    axes.plot(minmax_scale(counts.values.cumsum(axis=0)), label=counts.columns)
    figure.legend(loc="outside right")
    return figure


if __name__ == "__main__":
    dockings.save(draw(), "activity-figure-3")
