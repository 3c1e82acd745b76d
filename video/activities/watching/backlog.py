"""The latest packets of a source, from which a clip can begin before anything was noticed."""

from collections import deque
from collections.abc import Iterable

from vidstate.video.media.reels import Piece

MOST_BYTES = 24 * 2**20  # 50 s at 4 Mbit/s
OVERHEAD = 512  # bytes of memory that a packet takes beside its content


class Backlog:
    """Runs of one connection's packets, each from a key frame to the next."""

    def __init__(self) -> None:
        self._runs, self._bytes = deque[list[Piece]](), 0

    def add(self, piece: Piece) -> None:
        if self._runs and self._runs[0][0].reel is not piece.reel:
            self._runs, self._bytes = deque(), 0
        if piece.packet.is_keyframe:
            self._runs.append([])
        if self._runs:
            self._runs[-1].append(piece)
            self._bytes += _size([piece])
        while self._bytes > MOST_BYTES:
            self._bytes -= _size(self._runs.popleft())

    def forget(self, before: float) -> None:
        while len(self._runs) > 1 and self._runs[1][0].time <= before:
            self._bytes -= _size(self._runs.popleft())

    def since(self, time: float) -> list[list[Piece]]:
        """From the run that holds this time, or else from the first."""
        first = max((index for index, run in enumerate(self._runs) if run[0].time <= time), default=0)
        return list(self._runs)[first:]


def _size(pieces: Iterable[Piece]) -> int:
    return sum(piece.packet.size + OVERHEAD for piece in pieces)
