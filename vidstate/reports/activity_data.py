"""What the activity report's scripts are given: each recording with its entries and clips, and what stands out."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from markupsafe import Markup

from vidstate.reports.activity_search import motion_index
from vidstate.reports.activity_timeline import timeline
from vidstate.reports.page import PALETTE, data_uri
from vidstate.video.activities.pipeline import Activity
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.clip_index import CLIPS_FOLDER, read_clips
from vidstate.video.activities.review.entries import Entry, list_entries, rank_unusual
from vidstate.video.activities.review.moments import Moment
from vidstate.video.activities.review.stills import still_times

UNUSUAL = 6  # segments put first, but never more than half of them, unless they are unfamiliar
EMBEDDED_BYTES = 2_000_000  # of thumbnails; the rest are linked, so that the page stays quick
MAIN_COLUMNS = 3
LEAST_SHARE = 0.05
UNSAFE_IN_SCRIPT = re.compile("[<\ud800-\udfff]")

Json = dict[str, Any]


def page_data(result: Activity, output: Path, moments: Sequence[Moment], columns: Sequence[str]) -> Markup:
    """As JSON for a script element. `columns` are what the page calls those of the counts."""
    recordings, pictures = result.recordings, _Pictures(output)
    entries = [list_entries(recording) for recording in recordings]
    numbers = {recording.name: number for number, recording in enumerate(recordings)}
    data = {
        "palette": PALETTE,
        "moments": [_moment(each, numbers[each.recording], recordings, pictures) for each in moments],
        "recordings": [
            _recording(recording, own, len(recordings), pictures)
            for recording, own in zip(recordings, entries, strict=True)
        ],
        "unusual": _unusual(entries, columns),
        "labels": [] if result.labels is None else result.labels.to_dict("records"),
        "motion": motion_index(recordings),
    }
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    text = text.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")  # names read in an ASCII locale
    return Markup(UNSAFE_IN_SCRIPT.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


class _Pictures:
    """The addresses of thumbnails. The first are embedded, so that the page shows them even when it is sent alone."""

    def __init__(self, output: Path) -> None:
        self.output, self._room = output, EMBEDDED_BYTES

    def address(self, recording: Recording, name: str, embed: bool) -> str | None:
        path = self.output / recording.name / CLIPS_FOLDER / f"{name}.jpg"
        if not path.is_file():
            return None
        if not embed or self._room <= 0:
            return _address(recording, path.name)
        embedded = data_uri(path.read_bytes(), "image/jpeg")
        self._room -= len(embedded)
        return embedded


def _address(recording: Recording, file: str) -> str:
    return quote(os.fsencode(f"{recording.name}/{CLIPS_FOLDER}/{file}"))


def _recording(recording: Recording, entries: Sequence[Entry], recordings: int, pictures: _Pictures) -> Json:
    """Its `clock` pairs offsets with the time that a clock on the wall showed, as if that were UTC."""
    extraction, clock, videos = recording.reading.extraction, recording.clock, recording.reading.source.videos
    walls = [start.replace(tzinfo=UTC).timestamp() for start in clock.starts] if clock else []
    starts = extraction.starts.tolist() if extraction else []
    return {
        "name": recording.name,
        "aliases": recording.reading.source.aliases[:2],  # the others would tell of the folders above it
        "identity": _identity(recording),
        "start": recording.offset,
        "end": recording.end,
        "size": videos[0].size if videos else None,
        "clock": list(zip(clock.offsets, walls, strict=True)) if clock else None,
        "parts": len(recording.paths),
        "files": [(start, video.path.name) for start, video in zip(starts, videos, strict=False)],
        "entries": [_entry(recording, entry, pictures) for entry in entries],
        "clips": [
            clip._asdict() | {"file": _address(recording, clip.file)}
            for clip in read_clips(pictures.output / recording.name / CLIPS_FOLDER)
        ],
        **timeline(recording, recordings),
    }


def _identity(recording: Recording) -> str:
    """What the browser keeps a recording's edits under: the same in every run on it, and no other recording's."""
    return hashlib.sha256(os.fsencode(recording.name + recording.reading.source.identity)).hexdigest()[:20]


def _entry(recording: Recording, entry: Entry, pictures: _Pictures) -> Json:
    listed: Json = {"name": entry.name, "start": entry.start, "end": entry.end, "state": entry.state}
    if entry.active:
        listed |= {"label": entry.label, "novel": entry.is_novel, "confidence": round(entry.confidence or 0, 2)}
    if entry.is_dismissed:
        listed["dismissed"] = True
    if entry.shows_motion and recording.reading.job is None:
        shares, columns = entry.mean / (entry.mean.sum() or 1), recording.counts.columns
        main = [index for index in np.argsort(-shares)[:MAIN_COLUMNS] if shares[index] >= LEAST_SHARE]
        listed["mix"] = [(columns[index], round(float(shares[index]), 2)) for index in main]
    if picture := pictures.address(recording, entry.name, embed=entry.shows_motion):
        listed |= {"picture": picture, "stills": still_times(recording, entry).tolist()}
    return listed


def _moment(moment: Moment, number: int, recordings: Sequence[Recording], pictures: _Pictures) -> Json:
    return {
        "recording": number,
        "start": float(moment.start),
        "end": float(moment.end),
        "time": float(moment.time),
        "box": [float(edge) for edge in moment.box],
        "picture": pictures.address(recordings[number], moment.name, embed=True),
    }


def _unusual(entries: Sequence[Sequence[Entry]], columns: Sequence[str]) -> list[Json]:
    places = [(number, entry) for number, own in enumerate(entries) for entry in own if entry.active]
    active = [entry for _, entry in places]
    most = max(min(UNUSUAL, len(active) // 2), sum(entry.is_novel for entry in active))
    return [
        {"recording": places[index][0], "start": active[index].start, "end": active[index].end, "reason": reason}
        for index, reason in rank_unusual(active, columns)[:most]
    ]
