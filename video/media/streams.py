"""Frames from a camera or a network stream, through stalls and lost connections. No message holds a password."""

import errno
import math
import queue
import re
import ssl
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from vidstate.video.media.containers import open_input
from vidstate.video.media.decoding import Decoder
from vidstate.video.media.fetching import TLS_HINT, stalled
from vidstate.video.media.frames import Frame, Size, as_frames, stream_frames
from vidstate.video.media.hls import Follower, Pipe
from vidstate.video.media.schedule import JITTER

URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?][^@]*)?")
SCHEMES = ("rtsp", "rtsps", "http", "https")
NETWORK_PROTOCOLS = "http,https,httpproxy,tcp,udp,rtp,tls,crypto"  # a server cannot name a local file
PLAYLIST_FORMATS = {"hls", "dash", "imf", "concat"}  # FFmpeg would fetch what these name without our TLS settings
MEDIA_ONLY = {"format_whitelist": ",".join(sorted(av.formats_available - PLAYLIST_FORMATS))}
CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
BRIEF_PROBE = {"analyzeduration": "1000000", "fpsprobesize": "0"}  # FFmpeg would otherwise study a stream for 5 s
FIRST_RETRY, LONGEST_RETRY = 0.5, 10.0  # seconds between attempts to reconnect
QUEUED_FRAMES = 50  # lets a live source run on while a model compiles


def is_live(source: str) -> bool:
    """Whether a source is a URL or a camera, as opposed to a file."""
    is_camera = source.isdecimal() or source.startswith("video=")
    return Path(source).is_char_device() or (bool(is_camera or URL.match(source)) and not Path(source).exists())


def public_name(source: str) -> str:
    """What a source may be called in a message. Cameras take passwords in a URL's path and query too."""
    if not (url := URL.match(source)):
        return source if Path(source).exists() or not re.search("[@=]", source) else "the source"
    host = HOST.fullmatch(url[2])
    return f"{url[1]}://{host[1]}" if host else f"the {url[1]} stream"


def live_frames(source: str, size: Size, rate: float, *, timeout: float, give_up: float) -> Iterator[Frame]:
    """Frames timed from the first, outages included. A source silent for `timeout` seconds is opened again.

    Raises ConnectionError if the first attempt fails, or if no frame comes for `give_up` seconds.
    """
    name, reader = public_name(source), _Reader(source, size, rate, timeout)
    if (url := URL.match(source)) and url[1].lower() not in SCHEMES:
        raise ValueError(f"{name}: a stream's address must begin with one of {', '.join(SCHEMES)}")
    reader.start()
    last_frame, troubled = time.monotonic(), False
    try:
        while (news := reader.next(patience=2 * timeout + LONGEST_RETRY)) is not None:
            if isinstance(news, Frame):
                if troubled:
                    warnings.warn(f"{name}: frames are coming again, at {news.time:.0f} s", stacklevel=2)
                yield news
                last_frame, troubled = time.monotonic(), False
                continue
            silence, troubled = time.monotonic() - last_frame, True
            if not reader.has_delivered or silence >= give_up:
                raise ConnectionError(f"{name}: {news}" + f"; gave up after {silence:.0f} s" * reader.has_delivered)
            lost = f"no frame for {silence:.0f} s since {reader.latest:.0f} s"
            warnings.warn(f"{name}: {news}; {lost}; reconnecting", stacklevel=2)
    finally:
        reader.stopped.set()


