"""A segmenter that labels have taught: it cuts as it did before, and then names each active segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from vidstate.tables.names import name_key
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.built_on_chain import BuiltOnChain
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.protocol import Cut, Orders, Segmenter
from vidstate.video.activities.segmenters.segmentation import IDLE
from vidstate.video.activities.teaching.corrections import corrected, joined
from vidstate.video.activities.teaching.examples import Examples, Lesson, labelled
from vidstate.video.activities.teaching.labels import IDLE_LABEL
from vidstate.video.activities.teaching.naming import Naming
from vidstate.video.activities.teaching.online import NamingFollower


@dataclass(frozen=True)
class NamedSegmenter:
    """Named kinds are numbered from 1, and the untaught segmenter's own states follow them."""

    untaught: Segmenter
    names: tuple[str, ...]  # of the states, from idle time on
    naming: Naming | None
    examples: tuple[Examples, ...]

    @classmethod
    def learn(cls, segmenter: Segmenter, lessons: Sequence[Lesson]) -> Self:
        """What a segmenter was taught from other recordings still holds."""
        before = segmenter if isinstance(segmenter, cls) else cls(segmenter, (IDLE_LABEL,), None, ())
        spellings = {name_key(name): name for name in before.names}
        examples = {each.identity: each for each in before.examples}
        for identity, counts, labels in lessons:
            if len(labels) or identity not in examples:
                own = [label and spellings.setdefault(name_key(label), label) for label in labels["label"]]
                segments = labelled(before.untaught.cut(counts).segments, labels.assign(label=own))
                examples[identity] = Examples.of(segments, before.base.timeline(counts), before.base, identity)
        naming = Naming.learn(list(examples.values()), before.base.gauge.timing, before.untaught.novel_state)
        return cls(before.untaught, tuple(spellings.values()), naming, tuple(examples.values()))

    @property
    def base(self) -> ChainSegmenter:
        base = self.untaught.base if isinstance(self.untaught, BuiltOnChain) else self.untaught
        assert isinstance(base, ChainSegmenter)
        return base

    @property
    def options(self) -> dict[str, Any]:
        return self.untaught.options

    @property
    def columns(self) -> tuple[str, ...]:
        return self.untaught.columns

    @property
    def time_scale(self) -> float:
        return self.untaught.time_scale

    @property
    def orders(self) -> Orders:
        return self.untaught.orders

    @property
    def novel_state(self) -> int | None:
        return self.untaught.novel_state and self._state("", self.untaught.novel_state)

    def cut(self, counts: Counts) -> Cut:
        return self.reviewed(counts, None)[0]

    def reviewed(self, counts: Counts, labels: pd.DataFrame | None) -> tuple[Cut, pd.DataFrame]:
        """The cut, which within `labels` is the reviewer's, and the untaught active segments that it leaves idle."""
        own, bursts = self.untaught.cut(counts)
        is_active, segments = own["active"] == 1, own.copy()
        states, beliefs = self.states(Examples.of(own[is_active], self.base.timeline(counts), self.base))
        segments.loc[is_active, "state"] = states
        segments.loc[is_active, "confidence"] *= beliefs
        segments["active"] = (segments["state"] > IDLE).astype(int)
        segments = joined(segments, own["state"].diff().ne(0).to_numpy())
        cut = Cut(segments, bursts)
        if labels is not None and len(labels):
            said = [self._state(row.label, _commonest(own, row.start, row.end)) for row in labels.itertuples()]
            cut = corrected(cut, labels.assign(state=said), self.time_scale)
        at_middles = cut.segments["state"].to_numpy()[cut.segments["end"].searchsorted((own["start"] + own["end"]) / 2)]
        return cut, own.loc[is_active & (at_middles == IDLE), ["start", "end"]].reset_index(drop=True)

    def follower(self) -> NamingFollower:
        return NamingFollower(self.untaught.follower(), self.base, self.states)

    def states(self, segments: Examples, is_over: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each active segment's state, and the probability of its name."""
        labels, beliefs = np.full(len(segments.kinds), ""), np.ones(len(segments.kinds))
        if self.naming and len(labels):
            labels, beliefs = self.naming.name(segments, is_over)
        return np.array(list(map(self._state, labels, segments.kinds)), int), beliefs

    def _state(self, label: str, kind: int) -> int:
        keys = list(map(name_key, self.names))
        return keys.index(name_key(label)) if label else kind + len(self.names) - 1


def _commonest(segments: pd.DataFrame, start: float, end: float) -> int:
    """Of the active states, or else the first."""
    seconds = (segments["end"].clip(start, end) - segments["start"].clip(start, end)) * segments["active"]
    return int(np.bincount(segments["state"].clip(IDLE), seconds).argmax()) or 1
