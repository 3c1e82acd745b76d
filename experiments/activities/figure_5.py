"""Xiang and Gong's Figure 5, on rendered dockings: trajectories of events beside those of colour histograms."""

from matplotlib.figure import Figure

from experiments.activities import dockings


def draw() -> Figure:
    events = [each.counts.values.cumsum(axis=0) for each in dockings.analyse(dockings.TAKES).recordings]
    colours = [each.counts.values for each in dockings.analyse(dockings.TAKES, features="colour").recordings]
    figure = Figure((13, 5), layout="constrained")
    for place, title, trajectories in ((121, "(a) Cumulative scene vectors", events), (122, "(b) Colour", colours)):
        axes = figure.add_subplot(place, projection="3d", title=title, xlabel="frame", ylabel="PC 1", zlabel="PC 2")
        for take, points in enumerate(dockings.principal_components(trajectories, 2)):
            axes.plot(range(len(points)), *points.T, linewidth=1, label=f"video {take + 1}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right")
    return figure


if __name__ == "__main__":
    dockings.save(draw(), "activity-figure-5")
