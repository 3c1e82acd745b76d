"""Figures like 7 and 8 of Lezama et al.: layers, regions, propagated objects, and slices with and without tracks.

./run python -m experiments.objects.regions_figures7_8 FOLDER/horsejump-high.mp4 figures7-8.png
"""

import sys
from pathlib import Path

import numpy as np

import vidstate as vs
from experiments.objects.masked_clips import Clip
from vidstate.reports.page import colour, figure
from vidstate.video.objects.masks.overlays import overlay
from vidstate.video.objects.tracks.flow import flow_steps
from vidstate.video.objects.tracks.tracking import follow

SHOWN = (0, 20, 40)
REGIONS = 30


def carried(found: vs.video.Regions, first: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The clip with the regions drawn on it that lie mostly inside the first mask."""
    masks = found.select(first, found.level_with(REGIONS))[found.labels]
    return np.stack([overlay(image, mask) for image, mask in zip(images, masks, strict=True)])


def main(clip: Clip, path: str) -> None:
    images, first = np.stack(clip.images()[: SHOWN[-1] + 1]), clip.masks()[0]
    found, plain = (vs.video.regions(clip.video, frames=len(images), tracks=tracks) for tracks in (True, False))
    points = vs.video.layers(follow(flow_steps(images))).table()
    colours = np.random.default_rng(0).integers(256, size=(found.levels.shape[1], 3), dtype=np.uint8)
    volumes = {
        "Frames": images,
        "Layers of tracks": images,
        "Regions": colours[found.levels[found.level_with(REGIONS)][found.labels]],
        "Propagated": carried(found, first, images),
        "Without tracks": carried(plain, first, images),
    }
    row = int(np.nonzero(first)[0].mean() * images.shape[1] / len(first))
    with figure(12, 8.6) as drawing:
        panels = drawing.subplots(len(volumes), len(SHOWN) + 1, subplot_kw={"xticks": [], "yticks": []})
        for line, (name, volume) in zip(panels, volumes.items(), strict=True):
            for axes, picture in zip(line, [*volume[list(SHOWN)], volume[:, row]], strict=True):
                axes.imshow(picture, aspect="auto")
            line[0].set_ylabel(name)
        for axes, title in zip(panels[0], [*(f"Frame {frame}" for frame in SHOWN), f"Row {row} in time"], strict=True):
            axes.set_title(title)
        dots = [*((points["frame"] == frame, "y") for frame in SHOWN), (points["y"].round() == row, "frame")]
        for axes, (chosen, vertical) in zip(panels[1], dots, strict=True):
            shown = points[chosen]
            axes.scatter(shown["x"], shown[vertical], s=2, linewidths=0, c=list(map(colour, shown["layer"])))
        drawing.savefig(path, dpi=120)


if __name__ == "__main__":
    main(Clip(Path(sys.argv[1])), sys.argv[2])
