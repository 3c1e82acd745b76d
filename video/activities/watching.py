"""`watch`: a source's breakpoints, each as soon as it is known."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vidstate.tables.names import is_table
from vidstate.video.activities.columns import positions
from vidstate.video.activities.count_table import stream_counts
from vidstate.video.activities.events.classes import scene_vectors
from vidstate.video.activities.scene import Scene, check_scene
from vidstate.video.activities.segmenters.protocol import Message, Segmenter
from vidstate.video.activities.segmenters.spans import Intervals
from vidstate.video.activities.view import ViewFinder
from vidstate.video.media.frames import Frame, Video, open_video
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.streams import is_live, live_frames, public_name

TIME_DECIMALS = 3
TIMES = ("time", "end", "reported")

TimedCounts = Iterator[tuple[float, float, np.ndarray]]  # when a row became known, its own time, and its counts


def watch(
    source: str | os.PathLike[str] | int,
    scene: Scene,
    *,
    fps: float | None = None,
    timeout: float = 10.0,
    give_up: float = math.inf,
) -> Iterator[Message]:
    """Follow a video, a camera, an RTSP or HTTP stream or a count table, and yield a message for each change.

    A message has a `type` ("start", "breakpoint", "state", "burst" or "end"), its `time`, and the time at which it was
    `reported`, in seconds from the first frame or row. A stream that is silent for `timeout` seconds is opened again,
    until `give_up` seconds have passed without a frame.
    """
    check_scene(scene)
    if not (0 < timeout < math.inf and give_up >= 0):
        raise ValueError("the timeout must be above zero, and the time to give up zero or more")
    source = str(source)
    if not is_live(source) and (source == "-" or is_table(source)):
        return _messages(_table_rows(source, scene.segmenter), scene.segmenter)
    return _messages(_video_rows(source, scene, fps, timeout, give_up), scene.segmenter)


def _messages(rows: TimedCounts, segmenter: Segmenter) -> Iterator[Message]:
    follower, spans, now = segmenter.follower(), Intervals(), 0.0
    for now, time, counts in rows:
        for span in spans.update(time, counts):
            yield from (_rounded(message, now) for message in follower.update(span))
    last = [message for span in spans.finish() for message in follower.update(span)]
    yield from (_rounded(message, now) for message in [*last, *follower.finish(), {"type": "end", "time": now}])


def _rounded(message: Message, now: float) -> Message:
    message = message | {"reported": now}
    return {name: round(float(value), TIME_DECIMALS) if name in TIMES else value for name, value in message.items()}


def _table_rows(source: str, segmenter: Segmenter) -> TimedCounts:
    columns, rows = stream_counts(source, segmenter.columns)
    order = positions(segmenter.columns, columns, "the scene")
    return ((time, time, counts[order]) for time, counts in rows)


def _video_rows(source: str, scene: Scene, fps: float | None, timeout: float, give_up: float) -> TimedCounts:
    front_end = scene.front_end
    if front_end is None:
        raise ValueError("the scene was learnt from count tables, so it cannot read video")
    videos = []
    if is_live(source):
        frames = live_frames(source, front_end.size, front_end.rate, timeout=timeout, give_up=give_up)
    elif not Path(source).exists():
        raise ValueError(f"{public_name(source)}: there is no such file, folder or camera")
    else:
        videos = [open_video(source, fps)]
        frames = videos[0].frames(front_end.size, rate=front_end.rate)

    def counted(rows: np.ndarray) -> np.ndarray:
        return scene_vectors(front_end, scene.classes, rows, np.zeros(len(rows), int), 1)[0][0]

    detector, now = front_end.detector(), 0.0
    with single_threaded:
        for frame in _checked(frames, scene, public_name(source), videos):  # its events may come some seconds late
            now = frame.time
            yield from ((now, time, counted(rows)) for time, rows in detector.update(frame))
    yield from ((now, time, counted(rows)) for time, rows in detector.finish())


def _checked(frames: Iterator[Frame], scene: Scene, label: str, videos: list[Video]) -> Iterator[Frame]:
    """The frames, with a warning after the first few seconds if they are another camera's."""
    finder = ViewFinder()
    for frame in frames:
        finder.add(frame)
        yield frame
        if finder.is_ready:
            break
    scene.check_camera(label, videos, finder.view)
    yield from frames
