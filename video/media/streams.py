"""Frames from a camera or a network stream, through stalls and lost connections. No message holds a password."""

import errno
import math
import os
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
from vidstate.video.media.hls import Follower, Pipe, Seam
from vidstate.video.media.polling import polled
from vidstate.video.media.schedule import JITTER
from vidstate.video.media.shots import Shooter, Shot

URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?][^@]*)?")
FILE_NAME = re.compile(r"[\w ,()+.-]+\.[a-zA-Z][a-zA-Z\d]{1,3}")
CAMERA = re.compile(r"\d+|/dev/(video\d*|v4l/[\w/.:-]+)")
SCHEMES = ("rtsp", "rtsps", "http", "https")
NETWORK_PROTOCOLS = "http,https,httpproxy,tcp,udp,rtp,tls,crypto"  # a server cannot name a local file
PLAYLIST_FORMATS = {"hls", "dash", "imf", "concat"}  # FFmpeg would fetch what these name without our TLS settings
MEDIA_ONLY = {"format_whitelist": ",".join(sorted(av.formats_available - PLAYLIST_FORMATS))}
CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
BRIEF_PROBE = {"analyzeduration": "1000000", "fpsprobesize": "0"}  # FFmpeg would otherwise study a stream for 5 s
FIRST_RETRY, LONGEST_RETRY = 0.5, 10.0  # seconds between attempts to reconnect
QUEUED_FRAMES = 50  # lets a live source run on while its frames wait
DRIFT = 1e-3  # the most by which a camera's clock is taken to run slow
NEVER_CAME = "some of it never came"


class Outage(NamedTuple):
    reason: str


def exists(source: str) -> bool:
    """`Path.exists` may raise an error that quotes the source, as when it is too long for a path."""
    return os.path.exists(source)  # noqa: PTH110


def is_live(source: str) -> bool:
    """Whether a source is a URL or a camera, as opposed to a file."""
    is_camera = source.isdecimal() or source.startswith(("video=", "/dev/video", "/dev/v4l/"))
    return Path(source).is_char_device() if exists(source) else bool(is_camera or URL.match(source))


