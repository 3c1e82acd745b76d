"""What the scene learnt, drawn: where each class of event occurs, the BIC curves and the trajectory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from vidstate.reports.page import GREY, INK, colour, embed, figure
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.segmenters.paper.trajectory import principal_components, trajectory

DOTS = 120  # events drawn for each class
VERTICES = 1_500  # of all the trajectories together
MOST_TRAJECTORIES = 12
CHART_INCHES = (5.2, 3.3)
SIZES = {"small": 1, "medium": 6, "large": np.inf}  # up to this percentage of the picture
PLACES = (
    ("at top left", "at the top", "at top right"),
    ("on the left", "in the middle", "on the right"),
    ("at bottom left", "at the bottom", "at bottom right"),
)


@dataclass(frozen=True)
class ClassMap:
    """Places are percentages of the picture's sides."""

    name: str
    events: int
    dots: list[list[float]]
    box: list[float]  # left, top, width and height of the class's typical event


def class_maps(recordings: Sequence[Recording]) -> dict[str, ClassMap]:
    """By the column that counts each class. Each is named for the size and place of its typical event."""
    tables = [_as_percentages(recording) for recording in recordings if recording.events is not None]
    if not tables:
        return {}
    maps, taken = {}, Counter[str]()
    for number, events in pd.concat(tables).groupby("class"):
        x, y, width, height = events[["x", "y", "width", "height"]].median()
        dots = events[["x", "y"]].to_numpy()[:: -(-len(events) // DOTS)].round(1).tolist()
        box = np.round([x - width / 2, y - height / 2, width, height], 1).tolist()
        size = next(word for word, most in SIZES.items() if width * height / 100 <= most)
        row, column = np.digitize([y, x], [100 / 3, 200 / 3])
        taken[name := f"{size} things {PLACES[row][column]}"] += 1
        name += f" ({taken[name]})" if taken[name] > 1 else ""
        maps[recordings[0].counts.columns[number - 1]] = ClassMap(name, len(events), dots, box)
    return maps


def bic_chart(orders: Sequence[tuple[int, float]], what: str) -> str:
    numbers, bics = np.transpose(orders)
    best = int(np.argmin(bics))
    with figure(*CHART_INCHES) as drawing:
        axes = drawing.subplots()
        axes.plot(numbers, bics, marker="o", markersize=4)
        axes.plot(numbers[best], bics[best], "o", markersize=12, fillstyle="none", label=f"lowest: {numbers[best]:g}")
        axes.set(xlabel=f"number of {what}", ylabel="BIC")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
        return embed(drawing)


def trajectory_chart(recordings: Sequence[Recording], cumulative: bool) -> str:
    recordings = recordings[:MOST_TRAJECTORIES]
    kept = [_vertices(recording, VERTICES // len(recordings)) for recording in recordings]
    curves = [trajectory(each.counts, cumulative)[rows] for each, rows in zip(recordings, kept, strict=True)]
    projected = np.split(principal_components(np.concatenate(curves)), np.cumsum([len(rows) for rows in kept])[:-1])
    with figure(*CHART_INCHES) as drawing:
        axes = drawing.subplots()
        for recording, rows, points in zip(recordings, kept, projected, strict=True):
            times = recording.counts.times[rows] + recording.offset
            segment = np.searchsorted(recording.segments["start"], times[:-1] + 1e-6) - 1
            colours = [colour(state - 1) if state > 0 else GREY for state in recording.segments["state"]]
            steps = np.stack([points[:-1], points[1:]], axis=1)
            axes.add_collection(LineCollection(list(steps), colors=[colours[index] for index in segment], linewidths=2))
            axes.plot(*points[:-1][np.diff(segment, prepend=0) != 0].T, "o", color=INK, markersize=2.5)
            axes.plot(*points[0], "s", color=INK, fillstyle="none")
        axes.set(xlabel="first principal component", ylabel="second principal component")
        axes.autoscale_view()
        return embed(drawing)


def _vertices(recording: Recording, count: int) -> np.ndarray:
    """Evenly spread rows, and those at which segments start."""
    times = recording.counts.times
    corners = np.searchsorted(times, recording.segments["start"].to_numpy() - recording.offset)
    return np.union1d(np.linspace(0, len(times) - 1, count).astype(int), np.minimum(corners, len(times) - 1))


def _as_percentages(recording: Recording) -> pd.DataFrame:
    assert recording.events is not None
    width, height = recording.reading.source.videos[0].size
    scale = {"class": 1, "x": 100 / width, "y": 100 / height, "width": 100 / width, "height": 100 / height}
    return (recording.events[list(scale)] * list(scale.values())).astype({"class": int})
