"""What kind of clips a run makes."""

import math
from dataclasses import dataclass

PADDING = 2.0  # seconds


@dataclass(frozen=True)
class ClipOptions:
    kind: str = "preview"  # or "full", "copy" or "none"
    padding: float = PADDING
    boxes: bool | None = None  # by default, on all that is encoded anew
    stamp: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.padding < math.inf:
            raise ValueError(f"the padding must be a number of seconds, zero or more, not {self.padding}")
        if self.kind == "copy" and (self.boxes or self.stamp):
            raise ValueError("nothing is drawn in a copied clip; for boxes or a time stamp, use --clips full")

    @property
    def are_encoded(self) -> bool:
        return self.kind in ("preview", "full")