class _Reader(threading.Thread):
    """Reads in a thread of its own, so that its owner hears Ctrl-C and notices a silence whatever FFmpeg does."""

    def __init__(self, source: str, size: Size, rate: float, timeout: float) -> None:
        super().__init__(daemon=True)
        self._source, self._size, self._rate, self._timeout = source, size, rate, timeout
        self._news: queue.Queue[Frame | str | None] = queue.Queue(QUEUED_FRAMES)
        self._heard = 0.0
        self._follower: Follower | None = None  # once the source has proved to be a playlist
        self._clock_offset = math.nan  # of HLS: a frame's time less its stamp
        self.latest = -math.inf
        self.stopped = threading.Event()

    @property
    def has_delivered(self) -> bool:
        return self.latest >= 0

    def next(self, patience: float) -> Frame | str | None:
        """A frame, a fault, or None at the end of a recording."""
        try:
            return self._news.get(timeout=patience)
        except queue.Empty:
            return "it sends nothing that decodes"

    def run(self) -> None:
        retry = FIRST_RETRY
        while not self.stopped.is_set():
            before, fault = self.latest, self._attempt()
            self._send(fault)
            if fault is None or not self.has_delivered:
                return
            retry = FIRST_RETRY if self.latest > before else min(2 * retry, LONGEST_RETRY)
            self.stopped.wait(retry)

    def _send(self, news: Frame | str | None) -> None:
        while not self.stopped.is_set():
            with suppress(queue.Full):
                return self._news.put(news, timeout=FIRST_RETRY)

    def _attempt(self) -> str | None:
        """Read until something goes wrong, and say what. PyAV's own messages would give the whole URL."""
        try:
            is_finished = self._read_playlist(self._follower) if self._follower else self._read_source()
            return None if is_finished and self.has_delivered else "the stream ended"
        except av.ExitError:
            return stalled(self._timeout)
        except av.FFmpegError as error:
            is_tls = error.errno == errno.EIO and self._source.lower().startswith(("https", "rtsps"))
            return f"{error.strerror}{TLS_HINT * is_tls}"
        except (ValueError, ConnectionError) as error:
            return str(error)

    def _read_source(self) -> bool:
        """Returns whether it was a recording, which has no more to come."""
        try:
            container = _open(self._source, self._timeout)
        except av.FFmpegError as error:
            is_other_format = error.errno == errno.EINVAL and self._source.lower().startswith("http")
            if not is_other_format or self.has_delivered:
                raise
            self._follower = Follower(self._source, self._timeout)
            return self._read_playlist(self._follower)
        with container:
            is_recording = bool(container.duration) or (container.size or 0) > 0
            self._deliver(self._replayed(container) if is_recording else self._live(container))
        return is_recording

    def _read_playlist(self, follower: Follower) -> bool:
        """Returns only if the playlist is finished, or nobody listens."""
        pipe = Pipe(follower.contents())
        try:
            if pipe.has_more():
                with open_input(pipe, BRIEF_PROBE | MEDIA_ONLY | {"protocol_whitelist": "none"}) as container:
                    self._deliver(self._resumed(container, follower))
        finally:
            if pipe.fault:
                raise pipe.fault
        return True

    def _deliver(self, frames: Iterator[Frame]) -> None:
        for frame in frames:
            self.latest, self._heard = frame.time, time.monotonic()
            self._send(frame)
            if self.stopped.is_set():
                return

    def _arrival(self) -> float:
        return self.latest + time.monotonic() - self._heard if self.has_delivered else 0.0

    def _resumed(self, container: InputContainer, follower: Follower) -> Iterator[Frame]:
        """HLS arrives late and in bursts, so its own clock measures an outage, unless that clock has jumped."""
        decoder, origin = Decoder(container, live=True), None
        for frame in as_frames(decoder.pictures(rate=self._rate), self._size):
            if origin is None:
                stamp = decoder.origin or 0.0
                origin = stamp + self._clock_offset
                if not 0 < origin - self.latest <= follower.longest_gap:
                    is_seamless = self.has_delivered and not follower.has_missed
                    origin = self.latest + 1 / self._rate if is_seamless else self._arrival()
                self._clock_offset = origin - stamp
            yield Frame(origin + frame.time, frame.image)

    def _replayed(self, container: InputContainer) -> Iterator[Frame]:
        """A recording on a server starts over with each connection."""
        return (frame for frame in stream_frames(container, self._size, rate=self._rate) if frame.time > self.latest)

    def _live(self, container: InputContainer) -> Iterator[Frame]:
        """The stream's own clock, carried on across the outage. Motion JPEG has none, and is timed on arrival."""
        is_timed = Flags.no_timestamps not in Flags(container.format.flags)
        origin = None
        for frame in stream_frames(container, self._size, rate=self._rate if is_timed else None):
            arrival = self._arrival()
            origin = arrival if origin is None else origin
            if is_timed:
                yield Frame(origin + frame.time, frame.image)
            elif arrival - self.latest >= (1 - JITTER) / self._rate:
                yield Frame(arrival, frame.image)


def _open(source: str, timeout: float) -> InputContainer:
    options = dict(BRIEF_PROBE)
    if url := URL.match(source):
        options |= {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video", "protocol_whitelist": NETWORK_PROTOCOLS}
        options |= {"tls_verify": "1", "ca_file": ssl.get_default_verify_paths().cafile or ""} | MEDIA_ONLY
        address, driver = f"{url[1].lower()}://{url[2]}", None
    else:
        driver = CAMERA_FORMATS.get(sys.platform, "v4l2")
        address = f"/dev/video{source}" if driver == "v4l2" and source.isdecimal() else source
    return open_input(address, options, format=driver, timeout=timeout)
