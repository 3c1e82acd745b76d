"""Xiang and Gong's Figure 6, on a rendered docking: FBR's breakpoints on the trajectory, and the frames at them."""

import numpy as np
from matplotlib.figure import Figure

from experiments.activities import dockings

TAKE, TRAINING = 1, dockings.TRAINING[1]  # the paper shows its second video


def draw() -> Figure:
    scene = dockings.analyse(TRAINING, method="fbr").scene
    (recording,) = dockings.analyse([TAKE], scene=scene).recordings
    found, true = recording.segments.start[1:], dockings.truth(TAKE).start[1:]
    (points,) = dockings.principal_components([recording.counts.values.cumsum(axis=0)], 3)
    figure = Figure((14, 6), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[1, 4])
    for axes, time in zip(top.subplots(1, len(found), squeeze=False)[0], found, strict=True):
        axes.imshow(dockings.picture(TAKE, time))
        axes.set(title=f"{time:.0f} s", xticks=[], yticks=[])
    axes = bottom.add_subplot(projection="3d", xlabel="PC 1", ylabel="PC 2", zlabel="PC 3")
    axes.plot(*points.T, color="grey")
    for times, label, marker in ((true, "true", "o"), (found, "FBR", "x")):
        axes.scatter(*points[np.searchsorted(recording.counts.times, times)].T, s=70, marker=marker, label=label)
    bottom.legend(loc="right")
    return figure


if __name__ == "__main__":
    dockings.save(draw(), "activity-figure-6")
