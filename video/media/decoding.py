"""Pictures with true times from an open container, through damage, missing timestamps and clocks that restart."""

import math
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from fractions import Fraction

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from vidstate.video.media.scaling import usual_colours
from vidstate.video.media.schedule import EVERYTHING, Floor, Span, Timetable, interval_of, no_floor, thinned

MAX_SIDE = 16_384  # pixels; twice the width of 8K video
FALLBACK_RATE = 25  # frames a second, for a stream that states none
RESTART_SECONDS = 1.0  # a clock that falls back by more has restarted; by less, it only jitters
TIME_DECIMALS = 6
ROUNDING = 10.0**-TIME_DECIMALS
LEAST_STEP = 1e-3  # seconds between two pictures that claim one time
REORDER_SECONDS = 1.0  # how long before its turn a picture may be stored, at most
RECENT_PACKETS = 16  # H.264 reorders no further
MAX_HELD_PACKETS = 2_000  # bounds the memory for a stream without key frames
SHORTEST_SEEK, LONGEST_SEEK = 10.0, 1e8  # seconds: a shorter wait is read through, and a longer might overflow
MAX_FAILED_READS = 100  # in a row, before the rest of a file is given up
MISSING_SECONDS = 2.0  # a shortfall against the header's duration that means the file was cut
UNTAGGED = 2  # a colour space that is not stated
IDR = 5  # the type of an H.264 unit that holds a slice of an IDR picture
IDR_IN_STREAM = re.compile(rb"\x00\x00\x01[\x25\x45\x65]")  # a start code, and such a unit's header

Pictures = Generator[tuple[float, av.VideoFrame]]


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise ValueError(f"its frames are {width}×{height}, and the limit is {MAX_SIDE:,} pixels on a side")


def video_stream(container: InputContainer) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise ValueError("it has no video stream")
    if streams[0].codec_context is None:
        raise ValueError("there is no decoder for its video stream")
    check_size(streams[0].codec_context.width, streams[0].codec_context.height)
    return streams[0]


def is_idr(data: bytes) -> bool:
    """Whether an H.264 packet ends all prediction from earlier pictures, which not every key frame does."""
    place, kinds = 0, set()
    while place + 4 < len(data):  # MP4 and Matroska give the length of each unit
        kinds.add(data[place + 4] & 0x1F)
        place += 4 + int.from_bytes(data[place : place + 4])
    return IDR in kinds if place == len(data) else bool(IDR_IN_STREAM.search(data))


