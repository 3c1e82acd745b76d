"""The report of `vidstate activity`, for someone with a night of footage to review."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidstate.inference.wording import counted
from vidstate.io.result_folder import published
from vidstate.reports.activity_cards import Card, make_cards, state_colour
from vidstate.reports.activity_charts import MOST_TRAJECTORIES, bic_chart, class_maps, trajectory_chart
from vidstate.reports.activity_quick import skipped_in
from vidstate.reports.activity_timeline import lanes
from vidstate.reports.page import data_uri, render
from vidstate.reports.wording import length
from vidstate.video.activities.pipeline import Activity
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.entries import rank_unusual
from vidstate.video.activities.review.moments import Moment
from vidstate.video.media.encoding import jpeg

UNUSUAL = 6  # segments put first, but never more than half of them, unless they are unfamiliar
TINT = 0.55
IGNORED_TINT, RESTLESS_TINT = (28, 35, 43), (232, 135, 26)


@dataclass(frozen=True)
class Kind:
    state: int
    title: str
    segments: int
    seconds: float
    commonest: str  # of the columns


def activity_report(result: Activity, output: Path, failures: Sequence[Exception], moments: Sequence[Moment]) -> str:
    """`output` is the folder in which the page will lie, beside each recording's clips."""
    scene, recordings = result.scene, result.recordings
    cards = make_cards(recordings, output)
    active = [card for group in cards for card in group if card.entry.active]
    is_colour = scene.front_end is not None and scene.front_end.features == "colour"
    extractions = [recording.reading.extraction for recording in recordings if recording.reading.extraction]
    curves = {"event classes": scene.class_orders, "kinds of activity": scene.segmenter.orders}
    return render(
        "activity.html",
        recordings=[
            {"recording": recording, "cards": group, "lanes": lanes(recording, group, len(recordings))}
            for recording, group in zip(recordings, cards, strict=True)
        ],
        title=recordings[0].name if len(recordings) == 1 else counted(len(recordings), "recording"),
        seconds=sum(recording.counts.duration for recording in recordings),
        active_seconds=sum(recording.active_seconds for recording in recordings),
        missing_seconds=sum(recording.missing_seconds for recording in recordings),
        active=active,
        bursts=[card for group in cards for card in group if card.entry.is_burst],
        kinds=_kinds(active),
        unusual=_unusual(active),
        failures=[published(str(failure)) for failure in failures],
        damage=[note for extraction in extractions for note in extraction.damage],
        quick=skipped_in(recordings),
        view=_view(recordings[0]),
        class_maps=class_maps(recordings),
        bic_charts={what: bic_chart(orders, what) for what, orders in curves.items() if len(orders) > 1},
        trajectory=trajectory_chart(recordings, cumulative=not is_colour),
        trajectories=min(len(recordings), MOST_TRAJECTORIES),
        is_colour=is_colour,
        segmenter=scene.segmenter,
        state_colour=state_colour,
        length=length,
    )


def _kinds(active: Sequence[Card]) -> list[Kind]:
    groups = defaultdict(list)
    for card in active:
        groups[card.entry.state or 0].append(card)
    return [
        Kind(state, group[0].entry.title, len(group), sum(card.entry.seconds for card in group), _commonest(group))
        for state, group in sorted(groups.items())
    ]


def _commonest(cards: Sequence[Card]) -> str:
    totals = np.sum([card.entry.mean * card.entry.seconds for card in cards], axis=0)
    return cards[0].recording.counts.columns[int(totals.argmax())]


def _unusual(active: Sequence[Card]) -> list[tuple[Card, str]]:
    if not active:
        return []
    novel = sum(card.entry.is_novel for card in active)
    ranked = rank_unusual([card.entry for card in active], active[0].recording.counts.columns)
    return [(active[index], reason) for index, reason in ranked[: max(min(UNUSUAL, len(active) // 2), novel)]]


def _view(recording: Recording) -> dict[str, object] | None:
    """The camera's picture, plain and with what was left out of the analysis tinted."""
    job, extraction = recording.reading.job, recording.reading.extraction
    if job is None or extraction is None:
        return None
    ignored = ~job.front_end.watched()
    restless = extraction.restless & ~ignored
    tinted = extraction.picture.copy()
    for mask, tint in ((ignored, IGNORED_TINT), (restless, RESTLESS_TINT)):
        tinted[mask] = (1 - TINT) * tinted[mask] + TINT * np.array(tint)
    return {
        "picture": data_uri(jpeg(extraction.picture), "image/jpeg"),
        "tinted": data_uri(jpeg(tinted), "image/jpeg"),
        "size": job.videos[0].size,
        "has_ignored": ignored.any(),
        "has_restless": restless.any(),
    }
