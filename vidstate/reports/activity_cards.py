"""Each segment and burst as the activity report shows it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from vidstate.reports.page import colour, data_uri
from vidstate.video.activities.clock import stopwatch
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.clip_index import CLIPS_FOLDER
from vidstate.video.activities.review.entries import Entry, list_entries

EMBEDDED_BYTES = 12_000_000  # of thumbnails; the rest are linked, so that the page stays quick
MAIN_COLUMNS = 3
LEAST_SHARE = 0.05
IDLE_COLOUR, BURST_COLOUR, NO_DATA_COLOUR = "#c3cad3", "#1c232b", "#6b7480"


@dataclass
class Card:
    anchor: str
    recording: Recording
    entry: Entry
    clip: str | None
    thumbnail: Path | None
    picture: str | None  # the thumbnail's address

    @property
    def colour(self) -> str:
        if self.entry.active:
            return state_colour(self.entry.state or 1)
        return BURST_COLOUR if self.entry.is_burst else IDLE_COLOUR if self.entry.has_data else NO_DATA_COLOUR

    @property
    def when(self) -> str:
        return f"{moment(self.recording, self.entry.start)} – {moment(self.recording, self.entry.end)}"

    @property
    def place(self) -> str:
        """Where a player finds it: the time within its own file, and that file's name where there are several."""
        extraction, paths = self.recording.reading.extraction, self.recording.paths
        if extraction is None or len(paths) == 1:
            return f"{stopwatch(self.entry.start)} into the file" if self.recording.clock and extraction else ""
        index = int(np.searchsorted(extraction.starts, self.entry.start, side="right")) - 1
        return f"{stopwatch(self.entry.start - extraction.starts[index])} into {paths[index].name}"

    @property
    def mix(self) -> list[tuple[str, float]]:
        shares, columns = self.entry.mean / (self.entry.mean.sum() or 1), self.recording.counts.columns
        return [(columns[i], shares[i]) for i in np.argsort(-shares)[:MAIN_COLUMNS] if shares[i] >= LEAST_SHARE]


def state_colour(state: int) -> str:
    return colour(state - 1)


def moment(recording: Recording, seconds: float) -> str:
    return recording.clock.at(seconds).strftime("%H:%M:%S") if recording.clock else stopwatch(seconds)


def make_cards(recordings: Sequence[Recording], output: Path) -> list[list[Card]]:
    cards = [
        [_card(number, recording, entry, output) for entry in list_entries(recording)]
        for number, recording in enumerate(recordings, 1)
    ]
    _embed_thumbnails([card for group in cards for card in group])
    return cards


def _card(number: int, recording: Recording, entry: Entry, output: Path) -> Card:
    clip, thumbnail = (Path(recording.name, CLIPS_FOLDER, entry.name + suffix) for suffix in (".mp4", ".jpg"))

    def address(path: Path) -> str | None:
        return quote(os.fsencode(path.as_posix())) if (output / path).is_file() else None

    picture = address(thumbnail)
    return Card(
        f"r{number}-{entry.name}", recording, entry, address(clip), output / thumbnail if picture else None, picture
    )


def _embed_thumbnails(cards: list[Card]) -> None:
    room = EMBEDDED_BYTES
    for card in sorted(cards, key=lambda card: (not card.entry.active, not card.entry.is_burst)):
        if card.thumbnail and room > 0:
            card.picture = data_uri(card.thumbnail.read_bytes(), "image/jpeg")
            room -= len(card.picture)
