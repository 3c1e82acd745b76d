"""An HLS stream's segments, each once and in order, over any number of connections.

FFmpeg's own HLS reader does not pass its TLS settings on to what a playlist names, and cannot resume.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import av

from vidstate.video.media.containers import open_input
from vidstate.video.media.fetching import Fetcher, MissingError, stalled
from vidstate.video.media.playlists import Playlist, Resource, Segment, parse_playlist

LIVE_SEGMENTS = 3  # how far before its end a live playlist is joined
SHORTEST_RELOAD, LONGEST_RELOAD = 0.1, 2.0  # seconds between two looks at a live playlist
MOST_ATTEMPTS = 3  # at a segment, before those after it are tried
LONGEST_SEARCH = 100  # bad segments in a row, after which only a live playlist's newest are tried
KEY_BYTES = 16


class Seam(NamedTuple):
    """Comes before each run of segments that can be decoded as one file."""

    missed: int | None  # segments since the last that was read, unless the playlist is joined afresh
    duration: float  # of the playlist's longest segment


class Follower:
    """Keeps its place in a playlist from one connection to the next. Only a segment that is read moves that place."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout, self._fetcher = url, timeout, Fetcher(timeout)
        self._last: Segment | None = None
        self._key = ("", b"")  # the latest, after its address
        self._header: bytes | None = None  # of the run under way
        self._failures = Counter[int]()  # of the unread segments that are still listed
        self.is_live = False  # whether the playlist was ever seen unfinished
        self.recorded = 0.0  # by this machine's clock, the latest at which the last segment read can have ended

    def contents(self) -> Iterator[bytes | Seam]:
        """One connection's segments. Ends only with a finished playlist; otherwise raises its fault."""
        playlist = self._load(self._url)
        url = playlist.variant or self._url
        if playlist.variant:
            playlist = self._load(url)
        self._key, self._header, self.is_live = ("", b""), None, self.is_live or not playlist.is_finished
        if self._has_restarted(playlist, spare=0):
            self._last = None
            self._failures.clear()
        heard, is_overdue = time.monotonic(), False
        while True:
            before = self._last
            fault = yield from self._news(playlist)
            unread = self._unread(playlist)
            if playlist.is_finished:
                if fault and any(self._failures[segment.number] < MOST_ATTEMPTS for segment in unread):
                    raise fault
                if unread:
                    yield Seam(len(unread), unread[-1].duration)
                self._failures.clear()
                return
            if fault and (len(unread) > 1 or not isinstance(fault, MissingError)):  # the newest may be on its way
                raise fault  # and the next connection asks the master, which may name another variant by now
            if self._last is not before:
                heard = time.monotonic()
            elif is_overdue:
                raise fault or ConnectionError(stalled(self._timeout))
            is_overdue = time.monotonic() - heard > self._timeout
            playlist = self._reload(url)

    def _news(self, playlist: Playlist) -> Generator[bytes | Seam, None, Exception | None]:
        """The unread segments that can be had. Returns the fault of any that fail after the last of those."""
        unread, fault, bad = self._unread(playlist), None, 0
        self._failures = Counter({segment.number: self._failures[segment.number] for segment in unread})
        recorded = time.time() - sum(segment.duration for segment in unread)
        for index, segment in enumerate(unread):
            recorded += segment.duration
            is_spent = self._failures[segment.number] >= MOST_ATTEMPTS
            if is_spent if playlist.is_finished else bad >= LONGEST_SEARCH and index < len(unread) - LIVE_SEGMENTS:
                continue
            try:
                content, header = self._read(segment.media, segment.number), self._header_of(segment)
            except (ConnectionError, ValueError) as error:
                self._failures[segment.number] += 1
                is_searching = bad > 0 and not playlist.is_finished
                is_worth_retrying = self._failures[segment.number] < MOST_ATTEMPTS and not is_searching
                if is_worth_retrying and not isinstance(error, MissingError):
                    raise
                fault, bad = error, bad + 1
                continue
            missed = self._missed(segment, playlist)
            if missed != 0 or segment.is_discontinuous or header != self._header:
                yield Seam(missed, max(each.duration for each in playlist.segments))
                content = header + content
            self._last, self._header, self.recorded, fault, bad = segment, header, recorded, None, 0
            self._failures.clear()
            yield content
        return fault

    def _missed(self, segment: Segment, playlist: Playlist) -> int | None:
        if self._last:
            return segment.number - self._last.number - 1
        return None if self.is_live else segment.number - playlist.segments[0].number

    def _header_of(self, segment: Segment) -> bytes:
        last = None if segment.is_discontinuous else self._last
        if last and last.header == segment.header and self._header is not None:
            return self._header
        return self._read(segment.header, segment.number) if segment.header else b""

    def _load(self, url: str) -> Playlist:
        return parse_playlist(*self._fetcher.get(url))

    def _reload(self, url: str) -> Playlist:
        pause = self._last.duration / 2 if self._last else LONGEST_RELOAD
        time.sleep(max(SHORTEST_RELOAD, min(pause, LONGEST_RELOAD, self._timeout / 2)))
        playlist = self._load(url)
        if self._has_restarted(playlist, spare=LIVE_SEGMENTS):
            raise ConnectionError("the stream started over")
        return playlist

    def _has_restarted(self, playlist: Playlist, spare: int) -> bool:
        """Whether the numbers fell back by more than `spare` segments, by which a cache's copy may be behind."""
        return bool(self._last and playlist.segments and playlist.segments[-1].number + spare < self._last.number)

    def _unread(self, playlist: Playlist) -> list[Segment]:
        if self._last:
            return [segment for segment in playlist.segments if segment.number > self._last.number]
        return playlist.segments if playlist.is_finished else playlist.segments[-LIVE_SEGMENTS:]

    def _read(self, resource: Resource, number: int) -> bytes:
        content, _ = self._fetcher.get(resource.url, resource.part)
        if not content:
            raise MissingError("a segment is empty")
        if resource.key is None:
            return content
        if self._key[0] != resource.key.url:
            self._key = resource.key.url, self._fetcher.get(resource.key.url)[0]
        if len(key := self._key[1]) != KEY_BYTES:
            raise ValueError(f"its key is not {KEY_BYTES} bytes long")
        return _decrypted(content, key, number if resource.key.iv is None else resource.key.iv)


