"""What the other segmenters share: they keep the default one, for its idle time, its bursts and its states."""

from dataclasses import dataclass

from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter


@dataclass(frozen=True)
class BuiltOnChain:
    base: ChainSegmenter

    @property
    def columns(self) -> tuple[str, ...]:
        return self.base.columns

    @property
    def time_scale(self) -> float:
        return self.base.time_scale
