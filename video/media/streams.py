"""Frames from a camera or a network stream, through stalls and lost connections. No message holds a password."""

import errno
import math
import re
import ssl
import sys
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.format import Flags

from vidstate.video.media.containers import open_input
from vidstate.video.media.decoding import Decoder, Pictures
from vidstate.video.media.fetching import TLS_HINT, stalled
from vidstate.video.media.hls import Follower, Pipe
from vidstate.video.media.polling import polled
from vidstate.video.media.schedule import JITTER
from vidstate.video.media.shots import Shooter, Shot

URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?][^@]*)?")
SCHEMES = ("rtsp", "rtsps", "http", "https")
NETWORK_PROTOCOLS = "http,https,httpproxy,tcp,udp,rtp,tls,crypto"  # a server cannot name a local file
PLAYLIST_FORMATS = {"hls", "dash", "imf", "concat"}  # FFmpeg would fetch what these name without our TLS settings
MEDIA_ONLY = {"format_whitelist": ",".join(sorted(av.formats_available - PLAYLIST_FORMATS))}
CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
BRIEF_PROBE = {"analyzeduration": "1000000", "fpsprobesize": "0"}  # FFmpeg would otherwise study a stream for 5 s
FIRST_RETRY, LONGEST_RETRY = 0.5, 10.0  # seconds between attempts to reconnect
QUEUED_FRAMES = 50  # lets a live source run on while its frames wait


class Outage(NamedTuple):
    reason: str


def is_live(source: str) -> bool:
    """Whether a source is a URL or a camera, as opposed to a file."""
    is_camera = source.isdecimal() or source.startswith(("video=", "/dev/video", "/dev/v4l/"))
    return Path(source).is_char_device() or (bool(is_camera or URL.match(source)) and not Path(source).exists())


def public_name(source: str) -> str:
    """What a source may be called in a message. Cameras take passwords in a URL's path and query too."""
    if not (url := URL.match(source)):
        return source if Path(source).exists() or not re.search("[@=]", source) else "the source"
    host = HOST.fullmatch(url[2])
    return f"{url[1]}://{host[1]}" if host else f"the {url[1]} stream"


def check_scheme(source: str) -> None:
    if (url := URL.match(source)) and url[1].lower() not in SCHEMES:
        raise ValueError(f"{public_name(source)}: a stream's address must begin with one of {', '.join(SCHEMES)}")


def live_shots(
    source: str, label: str, shooter: Shooter, *, timeout: float, give_up: float, is_patient: bool = False
) -> Generator[Shot | Outage | None]:
    """Shots timed from the first, an Outage as each is noticed, and None every moment while there is nothing.

    A source silent for `timeout` seconds is opened again. Raises ConnectionError if no frame comes for `give_up`
    seconds or, unless it `is_patient`, if the first attempt fails.
    """
    heard, latest, has_delivered, cause = time.monotonic(), 0.0, False, None
    reader = _Reader(source, shooter, timeout)
    with closing(polled(reader.news(), QUEUED_FRAMES)) as polls:
        for news in polls:
            if isinstance(news, Shot):
                if cause:
                    warnings.warn(f"{label}: frames are coming again, at {news.frame.time:.0f} s", stacklevel=2)
                elif has_delivered and news.arrival and news.frame.time - latest > timeout:
                    yield Outage("some of it never came")  # which a backlog of frames hid at the time
                yield news
                heard, latest, has_delivered, cause = time.monotonic(), news.frame.time, True, None
                continue
            silence = time.monotonic() - heard
            is_steady = has_delivered and not reader.is_playlist  # that notices its own stalls, after its last frames
            if not (news or cause) and silence > (timeout if is_steady else 2 * timeout + LONGEST_RETRY):
                news = stalled(timeout) if has_delivered else "it sends nothing that decodes"
            if news and not (has_delivered or is_patient):
                raise ConnectionError(f"{label}: {news}")
            yield Outage(news) if news and not cause else None
            if (news or cause) and silence >= give_up:
                raise ConnectionError(f"{label}: {news or cause}; gave up after {silence:.0f} s")
            if news and news != cause:  # not at every attempt, since Python remembers each text that it has warned of
                warnings.warn(f"{label}: {news}; no frame for {silence:.0f} s; reconnecting", stacklevel=2)
                cause = news


