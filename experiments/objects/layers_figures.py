"""Figures 2 and 4 of Lezama et al. on a rendered scene: layers without and with the occlusion term, and its scores.

./run python -m experiments.objects.layers_figures layers.png
"""

import sys

import numpy as np
from matplotlib.axes import Axes

import vidstate as vs
from experiments.objects.layers_baselines import filmed
from vidstate.reports.page import colour, figure
from vidstate.video.objects.layers.movement import measure
from vidstate.video.objects.layers.occlusion import occlusion_links

FRAME, ROW = 22, 150
BAND = 3  # pixels to either side of the row


def draw_layers(in_frame: Axes, in_slice: Axes, result: vs.video.Layers) -> None:
    points = result.table()
    for axes, shown, vertical in (
        (in_frame, points[points["frame"] == FRAME], "y"),
        (in_slice, points[(points["y"] - ROW).abs() < BAND], "frame"),
    ):
        axes.scatter(shown["x"], shown[vertical], s=3, linewidths=0, c=[colour(layer) for layer in shown["layer"]])


def draw_occlusions(in_frame: Axes, in_slice: Axes, tracks: vs.video.Tracks) -> None:
    """A cross at each end of a track that lies within the clip, as large as the track's highest score."""
    hidden, highest = occlusion_links(measure(tracks)), np.zeros(len(tracks))
    np.maximum.at(highest, hidden.edges[:, 0], hidden.weights)
    ends = np.concatenate([tracks.starts[:-1], tracks.starts[1:] - 1])
    ends = ends[(tracks.step[ends] > 0) & (tracks.step[ends] < len(tracks.frames) - 1)]
    (x, y), frame, size = tracks.xy[ends].T, tracks.frame[ends], 14 * highest[tracks.track[ends]]
    for axes, near, vertical in ((in_frame, abs(frame - FRAME) <= 1, y), (in_slice, abs(y - ROW) < BAND, frame)):
        axes.scatter(x[near], vertical[near], s=size[near], marker="+", linewidths=0.7, c="yellow")


def main(path: str) -> None:
    scene = vs.video.PassingScene(seed=2)
    images, tracks = np.stack(list(scene.images())), filmed(scene, vs.video.track)
    titles = "The scene", "Similarity alone", "Similarity and occlusion", "Occlusion scores"
    with figure(11, 4.2) as drawing:
        frames, slices = drawing.subplots(2, len(titles))
        for in_frame, in_slice, title in zip(frames, slices, titles, strict=True):
            in_frame.imshow(images[FRAME], aspect="auto")
            in_slice.imshow(images[:, ROW], aspect="auto")
            in_frame.set(title=title, xticks=[], yticks=[], autoscale_on=False)
            in_slice.set(xticks=[], yticks=[], autoscale_on=False)
        frames[0].set_ylabel(f"frame {FRAME}")
        slices[0].set_ylabel(f"row {ROW}, time downwards")
        draw_layers(frames[1], slices[1], vs.video.layers(tracks, occlusion=False))
        draw_layers(frames[2], slices[2], vs.video.layers(tracks))
        draw_occlusions(frames[3], slices[3], tracks)
        drawing.savefig(path, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