class Pipe:
    """Each run as one file. A fault reads as its end, so that all before it is decoded, and is kept in `fault`."""

    def __init__(self, pieces: Iterator[bytes | Seam]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")
        self._seam: Seam | None = None  # that ends this run
        self.fault: ConnectionError | ValueError | None = None

    def runs(self) -> Iterator[Seam]:
        """Each can be read until the next is asked for."""
        while True:
            while self.has_more():
                self._rest = memoryview(b"")
            seam, self._seam = self._seam, None
            if seam is None:
                return
            yield seam

    def has_more(self) -> bool:
        try:
            if not self._rest and self._seam is None:
                piece = next(filter(None, self._pieces), b"")
                self._seam, self._rest = (piece, self._rest) if isinstance(piece, Seam) else (None, memoryview(piece))
        except (ConnectionError, ValueError) as error:
            self.fault = error
        return bool(self._rest)

    def read(self, size: int) -> bytes:
        self.has_more()
        head, self._rest = self._rest[:size], self._rest[size:]
        return bytes(head)


def _decrypted(content: bytes, key: bytes, iv: int) -> bytes:
    """By FFmpeg's AES, which can be reached only as a protocol."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "segment")
        path.write_bytes(content)
        options = {"key": key.hex(), "iv": f"{iv:032x}", "protocol_whitelist": "crypto,file"}
        try:
            with open_input(f"crypto:file:{path}", options, format="data") as container:
                return b"".join(bytes(packet) for packet in container.demux())
        except av.FFmpegError:
            raise ValueError("a segment cannot be decrypted") from None
