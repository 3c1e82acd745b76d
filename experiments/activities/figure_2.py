"""Xiang and Gong's Figure 2, on a rendered docking: the frames in which each class of event occurs."""

import numpy as np
from matplotlib.figure import Figure

from experiments.activities import dockings


def draw() -> Figure:
    frames, classes = np.nonzero(dockings.example().counts.values)
    figure = Figure((12, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="frame", ylabel="event class", title="Scene vectors; true breakpoints are dotted")
    axes.scatter(frames, classes + 1, s=12, c=classes + 1, cmap="tab20", vmin=0, vmax=20, marker="|")
    for start in dockings.truth(0).start[1:]:
        axes.axvline(start * dockings.FPS, color="grey", linestyle=":")
    return figure


if __name__ == "__main__":
    dockings.save(draw(), "activity-figure-2")
