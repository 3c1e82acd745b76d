"""What `watch` asks of the place where it leaves files. Any of this may raise OSError."""

from pathlib import Path
from typing import Protocol

from vidstate.video.activities.scene import Scene


class Draft(Protocol):
    """A file that is being written."""

    path: Path  # where it will be
    scratch: Path  # where it is written

    def grow(self, size: int) -> bool:
        """Make room for so many more bytes, and say whether that could be done."""

    def publish(self) -> None: ...

    def discard(self) -> None: ...


class Store(Protocol):
    """Shared by the sources' threads."""

    @property
    def limit(self) -> int:
        """Bytes."""

    def draft(self, source: str, stem: str, suffix: str) -> Draft: ...

    def scene(self, source: str) -> Scene | None:
        """The one that was kept."""

    def keep_scene(self, source: str, scene: Scene) -> Path: ...
