"""A video as its key frames and the sizes of the packets between them, which cost a small part of decoding it."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import av

from vidstate.video.media.containers import open_container
from vidstate.video.media.decoding import Decoder
from vidstate.video.media.frames import TIME_SLACK, Frame, Outcome, Video
from vidstate.video.media.scaling import Scaler, Size
from vidstate.video.media.schedule import Span

BATCH = 8  # key frames decoded side by side


class Stretch(NamedTuple):
    """From one key frame to the next."""

    first: Frame
    last: Frame
    times: list[float]  # of the frames from the first, and before the last
    sizes: list[int]  # in bytes, of the packets between the two


class Stored(NamedTuple):
    time: float
    size: int
    is_key: bool
    picture: av.VideoFrame | None = None  # of a key frame, unless it is damaged


class Run(NamedTuple):
    key: Frame | None
    others: list[Stored]  # up to the next key frame, as they are stored


def stretches(video: Video, span: Span, size: Size, spacing: float) -> Generator[Stretch]:
    """Those that lie within the span, between sound key frames. Keys closer than `spacing` count as other frames."""
    read = _images if video.path.is_dir() else _packets
    with closing(read(video, span, spacing)) as stored:
        for run, after in pairwise(_runs(stored, Scaler(size))):
            if run.key and after.key and run.key.time < after.key.time:
                # An open GOP stores its last frames after the next key frame.
                own = [each for each in run.others + after.others if run.key.time < each.time < after.key.time]
                times = sorted({each.time for each in own})
                yield Stretch(run.key, after.key, [run.key.time, *times], [each.size for each in own])


def _runs(stored: Iterator[Stored], scaler: Scaler) -> Iterator[Run]:
    run = Run(None, [])
    for each in stored:
        if each.is_key:
            yield run
            run = Run(Frame(each.time, scaler.image(each.picture)) if each.picture else None, [])
        else:
            run.others.append(each)
    yield run


def _images(video: Video, span: Span, spacing: float) -> Generator[Stored]:
    every, before = math.floor(spacing * video.rate), None
    if every < 2:  # there would be nothing between them
        return
    for time, picture in video.pictures([span], video.rate / every, Outcome()):
        number = round(time * video.rate)
        yield from (Stored(each / video.rate, 0, False) for each in range(number if before is None else before, number))
        yield Stored(time, 0, True, picture)
        before = number


def _packets(video: Video, span: Span, spacing: float) -> Generator[Stored]:
    with open_container(video.path) as container:
        opener = Decoder(container, video.rate)
        next(opener.pictures(), None)
    with open_container(video.path) as container:
        decoder = Decoder(container, video.rate, origin=opener.origin)
        listed, keys, due = list[Stored](), dict[int, av.Packet](), span[0]
        for packet in filter(None, decoder.packets([span])):
            time = decoder.shown_at(packet)
            if time >= span[1]:
                break
            is_key = packet.is_keyframe and time >= due
            if is_key:
                keys[len(listed)], due = packet, time + spacing - TIME_SLACK
            listed.append(Stored(time, packet.size, is_key or packet.is_corrupt))
            if len(keys) == BATCH:
                yield from _with_pictures(listed, keys, decoder)
                listed, keys = [], {}
        yield from _with_pictures(listed, keys, decoder)


def _with_pictures(listed: list[Stored], keys: dict[int, av.Packet], decoder: Decoder) -> Iterator[Stored]:
    """Without the frames between them, a decoder may drop key frames as out of order. Those get a second try, alone."""
    for number, packet in keys.items():
        packet.pts = number  # by which its picture is known

    def decoded(*packets: av.Packet) -> dict[int | None, av.VideoFrame]:
        pictures = (picture for packet in (*packets, None) for picture in decoder.decode(packet))
        return {picture.pts: picture for picture in pictures if not picture.is_corrupt}

    pictures = decoded(*keys.values())
    for number, stored in enumerate(listed):
        if number in keys:
            stored = stored._replace(picture=pictures.get(number) or decoded(keys[number]).get(number))
        yield stored
