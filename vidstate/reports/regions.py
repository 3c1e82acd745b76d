"""The report of `vidstate regions`: a viewer that holds its own frames and regions, and in which masks are made."""

import base64
import math
import zlib

from vidstate.reports.page import data_uri, render
from vidstate.video.objects.excerpt import Excerpt
from vidstate.video.objects.masks.files import PALETTE
from vidstate.video.objects.masks.overlays import BRIGHT
from vidstate.video.objects.regions.result import Regions
from vidstate.video.objects.regions.views import shown_regions

OPENING_REGIONS = 30  # in the first frame, at the level that the viewer opens on


def regions_report(result: Regions, video: Excerpt, fps: float | None) -> str:
    """`fps` is the option as it was given, for the command that the page prints."""
    shown = shown_regions(result, video)
    clip = {
        "frames": [result.first + frame for frame in shown.frames],
        "shape": shown.labels.shape[1:],
        "size": video.size,
        "rate": video.rate / shown.frames.step,
        "pictures": [data_uri(picture, "image/jpeg") for picture in shown.pictures],
        "labels": base64.b64encode(zlib.compress(shown.labels.astype("<i4", copy=False).data, 3)).decode(),
        "parents": [parent.tolist() for parent in shown.parents],
        "palette": PALETTE.ravel().tolist(),
        "colours": BRIGHT.tolist(),
        "video": video.path.name or video.path.resolve().name,
        "fps": fps,
        "start": video.start,
        "end": video.end if video.end < math.inf else None,
    }
    return render(
        "regions.html",
        name=video.path.name,
        result=result,
        every=shown.frames.step,
        level=result.level_with(OPENING_REGIONS),
        clip=clip,
    )
