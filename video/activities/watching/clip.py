"""One clip, while it is written."""

from contextlib import ExitStack, suppress

import av

from vidstate.video.activities.watching.store import Draft
from vidstate.video.media.copying import Copier
from vidstate.video.media.reels import Piece

HEADER, INDEX_ENTRY = 2_048, 64  # bytes that a container adds, at most: once, and for each packet


class Clip:
    def __init__(self, draft: Draft, first: Piece) -> None:
        self.path, self.start, self.end, self.size = draft.path, first.time, first.time, 0
        self.reel, self._draft = first.reel, draft
        self._opened = ExitStack()
        self._copier: Copier | None = None

    def write(self, piece: Piece) -> bool:
        """Returns whether there was room."""
        size = piece.packet.size + INDEX_ENTRY + (0 if self._copier else HEADER)
        if not self._draft.grow(size):
            return False
        self._copier = self._copier or self._opened.enter_context(Copier(self._draft.scratch, [self.reel.stream]))
        self._copier.write(piece.packet)
        self.end, self.size = max(self.end, piece.time), self.size + size
        return True

    def publish(self) -> None:
        self._opened.close()
        self._draft.publish()

    def discard(self) -> None:
        with suppress(OSError, av.FFmpegError):
            self._opened.close()
        self._draft.discard()
