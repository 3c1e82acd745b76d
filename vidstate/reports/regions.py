"""The report of `vidstate regions`: a viewer that holds its own frames and regions."""

import base64
import shlex
import zlib

from vidstate.io.result_folder import published
from vidstate.reports.page import data_uri, render
from vidstate.video.media.frames import Video
from vidstate.video.objects.regions.result import Regions
from vidstate.video.objects.regions.views import shown_regions

OPENING_REGIONS = 30  # in the first frame, at the level that the viewer opens on


def regions_report(result: Regions, video: Video) -> str:
    shown = shown_regions(result, video)
    path = video.path if not str(video.path).startswith("-") else f"./{video.path}"
    clip = {
        "frames": list(shown.frames),
        "shape": shown.labels.shape[1:],
        "size": video.size,
        "rate": video.rate / shown.frames.step,
        "pictures": [data_uri(picture, "image/jpeg") for picture in shown.pictures],
        "labels": base64.b64encode(zlib.compress(shown.labels.astype("<i4", copy=False).data, 3)).decode(),
        "parents": [parent.tolist() for parent in shown.parents],
        "command": f"vidstate propagate {shlex.quote(published(str(path)))}",
    }
    return render(
        "regions.html",
        name=video.path.name,
        result=result,
        every=shown.frames.step,
        level=result.level_with(OPENING_REGIONS),
        clip=clip,
    )