class Decoder:
    """One pass over a container's video. Afterwards `end` is how far it reached, and `damage` what was wrong."""

    def __init__(
        self, container: InputContainer, fps: float | None = None, *, live: bool = False, origin: float | None = None
    ) -> None:
        """`origin` is the first picture's stamp, in seconds, if another pass has found it."""
        self.stream = video_stream(container)
        self._codec = self.stream.codec_context
        self._codec.thread_type = "SLICE" if live else "AUTO"  # a thread for each frame would delay a live picture
        stamped = Flags.no_timestamps not in Flags(container.format.flags)
        self.rate = float((None if stamped else fps) or self.stream.guessed_rate or FALLBACK_RATE)
        self.end = 0.0
        self.key_times: list[float] = []  # of the key frames within the spans
        self.on_packet: Callable[[av.Packet], None] = lambda packet: None  # is shown each, whether decoded or not
        self._container = container
        self._live = live
        self._stamped = stamped
        self._tick = float(self.stream.time_base or Fraction(1, av.time_base))
        # AVI files and bare streams do not say when a picture is shown, but it leaves the decoder in its turn.
        self._by_decoding_time = not stamped or container.format.name == "avi"
        self.origin = origin
        self._can_skip = False
        self._recent: deque[float] = deque(maxlen=RECENT_PACKETS)
        self._faults = 0
        self._finished = False

    @property
    def stated_duration(self) -> float | None:
        if self.stream.duration:
            return self.stream.duration * self._tick
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def damage(self) -> str | None:
        # The container's duration covers its sound too, which may run on after the picture.
        stated = self.stated_duration if self.stream.duration or len(self._container.streams) == 1 else None
        if self._finished and stated and stated - self.end > max(MISSING_SECONDS, 2 / self.rate):
            return f"the file is cut short: it stops at {self.end:.0f} s of {stated:.0f} s"
        if self._faults:
            return f"the file is damaged or cut short: at least {self._faults} of its frames could not be read in full"
        return None

    def pictures(
        self, spans: Sequence[Span] = EVERYTHING, rate: float | None = None, floor: Floor = no_floor
    ) -> Pictures:
        """The pictures within `spans`, at most `rate` a second, timed from the container's first. The times rise."""
        yield from thinned(self._pictures(spans, rate, floor), rate)

    def packets(self, spans: Sequence[Span], floor: Floor = no_floor) -> Iterator[av.Packet | None]:
        """Those that the spans need, and all that follow the last. None stands for a break, or the end."""
        return self._needed(self._retimed(self._packets()), Timetable(spans, floor))

    def shown_at(self, packet: av.Packet) -> float:
        """The time of a packet's picture, once the origin is known. With no stamp, it is right to a few frames."""
        if packet.pts is None:
            return self._seconds(packet.dts or 0) + self._codec.reorder_depth / self.rate
        return self._seconds(packet.pts)

    def _seconds(self, stamp: int) -> float:
        return -math.inf if self.origin is None else round(stamp * self._tick - self.origin, TIME_DECIMALS)

    def _pictures(self, spans: Sequence[Span], rate: float | None, floor: Floor) -> Pictures:
        schedule = Timetable(spans, floor)
        time = -1 / self.rate
        packets = self.packets(spans, floor)
        for packet in self._sparing(packets, rate) if rate else packets:
            for picture in self.decode(packet):
                time = self._time_of(picture, time)
                wait = schedule.wait(time)
                if wait == math.inf:
                    self.end = time
                    return
                self.end = max(self.end, time + self._duration_of(picture))
                if not wait:
                    if picture.key_frame and not self._live:
                        self.key_times.append(time)
                    check_size(picture.width, picture.height)
                    yield time, picture
        self._finished = True

    def _packets(self) -> Iterator[av.Packet]:
        for _ in range(MAX_FAILED_READS):
            try:
                yield from (packet for packet in self._demuxed() if packet.size)
                return
            except av.FFmpegError:
                if self._live:
                    raise
                self._faults += 1

    def _demuxed(self) -> Iterator[av.Packet]:
        return self._container.demux(self.stream)

    def _retimed(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Give every packet a decoding time, and carry the count on where the recorder's clock restarted."""
        step = 1 / self.rate / self._tick
        shift, last = 0.0, None
        for packet in packets:
            expected = 0.0 if last is None else last + step
            stamp = packet.pts if packet.dts is None else packet.dts
            if stamp is None or not self._stamped:
                last = expected
            else:
                if last is not None and stamp + shift < last - max(RESTART_SECONDS / self._tick, 4 * step):
                    shift = expected - stamp
                last = stamp + shift
            packet.dts = round(last)
            packet.pts = None if packet.pts is None or self._by_decoding_time else round(packet.pts + shift)
            self.on_packet(packet)
            yield packet

    def _needed(self, packets: Iterator[av.Packet], schedule: Timetable) -> Iterator[av.Packet | None]:
        """Leave out each run from one key frame to the next that no span needs. Unlike a seek, this suits any file."""
        held: list[av.Packet] = []
        margin, sought = 0.0, -math.inf
        for packet in packets:
            margin = max(margin, self._lead_of(packet))
            earliest = self._seconds(packet.dts or 0) - margin  # of the pictures still to come
            wait = schedule.wait(earliest) if earliest > 0 else 0.0
            shown = earliest + 2 * margin if packet.pts is None else self._seconds(packet.pts)
            spare = earliest + wait - shown if 0 < wait < math.inf else -math.inf  # before the next wanted picture
            if packet.is_keyframe and spare > -2 * LEAST_STEP:
                is_clean = self._codec.name != "h264" or is_idr(bytes(packet))
                # Any other key frame may only start a gradual refresh, so the run before it stays.
                last_run = max((number for number, each in enumerate(held) if each.is_keyframe), default=0)
                if dropped := len(held) if is_clean else last_run:
                    del held[:dropped]
                    yield None
                if is_clean and spare > SHORTEST_SEEK and shown > sought and self._is_indexed():
                    yield None
                    sought = shown + min(spare, LONGEST_SEEK)
                    self._container.seek(round((sought + (self.origin or 0)) / self._tick), stream=self.stream)
                    continue
            held.append(packet)
            if spare < 2 * ROUNDING or len(held) > MAX_HELD_PACKETS:
                yield from held
                held.clear()
        yield from held
        yield None

    def _is_indexed(self) -> bool:
        """Whether an index gives the time and place of every picture, as a whole MP4 file's does, so a seek is safe."""
        index = self.stream.index_entries
        is_complete = not self._by_decoding_time and 0 < len(index) == self.stream.frames
        return is_complete and index[-1].pos + index[-1].size <= (self._container.size or 0)

    def _lead_of(self, packet: av.Packet) -> float:
        """How long before its turn a picture is stored, with two frames to spare."""
        if packet.pts is None or packet.dts is None:
            return REORDER_SECONDS
        return min(abs(packet.pts - packet.dts) * self._tick + 2 / self.rate, REORDER_SECONDS)

    def _sparing(self, packets: Iterator[av.Packet | None], rate: float) -> Iterator[av.Packet | None]:
        """A picture that would be thinned out is not decoded, unless a wanted one may be predicted from it."""
        spare: list[av.Packet] = []
        for packet in packets:
            is_spare = bool(packet and self._can_skip and self._is_spare(packet, rate))
            if packet and is_spare and not self._live:
                spare.append(packet)
                continue
            if spare and not (packet and packet.is_keyframe and is_idr(bytes(packet))):
                self._codec.skip_frame = "NONREF"
                yield from spare
            spare.clear()
            self._codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
            yield packet

    def _is_spare(self, packet: av.Packet, rate: float) -> bool:
        if packet.pts is None:
            return False
        time = self._seconds(packet.pts)
        interval = interval_of(time, rate)
        is_spare = any(other < time and interval_of(other, rate) == interval for other in self._recent)
        self._recent.append(time)
        if is_spare:
            self.end = max(self.end, time + self._duration_of(packet))
        return is_spare

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """Decode a packet or, given None, drain the decoder and leave it ready for a key frame."""
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            self._faults += 1
            pictures = []
        if packet is None:
            self._codec.flush_buffers()
        for picture in pictures if self._codec.name != "tiff" else ():  # which is BT.601 at any size
            if picture.colorspace == UNTAGGED and not picture.format.is_rgb:
                picture.colorspace = usual_colours(picture.height)
        self._faults += any(picture.is_corrupt for picture in pictures) or bool(packet and packet.is_corrupt)
        return pictures

    def _time_of(self, picture: av.VideoFrame, previous: float) -> float:
        stamp = picture.dts if picture.pts is None else picture.pts
        if stamp is None:
            return previous + 1 / self.rate
        if self.origin is None:
            self.origin = stamp * self._tick
            # Other codecs may predict from pictures that they mark as spare, and half of a picture is never spare.
            self._can_skip = self._codec.name == "h264" and not picture.interlaced_frame
        return max(self._seconds(stamp), previous + LEAST_STEP)

    def _duration_of(self, picture: av.VideoFrame | av.Packet) -> float:
        return picture.duration * self._tick if picture.duration and self._stamped else 1 / self.rate