class _Reader:
    def __init__(self, source: str, shooter: Shooter, timeout: float) -> None:
        self._source, self._shooter, self._rate, self._timeout = source, shooter, shooter.rate, timeout
        self._follower: Follower | None = None  # once the source has proved to be a playlist
        self._clock_offset = math.nan  # of HLS: a frame's time less its stamp
        self._latest, self._heard = -math.inf, 0.0

    @property
    def _has_delivered(self) -> bool:
        return self._latest >= 0

    @property
    def is_playlist(self) -> bool:
        return self._follower is not None

    def news(self) -> Generator[Shot | str | None]:
        """Shots, and the fault that ends each connection. It ends with a recording."""
        retry = FIRST_RETRY
        while True:
            before = self._latest
            if (fault := (yield from self._attempt())) is None:
                return
            yield fault
            retry = FIRST_RETRY if self._latest > before else min(2 * retry, LONGEST_RETRY)
            time.sleep(retry)
            yield None  # its owner may have gone meanwhile

    def _attempt(self) -> Generator[Shot, None, str | None]:
        """Read until something goes wrong, and say what. PyAV's own messages would give the whole URL."""
        try:
            is_finished = yield from self._read_playlist(self._follower) if self._follower else self._read_source()
            return None if is_finished and self._has_delivered else "the stream ended"
        except av.ExitError:
            return stalled(self._timeout)
        except av.FFmpegError as error:
            is_tls = error.errno == errno.EIO and self._source.lower().startswith(("https", "rtsps"))
            return f"{error.strerror}{TLS_HINT * is_tls}"
        except (ValueError, ConnectionError) as error:
            return str(error)
        except Exception as error:
            return f"reading it raised {type(error).__name__}"

    def _read_source(self) -> Generator[Shot, None, bool]:
        """Returns whether it was a recording, which has no more to come."""
        try:
            container = _open(self._source, self._timeout)
        except av.FFmpegError as error:
            is_other_format = error.errno == errno.EINVAL and self._source.lower().startswith("http")
            if not is_other_format or self._has_delivered:
                raise
            self._follower = Follower(self._source, self._timeout)
            return (yield from self._read_playlist(self._follower))
        with container:
            is_recording = bool(container.duration) or (container.size or 0) > 0
            yield from self._replayed(container) if is_recording else self._live(container)
        return is_recording

    def _read_playlist(self, follower: Follower) -> Generator[Shot, None, bool]:
        """Returns only if the playlist is finished."""
        pipe = Pipe(follower.contents())
        try:
            if pipe.has_more():
                with open_input(pipe, BRIEF_PROBE | MEDIA_ONLY | {"protocol_whitelist": "none"}) as container:
                    yield from self._resumed(container, follower)
        except (av.FFmpegError, ValueError):
            if not pipe.fault:
                raise
        if pipe.fault:
            raise pipe.fault
        return True

    def _decoder(self, container: InputContainer) -> Decoder:
        return self._shooter.attached(Decoder(container, live=True))

    def _pictures(self, container: InputContainer, rate: float | None) -> Pictures:
        """At its first timeout FFmpeg only gives up a picture that it held, which would pass for a sign of life."""
        asked = math.inf  # the first may take until a key frame
        for timed in self._decoder(container).pictures(rate=rate):
            if time.monotonic() - asked >= self._timeout:
                raise ConnectionError(stalled(self._timeout))
            yield timed
            asked = time.monotonic()

    def _shot(self, picture: av.VideoFrame, own: float, placed: float, is_live: bool) -> Shot:
        self._latest, self._heard = placed, time.monotonic()
        return self._shooter.shot(picture, own, placed, time.time() if is_live else None)

    def _arrival(self) -> float:
        return self._latest + time.monotonic() - self._heard if self._has_delivered else 0.0

    def _resumed(self, container: InputContainer, follower: Follower) -> Iterator[Shot]:
        """HLS arrives late and in bursts, so its own clock measures an outage, unless that clock has jumped."""
        decoder, origin = self._decoder(container), None
        for own, picture in decoder.pictures(rate=self._rate):
            if origin is None:
                stamp = decoder.origin or 0.0
                origin = stamp + self._clock_offset
                if not 0 < origin - self._latest <= follower.longest_gap:
                    is_seamless = self._has_delivered and not follower.has_missed
                    origin = self._latest + 1 / self._rate if is_seamless else self._arrival()
                self._clock_offset = origin - stamp
            yield self._shot(picture, own, origin + own, follower.is_live)

    def _replayed(self, container: InputContainer) -> Iterator[Shot]:
        """A recording on a server starts over with each connection."""
        pictures = self._pictures(container, self._rate)
        return (self._shot(picture, own, own, is_live=False) for own, picture in pictures if own > self._latest)

    def _live(self, container: InputContainer) -> Iterator[Shot]:
        """The stream's own clock, carried on across the outage. Motion JPEG has none, and is timed on arrival."""
        is_timed = Flags.no_timestamps not in Flags(container.format.flags)
        origin = None
        for own, picture in self._pictures(container, self._rate if is_timed else None):
            arrival = self._arrival()
            origin = arrival if origin is None else origin
            if is_timed or arrival - self._latest >= (1 - JITTER) / self._rate:
                yield self._shot(picture, own, origin + own if is_timed else arrival, is_live=True)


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
