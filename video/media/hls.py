"""An HLS stream's segments, each once and in order, over any number of connections.

FFmpeg's own HLS reader does not pass its TLS settings on to what a playlist names, and cannot resume.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from vidstate.video.media.containers import open_input
from vidstate.video.media.fetching import Fetcher, MissingError, stalled
from vidstate.video.media.playlists import Playlist, Resource, Segment, parse_playlist

LIVE_SEGMENTS = 3  # how far before its end a live playlist is joined
SHORTEST_RELOAD, LONGEST_RELOAD = 0.1, 2.0  # seconds between two looks at a live playlist
MOST_ATTEMPTS = 3  # at a segment of a finished playlist, which time will never remove
KEY_BYTES = 16


class Follower:
    """Keeps its place in a playlist from one connection to the next."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout, self._fetcher = url, timeout, Fetcher(timeout)
        self._last: Segment | None = None
        self._key = ("", b"")  # the latest, after its address
        self._attempts = Counter[int]()
        self.is_live = False  # whether the playlist was ever seen unfinished
        self.longest_gap = 0.0  # seconds by which this connection's first frame may follow the previous one's last
        self.has_missed = False  # whether anything was lost between the two

    def contents(self) -> Iterator[bytes]:
        """One connection's segments. Ends only with a finished playlist; otherwise raises ConnectionError."""
        playlist = self._load(self._url)
        url = playlist.variant or self._url
        if playlist.variant:
            playlist = self._load(url)
        self._key, self.is_live = ("", b""), self.is_live or not playlist.is_finished
        if self._has_restarted(playlist, spare=0):
            self._last = None
        before, header, heard, is_first = self._last, None, time.monotonic(), True
        while True:
            for segment in self._unread(playlist):
                if playlist.is_finished:
                    self._attempts[segment.number] += 1
                    if self._attempts[segment.number] > MOST_ATTEMPTS:
                        continue
                with suppress(MissingError):
                    content = self._read(segment.media, segment.number)
                    if segment.header and segment.header != header:
                        content, header = self._read(segment.header, segment.number) + content, segment.header
                    if is_first:
                        self._note_gap(before, segment, playlist)
                    self._last, is_first = segment, False
                    yield content
                    heard = time.monotonic()
            if playlist.is_finished:
                self._attempts.clear()
                return
            is_overdue = time.monotonic() - heard > self._timeout
            playlist = self._reload(url)
            if is_overdue and not playlist.is_finished and not self._unread(playlist):
                raise ConnectionError(stalled(self._timeout))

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

    def _note_gap(self, before: Segment | None, first: Segment, playlist: Playlist) -> None:
        steps = first.number - before.number if before else 0
        self.has_missed = steps != 1
        self.longest_gap = 2 * steps * max(segment.duration for segment in playlist.segments)

    def _read(self, resource: Resource, number: int) -> bytes:
        content, _ = self._fetcher.get(resource.url, resource.part)
        if resource.key is None:
            return content
        if self._key[0] != resource.key.url:
            self._key = resource.key.url, self._fetcher.get(resource.key.url)[0]
        if len(key := self._key[1]) != KEY_BYTES:
            raise ValueError(f"its key is not {KEY_BYTES} bytes long")
        return _decrypted(content, key, number if resource.key.iv is None else resource.key.iv)


class Pipe:
    """Pieces as one file. A fault reads as its end, so that all before it is decoded, and is kept in `fault`."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")
        self.fault: ConnectionError | ValueError | None = None

    def has_more(self) -> bool:
        try:
            self._rest = self._rest or memoryview(next(filter(None, self._pieces), b""))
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
