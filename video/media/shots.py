"""Frames to analyse, each with the packets from which a clip of it can be made."""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import av

from vidstate.video.media.containers import open_container
from vidstate.video.media.decoding import Decoder
from vidstate.video.media.frames import Frame, Outcome, Video
from vidstate.video.media.reels import Piece, Reel
from vidstate.video.media.scaling import Scaler, Size, displayed_size
from vidstate.video.media.schedule import EVERYTHING


class Shot(NamedTuple):
    frame: Frame
    size: Size  # of the source's first picture, as displayed
    arrival: float | None  # by this machine's clock, if the source is live
    pieces: list[Piece]  # those read since the shot before


class Shooter:
    """Makes one source's shots, over any number of connections."""

    def __init__(self, fit: Callable[[Size], Size], rate: float, keeps_packets: bool = False) -> None:
        """`fit` gives the frames' size from the source's own, and `rate` is the most frames a second."""
        self.rate, self._fit, self._keeps_packets = rate, fit, keeps_packets
        self._scaler: Scaler | None = None
        self._size, self._pixel_aspect = (0, 0), 1.0
        self._reel = Reel(None) if keeps_packets else None

    def attached(self, decoder: Decoder) -> Decoder:
        """The pictures that follow are this decoder's."""
        self._pixel_aspect = float(decoder.stream.sample_aspect_ratio or 1)
        self._reel = Reel(decoder) if self._keeps_packets else None
        return decoder

    def shot(self, picture: av.VideoFrame, own: float, time: float, arrival: float | None = None) -> Shot:
        """`own` is the decoder's time for the picture, and `time` the source's."""
        if self._scaler is None:
            self._size = displayed_size(picture, self._pixel_aspect)
            self._scaler = Scaler(self._fit(self._size))
        pieces = self._reel.pieces(picture, own, time) if self._reel else []
        return Shot(Frame(time, self._scaler.image(picture)), self._size, arrival, pieces)

    def of_video(self, video: Video) -> Iterator[Shot]:
        outcome = Outcome()
        if video.path.is_dir():
            yield from (self.shot(image, own, own) for own, image in video.pictures(EVERYTHING, self.rate, outcome))
        else:
            with open_container(video.path) as container:
                decoder = self.attached(Decoder(container, video.rate))
                yield from (self.shot(picture, own, own) for own, picture in decoder.pictures(rate=self.rate))
                outcome.damage = decoder.damage
        if outcome.damage:
            warnings.warn(f"{video.path}: {outcome.damage}", stacklevel=2)
