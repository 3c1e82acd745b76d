"""The report of `vidstate activity`, in which someone reviews a night of footage. Its scripts draw most of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vidstate.inference.wording import counted
from vidstate.io.result_folder import published
from vidstate.reports.activity_charts import MOST_TRAJECTORIES, bic_chart, class_maps, trajectory_chart
from vidstate.reports.activity_data import page_data
from vidstate.reports.activity_quick import skipped_in
from vidstate.reports.page import data_uri, render
from vidstate.reports.wording import length
from vidstate.video.activities.pipeline import Activity
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.moments import Moment
from vidstate.video.activities.review.stills import backdrop
from vidstate.video.media.encoding import jpeg

IGNORED_TINT, RESTLESS_TINT = ((28, 35, 43), 0.6), ((232, 135, 26), 0.3)  # each with its strength


def activity_report(result: Activity, output: Path, failures: Sequence[Exception], moments: Sequence[Moment]) -> str:
    """`output` is the folder in which the page will lie, beside each recording's clips."""
    scene, recordings = result.scene, result.recordings
    is_colour = scene.front_end is not None and scene.front_end.features == "colour"
    extractions = [recording.reading.extraction for recording in recordings if recording.reading.extraction]
    curves = {"event classes": scene.class_orders, "kinds of activity": scene.segmenter.orders}
    maps = class_maps(recordings)
    columns = [maps[name].name if name in maps else name for name in recordings[0].counts.columns]
    return render(
        "activity.html",
        data=page_data(result, output, moments, columns),
        title=recordings[0].name if len(recordings) == 1 else counted(len(recordings), "recording"),
        missing_seconds=sum(recording.missing_seconds for recording in recordings),
        failures=[published(str(failure)) for failure in failures],
        damage=[note for extraction in extractions for note in extraction.damage],
        quick=skipped_in(recordings),
        view=_view(recordings[0]),
        has_events=recordings[0].events is not None,
        has_moments=bool(moments),
        has_dismissed=any(each.dismissed is not None and len(each.dismissed) for each in recordings),
        class_maps=maps.values(),
        bic_charts={what: bic_chart(orders, what) for what, orders in curves.items() if len(orders) > 1},
        trajectory=trajectory_chart(recordings, cumulative=not is_colour),
        trajectories=MOST_TRAJECTORIES if len(recordings) > MOST_TRAJECTORIES else None,
        is_colour=is_colour,
        segmenter=scene.segmenter,
        length=length,
    )


def _view(recording: Recording) -> dict[str, object] | None:
    """The camera's picture, with what was left out of the analysis tinted."""
    job, extraction = recording.reading.job, recording.reading.extraction
    if job is None or extraction is None:
        return None
    ignored = ~job.front_end.watched()
    restless = extraction.restless & ~ignored
    tinted = backdrop(job, extraction).copy()
    for small, (tint, strength) in ((ignored, IGNORED_TINT), (restless, RESTLESS_TINT)):
        mask = np.array(Image.fromarray(small).resize((tinted.shape[1], tinted.shape[0])))
        tinted[mask] = (1 - strength) * tinted[mask] + strength * np.array(tint)
    return {
        "picture": data_uri(jpeg(tinted), "image/jpeg"),
        "size": job.videos[0].size,
        "has_ignored": ignored.any(),
        "has_restless": restless.any(),
    }
