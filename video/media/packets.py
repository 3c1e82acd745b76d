"""A video's packets of picture and sound, undecoded, at the times that its frames have."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import av
from av.stream import Stream

from vidstate.video.media.containers import open_container
from vidstate.video.media.copying import picture_and_sound
from vidstate.video.media.decoding import Decoder, is_idr
from vidstate.video.media.frames import Video


class Timed(NamedTuple):
    packet: av.Packet
    is_picture: bool
    stored: float  # its decoding time, in seconds
    shown: float

    @property
    def is_key(self) -> bool:
        return self.is_picture and self.packet.is_keyframe

    @property
    def is_clean(self) -> bool:
        """Of a key frame: whether it is a whole picture, and not perhaps the start of a gradual refresh."""
        return self.packet.stream.codec_context.name != "h264" or is_idr(bytes(self.packet))


@contextmanager
def timed_packets(video: Video, start: float) -> Iterator[tuple[list[Stream], Iterator[Timed]]]:
    """The streams, and their packets as they are stored. The first picture is at `start`, also by their own stamps."""
    with (
        open_container(video.path) as container,
        closing((first := Decoder(container, video.rate)).pictures()) as shown,
    ):
        next(shown, None)
    with open_container(video.path) as container:
        yield picture_and_sound(container), _Demuxer(container, video.rate, origin=first.origin or 0.0).timed(start)


def coding(streams: Sequence[Stream]) -> list[tuple[object, ...]]:
    """The same for two files if the packets of one can follow those of the other."""
    forms = ("name", "extradata", "width", "height", "sample_rate", "channels")
    return [
        (each.index, each.time_base, *(getattr(each.codec_context, form, None) for form in forms)) for each in streams
    ]


class _Demuxer(Decoder):
    """Sound follows the picture's clock wherever that is mended."""

    def timed(self, start: float) -> Iterator[Timed]:
        self._sound: list[av.Packet] = []
        shift, mended = start - (self.origin or 0), 0.0
        for packet in self._retimed(self._packets()):
            if self._stamp is not None and self._stamped:
                mended = ((packet.dts or 0) - self._stamp) * self._tick
            yield from self._sounds(shift + mended)
            shown = start + self.shown_at(packet)
            if packet.pts is None:  # so that the copy's second 0 is this picture, and its sound keeps step
                packet.pts = round((shown - shift) / self._tick)
            if not self._has_dts:
                packet.dts = None
            yield _shifted(packet, shift, is_picture=True)
        yield from self._sounds(shift + mended)

    def _sounds(self, shift: float) -> Iterator[Timed]:
        sound, self._sound = self._sound, []
        return (_shifted(packet, shift, is_picture=False) for packet in sound if packet.pts is not None)

    def _demuxed(self) -> Iterator[av.Packet]:
        for packet in self._container.demux(picture_and_sound(self._container)):
            if packet.stream.index != self.stream.index:
                self._sound += [packet] if packet.size else []
            else:
                self._stamp = packet.pts if packet.dts is None else packet.dts
                self._has_dts = packet.dts is not None or packet.pts is None or not self._stamped
                yield packet


def _shifted(packet: av.Packet, seconds: float, is_picture: bool) -> Timed:
    tick = float(packet.time_base or 1)
    shown = packet.pts = (packet.pts or 0) + round(seconds / tick)
    if packet.dts is not None:
        packet.dts += round(seconds / tick)
    return Timed(packet, is_picture, (shown if packet.dts is None else packet.dts) * tick, shown * tick)
