"""Packets written to a new file as they are, with no decoding."""

import io
import math
import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
from av.container import InputContainer
from av.stream import Stream

from vidstate.video.media.decoding import FALLBACK_RATE, video_stream

FORMATS = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov", ".nut": "nut"}  # browsers play the first


def picture_and_sound(container: InputContainer) -> list[Stream]:
    """The streams that a copy should hold."""
    return [video_stream(container), *(stream for stream in container.streams.audio if stream.codec_context)]


def copy_suffix(streams: Sequence[Stream]) -> str:
    """That of the first format which can hold them all."""
    codecs = [stream.codec_context.name for stream in streams]
    for suffix, name in FORMATS.items():
        with av.open(io.BytesIO(), "w", format=name) as container:
            if container.supported_codecs.issuperset(codecs):
                return suffix
    raise ValueError(f"its streams ({', '.join(codecs)}) fit in no MP4, Matroska, QuickTime or NUT file")


class Copier:
    """Writes a file in the format of `copy_suffix`, whatever the path's own suffix.

    Second 0 is the first packet, which should be a key frame. What is shown before that is left out, as is
    sound that goes back in time.
    """

    def __init__(self, path: str | os.PathLike[str], streams: Sequence[Stream]) -> None:
        self._container = av.open(f"file:{Path(path).absolute()}", "w", format=FORMATS[copy_suffix(streams)])
        self._streams = {each.index: self._container.add_stream_from_template(each, opaque=True) for each in streams}
        for each in streams:
            if each.codec_context.codec_tag == "hvc1":  # the only tag of HEVC that Apple's players accept
                self._streams[each.index].codec_context.codec_tag = "hvc1"
        self._origin: Fraction | None = None
        self._last: dict[int, int] = {}  # each stream's latest decoding time

    def write(self, packet: av.Packet) -> None:
        """The packet itself is left as it was."""
        index, tick = packet.stream.index, packet.time_base
        shown = packet.dts if packet.pts is None else packet.pts
        if shown is None or tick is None:
            return
        self._origin = shown * tick if self._origin is None else self._origin
        origin = round(self._origin / tick)
        if shown < origin or (packet.stream.type != "video" and shown <= self._last.get(index, -math.inf)):
            return
        stored = shown - _reordering(packet) if packet.dts is None and index not in self._last else packet.dts
        earliest = self._last[index] + 1 if index in self._last else stored
        self._last[index] = stored = max(time for time in (stored, earliest) if time is not None)
        copy = av.Packet(bytes(packet))
        copy.stream, copy.time_base, copy.duration = self._streams[index], tick, packet.duration
        copy.dts, copy.pts, copy.is_keyframe = stored - origin, max(shown, stored) - origin, packet.is_keyframe
        self._container.mux(copy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._container.close()


def _reordering(packet: av.Packet) -> int:
    """How many ticks before its turn a stream's first picture is stored. Matroska does not say."""
    stream = packet.stream
    if not isinstance(stream, av.VideoStream):
        return 0
    return round(stream.codec_context.reorder_depth / (stream.guessed_rate or FALLBACK_RATE) / (stream.time_base or 1))
