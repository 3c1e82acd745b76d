"""The report of `vidstate propagate`."""

import numpy as np
from matplotlib.colors import to_hex

from vidstate.reports.page import data_uri, embed, figure, render
from vidstate.video.objects.masks.overlays import BRIGHT
from vidstate.video.objects.masks.result import Propagation
from vidstate.video.objects.masks.stretches import frames_in_words


def propagation_report(result: Propagation, name: str, overlay: str, stills: dict[int, bytes]) -> str:
    """`overlay` is the video's address from the report, and `stills` are JPEG images by frame."""
    areas = np.array([[np.count_nonzero(mask == id_) for id_ in result.ids] for mask in result.masks])
    shares = 100 * areas / result.masks[0].size
    objects = [
        {"id": id_, "colour": to_hex(BRIGHT[id_] / 255), "seen": np.count_nonzero(share), "largest": share.max()}
        for id_, share in zip(result.ids, shares.T, strict=True)
    ]
    with figure(10, 2.6) as drawing:
        axes = drawing.subplots()
        for one, share in zip(objects, shares.T, strict=True):
            axes.plot(result.frames, share, color=one["colour"])
        for id_, stretches in result.lost.items():
            for run in stretches:
                axes.axvspan(run[0] - 0.5, run[-1] + 0.5, color=to_hex(BRIGHT[id_] / 255), alpha=0.12, linewidth=0)
        for frame in result.given:
            axes.axvline(frame, color="#5b6672", linestyle=":")
        axes.set(xlabel="frame", ylabel="% of the picture", ylim=(0, None))
        chart = embed(drawing)
    pictures = {frame: data_uri(still, "image/jpeg") for frame, still in stills.items()}
    lost = {id_: frames_in_words(stretches) for id_, stretches in result.lost.items()}
    return render(
        "propagation.html",
        name=name,
        result=result,
        overlay=overlay,
        objects=objects,
        chart=chart,
        stills=pictures,
        lost=lost,
    )
