"""A source's packets in a form that outlasts its connection, so that another thread can copy them at any time."""

import io
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import av
import numpy as np
from av.video.frame import PictureType

from vidstate.video.media.decoding import MAX_HELD_PACKETS, Decoder
from vidstate.video.media.encoding import TIME_BASE
from vidstate.video.media.scaling import Scaler, displayed_size, usual_colours

COPIED_CODECS = {"h264", "hevc", "mjpeg", "mpeg4", "vp9", "av1"}  # an MP4 file holds these
TICKS = TIME_BASE.denominator  # in a second
ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "g": "20", "threads": "1"}


class Piece(NamedTuple):
    time: float  # at which its picture is shown
    packet: av.Packet
    reel: "Reel"


class Reel:
    """One connection's packets. Pictures that come in none worth keeping, as a webcam's do, are encoded."""

    stream: av.VideoStream  # describes the packets, once there are any

    def __init__(self, decoder: Decoder | None) -> None:
        self._decoder, self._read = decoder, deque[av.Packet](maxlen=MAX_HELD_PACKETS)
        self._holder = av.open(io.BytesIO(), "w", format="mp4")  # never written: a closed input frees its streams
        self._size, self._turns = (0, 0), 0
        self._scaler: Scaler | None = None  # if it encodes
        self._latest: tuple[float, av.VideoFrame] | None = None
        if decoder:
            decoder.on_packet = self._read.append

    def pieces(self, picture: av.VideoFrame, own: float, time: float) -> list[Piece]:
        """Those up to this picture, whose time is `own` to its decoder."""
        if not self._holder.streams:
            self._take_form(picture)
        read, self._latest = [self._read.popleft() for _ in range(len(self._read))], (time, picture)
        if self._scaler:
            return self._encoded(self._scaler.image(picture), time)
        return [self._copied(packet, time - own) for packet in read]

    def image(self, pieces: Sequence[Piece], time: float, within: float) -> np.ndarray:
        """A picture of about `time`, upright and at full size. The pieces begin with the key frame before that."""
        if (latest := self._latest) and abs(latest[0] - time) <= within:  # that may be hundreds of frames back
            return Scaler(self._size).image(latest[1])
        codec = cast(av.VideoCodecContext, av.CodecContext.create(self.stream.codec_context.codec.canonical_name, "r"))
        codec.extradata, codec.thread_count, best = self.stream.codec_context.extradata, 1, None
        for packet in [*(piece.packet for piece in pieces), None]:
            with suppress(av.FFmpegError):
                best = next(reversed(codec.decode(packet)), best)
            if best and (best.pts or 0) >= time * TICKS:
                break
        if best is None:
            raise ValueError("none of its latest packets can be decoded")
        return np.rot90(Scaler(self._size[::-1] if self._turns % 2 else self._size).image(best), self._turns)

    def _take_form(self, first: av.VideoFrame) -> None:
        source = self._decoder.stream if self._decoder else None
        self._size = displayed_size(first, float((source and source.sample_aspect_ratio) or 1))
        is_unordered = source and source.codec_context.reorder_depth and any(each.pts is None for each in self._read)
        if source and source.codec_context.codec.canonical_name in COPIED_CODECS and not is_unordered:
            self.stream = self._holder.add_stream_from_template(source, opaque=True)
            self.stream.codec_context.width, self.stream.codec_context.height = first.width, first.height
            self._turns = round(first.rotation / 90)
        else:
            width, height = (side + side % 2 for side in self._size)
            self.stream = self._holder.add_stream("libx264", options=dict(ENCODING), width=width, height=height)
            self.stream.codec_context.time_base, self._scaler = TIME_BASE, Scaler((width, height))
            self.stream.codec_context.colorspace = usual_colours(height)
        self._holder.start_encoding()  # which gives the stream its codec's parameters

    def _copied(self, read: av.Packet, shift: float) -> Piece:
        assert self._decoder and read.time_base and read.dts is not None
        time = self._decoder.shown_at(read) + shift
        packet = av.Packet(bytes(read))
        packet.stream, packet.time_base, packet.is_keyframe = self.stream, TIME_BASE, read.is_keyframe
        lead = 0.0 if read.pts is None else (read.pts - read.dts) * float(read.time_base)
        packet.pts, packet.dts = round(time * TICKS), round((time - lead) * TICKS)
        packet.duration = round(TICKS / self._decoder.rate)
        return Piece(time, packet, self)

    def _encoded(self, image: np.ndarray, time: float) -> list[Piece]:
        picture = av.VideoFrame.from_numpy_buffer(image, format="rgb24")
        picture = picture.reformat(format="yuv420p", dst_colorspace=usual_colours(picture.height))
        picture.pts, picture.time_base, picture.pict_type = round(time * TICKS), TIME_BASE, PictureType.NONE
        return [Piece(time, packet, self) for packet in self.stream.encode(picture)]
