"""The report of `vidstate layers`."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from vidstate.inference.mrf.solving import Solution
from vidstate.reports.page import colour, data_uri, embed, figure, render
from vidstate.video.media.encoding import jpeg
from vidstate.video.media.frames import Video
from vidstate.video.objects.layers.layering import Layers
from vidstate.video.objects.layers.views import Views, draw_views

SLICE_DOTS = 30_000
SURE = 0.9  # the confidence from which the report counts a track as sure


def layers_report(result: Layers, name: str, video: Video | None) -> str:
    colours = to_rgba_array([colour(layer) for layer in range(result.count)])[:, :3]
    views = draw_views(result, video, np.round(255 * colours).astype(np.uint8))
    return render(
        "layers.html",
        name=name,
        result=result,
        rows=[_row(result, views, layer) for layer in reversed(range(result.count))],
        sure=SURE,
        clip=data_uri(views.clip, "video/mp4"),
        still=data_uri(jpeg(views.still), "image/jpeg"),
        row=views.row,
        slice=_slice(result, views, video, colours),
        energy=_energy(result.solution) if result.solution else None,
    )


def _row(result: Layers, views: Views, layer: int) -> dict[str, Any]:
    confidence, unordered = result.confidence[result.layer == layer], result.unordered
    frame, portrait = views.portraits[layer]
    return {
        "layer": layer,
        "frame": frame,
        "portrait": data_uri(jpeg(portrait), "image/jpeg"),
        "is_still": layer in (result.background or ()),
        "tracks": len(confidence),
        "sure": None if np.isnan(confidence).all() else np.mean(confidence >= SURE),
        "behind": [other for other in range(layer) if (other, layer) not in unordered],
    }


def _slice(result: Layers, views: Views, video: Video | None, colours: np.ndarray) -> str:
    tracks, points = result.tracks, views.slice_points[:: len(views.slice_points) // SLICE_DOTS + 1]
    with figure(10, 3.2) as drawing:
        panels = drawing.subplots(1, 2 if video else 1, sharex=True, sharey=True, squeeze=False)[0]
        dots = {"c": colours[result.layer[tracks.track[points]]], "s": 6, "linewidths": 0, "rasterized": True}
        panels[-1].scatter(tracks.xy[points, 0], tracks.frame[points], **dots)
        times = tracks.frames[-1] + 0.5, tracks.frames[0] - 0.5
        if video:
            panels[0].imshow(views.slice_image, aspect="auto", extent=(-0.5, video.size[0] - 0.5, *times))
        for panel in panels:
            panel.set(xlabel="x", ylim=times)
        panels[0].set_ylabel("frame")
        panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
        return embed(drawing)


def _energy(solution: Solution) -> str:
    iterations = np.arange(1, len(solution.trace) + 1)
    with figure(6, 2.6) as drawing:
        axes = drawing.subplots()
        axes.plot(iterations, solution.trace[:, 0], ".-", label="energy")
        axes.plot(iterations, solution.trace[:, 1], ".-", label="lower bound")
        axes.axhline(solution.energy, color="#5b6672", linestyle=":", label="final energy")
        axes.set(xlabel="iteration of TRW-S", ylim=(solution.trace.min() - 1, solution.trace.max() + 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.legend()
        return embed(drawing)
