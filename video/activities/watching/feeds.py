"""A source's frames or rows. One that can keep its reader waiting gives None every moment meanwhile."""

import time
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidstate.tables.names import is_table
from vidstate.tables.rows import STANDARD_INPUT
from vidstate.video.activities.columns import positions
from vidstate.video.activities.count_table import stream_counts
from vidstate.video.activities.events.front_end import ANALYSED_RATE, FrontEnd
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.watching.names import Source
from vidstate.video.activities.watching.settings import Settings
from vidstate.video.media.frames import open_video
from vidstate.video.media.polling import polled
from vidstate.video.media.shots import Shooter, Shot
from vidstate.video.media.streams import Outage, exists, is_live, live_shots, public_name

QUEUED_ROWS = 1_000


class Row(NamedTuple):
    time: float
    counts: np.ndarray
    columns: tuple[str, ...]
    arrival: float | None  # by this machine's clock, if the table is a pipe


News = Shot | Row | Outage | None


def feed(source: Source, scene: Scene | None, settings: Settings) -> Generator[News]:
    address = source.address
    if not (is_live(address) or address == STANDARD_INPUT or exists(address)):
        if public_name(address) == address:
            raise ValueError(f"{address}: there is no such file, folder or camera")
        raise ValueError(f"{source.label}: there is no such file, folder or camera, and it is not a well-formed URL")
    if is_live(address) or not (address == STANDARD_INPUT or is_table(address)):
        yield from _shots(source, scene, settings)
    elif Path(address).is_file():
        yield from _rows(address, scene, is_piped=False)
    else:
        yield from polled(_rows(address, scene, is_piped=True), QUEUED_ROWS)


def _rows(address: str, scene: Scene | None, is_piped: bool) -> Generator[Row]:
    own, rows = stream_counts(address, scene.segmenter.columns if scene else ())
    columns = scene.segmenter.columns if scene else own
    order = positions(columns, own, "the scene")
    for seconds, counts in rows:
        yield Row(seconds, counts[order], columns, time.time() if is_piped else None)


def _shots(source: Source, scene: Scene | None, settings: Settings) -> Generator[News]:
    known = scene.front_end if scene else None
    if scene and known is None:
        raise ValueError("the scene was learnt from count tables, so it cannot read video")
    rate = known.rate if known else ANALYSED_RATE
    shooter = Shooter(lambda size: (known or FrontEnd.for_camera(size)).size, rate, settings.store is not None)
    if is_live(source.address):
        patience = {"timeout": settings.timeout, "give_up": settings.give_up}
        yield from live_shots(source.address, source.label, shooter, **patience, is_patient=not settings.is_alone)
    else:
        video = open_video(source.address, settings.fps)
        yield from shooter.of_video(video)