def public_name(source: str) -> str:
    """What a source may be called in a message. Cameras take passwords in a URL's path and query too.

    A mistyped URL can look like a path, so one that does not exist is shown only as a file's name in a real folder.
    """
    if not (url := URL.match(source)):
        path = Path(os.path.normpath(source))
        is_plain = FILE_NAME.fullmatch(path.name) and exists(str(path.parent)) and not re.search("[@=?]|:/", source)
        return source if is_plain or source == "-" or CAMERA.fullmatch(source) or exists(source) else "the source"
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
    seconds or, unless it `is_patient`, if the first attempt fails. A patient one also waits for a live playlist that
    has ended to start again.
    """
    heard, latest, has_delivered, cause = time.monotonic(), 0.0, False, None
    reader = _Reader(source, shooter, timeout, is_patient)
    with closing(polled(reader.news(), QUEUED_FRAMES)) as polls:
        for news in polls:
            if isinstance(news, Shot):
                if cause:
                    _warn(f"{label}: frames are coming again, at {news.frame.time:.0f} s")
                elif has_delivered and news.arrival and news.frame.time - latest > timeout:
                    yield Outage(NEVER_CAME)  # which a backlog of frames hid at the time
                yield news
                heard, latest, has_delivered, cause = time.monotonic(), news.frame.time, True, None
                continue
            if isinstance(news, Outage):  # with nothing to reconnect for
                yield None if cause else news
                _warn(f"{label}: {news.reason}, after {latest:.0f} s")
                cause = news.reason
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
            if news and news != cause:
                _warn(f"{label}: {news}; no frame for {silence:.0f} s; reconnecting")
                cause = news


def _warn(text: str) -> None:
    """`warnings.warn` would remember each text for good, and keep quiet about an outage like an earlier one."""
    warnings.warn_explicit(text, UserWarning, __file__, sys._getframe(1).f_lineno, module=__name__)


class _Reader:
    def __init__(self, source: str, shooter: Shooter, timeout: float, is_patient: bool) -> None:
        self._source, self._shooter, self._rate, self._timeout = source, shooter, shooter.rate, timeout
        self._is_patient, self._was_live = is_patient, False
        self._follower: Follower | None = None  # once the source has proved to be a playlist
        self._clock_offset = math.nan  # of HLS: a frame's time less its stamp
        self._lag = math.inf  # of HLS: a frame's arrival less its time, at its recent least
        self._latest, self._heard = -math.inf, 0.0

    @property
    def _has_delivered(self) -> bool:
        return self._latest >= 0

    @property
    def is_playlist(self) -> bool:
        return self._follower is not None

    def news(self) -> Generator[Shot | Outage | str | None]:
        """Shots, holes in a playlist, and the fault that ends each connection. It ends with a recording."""
        retry = FIRST_RETRY
        while True:
            before = self._latest
            if (fault := (yield from self._attempt())) is None:
                return
            yield fault
            retry = FIRST_RETRY if self._latest > before else min(2 * retry, LONGEST_RETRY)
            time.sleep(retry)
            yield None  # its owner may have gone meanwhile

    def _attempt(self) -> Generator[Shot | Outage, None, str | None]:
        """Read until something goes wrong, and say what. PyAV's own messages would give the whole URL."""
        try:
            is_finished = yield from self._read_playlist(self._follower) if self._follower else self._read_source()
            may_return = self._was_live or self._latest == 0  # a camera that is starting may show one picture
            is_over = is_finished and self._has_delivered and not (self._is_patient and may_return)
            return None if is_over else "the stream ended"
        except av.ExitError:
            return stalled(self._timeout)
        except av.FFmpegError as error:
            is_tls = error.errno == errno.EIO and self._source.lower().startswith(("https", "rtsps"))
            return f"{error.strerror}{TLS_HINT * is_tls}"
        except (ValueError, ConnectionError) as error:
            return str(error)
        except Exception as error:
            return f"reading it raised {type(error).__name__}"

    def _read_source(self) -> Generator[Shot | Outage, None, bool]:
        """Returns whether it was a recording, which has no more to come."""
        try:
            container = _open(self._source, self._timeout)
        except av.FFmpegError as error:
            is_other_format = error.errno == errno.EINVAL and self._source.lower().startswith("http")
            if not is_other_format or self._latest > 0:
                raise
            self._follower = Follower(self._source, self._timeout)
            return (yield from self._read_playlist(self._follower))
        with container:
            is_file = (container.size or 0) > 0
            if is_file and self._was_live:
                raise ConnectionError("it sends a file in place of the stream")
            is_recording = is_file or (bool(container.duration) and not self._was_live)
            yield from self._replayed(container) if is_recording else self._live(container)
        return is_recording

    def _read_playlist(self, follower: Follower) -> Generator[Shot | Outage, None, bool]:
        """Returns only if the playlist is finished."""
        pipe = Pipe(follower.contents())
        try:
            for run, seam in enumerate(pipe.runs()):
                if seam.missed:
                    yield Outage(f"{seam.missed} of its segments could not be had")
                if pipe.has_more():
                    with open_input(pipe, BRIEF_PROBE | MEDIA_ONLY | {"protocol_whitelist": "none"}) as container:
                        yield from self._resumed(container, follower, seam, is_reconnected=not run)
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

    def _shot(self, picture: av.VideoFrame, own: float, placed: float, arrival: float | None) -> Shot:
        self._latest, self._heard, self._was_live = placed, time.monotonic(), arrival is not None
        return self._shooter.shot(picture, own, placed, arrival)

    def _arrival(self) -> float:
        return self._latest + time.monotonic() - self._heard if self._has_delivered else 0.0

    def _resumed(
        self, container: InputContainer, follower: Follower, seam: Seam, is_reconnected: bool
    ) -> Iterator[Shot | Outage]:
        """One run of a playlist. A frame is dated by its place there, since a backlog arrives long after its time."""
        decoder, origin, step = self._decoder(container), math.nan, math.inf
        for own, picture in decoder.pictures(rate=self._rate):
            arrival = follower.recorded
            if math.isnan(origin):
                origin = self._origin(decoder.origin or 0.0, seam, is_reconnected and follower.is_live)
                if 0 < arrival - origin - self._lag < 3 * seam.duration:  # which is as closely as a playlist dates it
                    arrival = origin + self._lag
            else:
                usual, step = step, origin + own - self._latest
                if step > max(seam.duration, 2 * usual, 3 / self._rate):
                    yield Outage(NEVER_CAME)  # a segment held nothing that decodes
            self._lag = min(arrival - origin - own, self._lag + DRIFT * (origin + own - self._latest))
            yield self._shot(picture, own, origin + own, arrival if follower.is_live else None)

    def _origin(self, stamp: float, seam: Seam, has_waited: bool) -> float:
        """HLS arrives late and in bursts, so its own clock measures an outage, unless that clock has jumped."""
        origin = stamp + self._clock_offset
        if seam.missed is None or not 0 < origin - self._latest <= 2 * (seam.missed + 1) * seam.duration:
            if seam.missed is None or not self._has_delivered or (seam.missed and has_waited):
                origin, self._lag = self._arrival(), math.inf
            else:
                origin = self._latest + 1 / self._rate + seam.missed * seam.duration
        self._clock_offset = origin - stamp
        return origin

    def _replayed(self, container: InputContainer) -> Iterator[Shot]:
        """A recording on a server starts over with each connection."""
        pictures = self._pictures(container, self._rate)
        return (self._shot(picture, own, own, arrival=None) for own, picture in pictures if own > self._latest)

    def _live(self, container: InputContainer) -> Iterator[Shot]:
        """The stream's own clock, carried on across the outage. Motion JPEG has none, and is timed on arrival."""
        is_timed = Flags.no_timestamps not in Flags(container.format.flags)
        origin = None
        for own, picture in self._pictures(container, self._rate if is_timed else None):
            arrival = self._arrival()
            origin = arrival if origin is None else origin
            if is_timed or arrival - self._latest >= (1 - JITTER) / self._rate:
                yield self._shot(picture, own, origin + own if is_timed else arrival, time.time())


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
