"""Xiang and Gong's Figure 1, on a rendered docking: events in a frame, and their classes over space and time."""

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from experiments.activities import dockings

COLOURS = colormaps["tab20"]


def draw() -> Figure:
    events = dockings.example().events
    figure = Figure((14, 4), layout="constrained")
    frame, space = figure.add_subplot(131, title="(a) Events"), figure.add_subplot(132, title="(b) Classes in space")
    volume = figure.add_subplot(133, projection="3d", title="(c) Classes in time", xlabel="seconds")
    busiest = events.groupby("time")["class"].nunique().idxmax()
    for axes in (frame, space):
        axes.imshow(dockings.picture(0, busiest))
    for _, event in events[events.time == busiest].iterrows():
        box = (event.left, event.top), event.right - event.left, event.bottom - event.top
        frame.add_patch(Rectangle(*box, fill=False, linewidth=2, edgecolor=COLOURS(int(event["class"]))))
    space.scatter(events.x, events.y, s=2, c=COLOURS(events["class"]))
    volume.scatter(events.time, events.x, events.y, s=2, c=COLOURS(events["class"]))
    volume.invert_zaxis()
    return figure


if __name__ == "__main__":
    dockings.save(draw(), "activity-figure-1")
