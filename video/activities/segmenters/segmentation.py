"""From a model's posterior to segments."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vidstate.video.activities.segmenters.timeline import run_starts
from vidstate.video.media.schedule import Span

NO_DATA, IDLE = -1, 0


class Runs(NamedTuple):
    """A path of states as spans of time that follow one another."""

    start: np.ndarray
    end: np.ndarray
    state: np.ndarray
    confidence: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        return np.append(self.start, self.end[-1])

    def only(self, chosen: np.ndarray) -> "Runs":
        return Runs(*(values[chosen] for values in self))


def segments(posterior: ArrayLike, times: ArrayLike, *, idle: Collection[int] = ()) -> pd.DataFrame:
    """One segment for each run of rows with the same most probable state: `start, end, state, active, confidence`.

    `posterior` is (rows, states). `times` is when each row starts, in seconds; one more entry says where the last row
    ends, which is otherwise a usual step later. The states in `idle` are not active. `confidence` is the mean
    probability of the segment's state over its time.
    """
    posterior, edges = np.asarray(posterior, float), np.asarray(times, float)
    if posterior.ndim != 2 or not posterior.size:
        raise ValueError(f"the posterior must have the shape (rows, states), not {posterior.shape}")
    if not np.all((posterior >= 0) & np.isfinite(posterior)):
        raise ValueError("the posterior must hold probabilities")
    if edges.shape not in [(len(posterior),), (len(posterior) + 1,)]:
        raise ValueError(f"the posterior has {len(posterior)} rows, but times has the shape {edges.shape}")
    if not (np.isfinite(edges).all() and np.all(np.diff(edges) > 0)):
        raise ValueError("times must be finite, and each later than the one before")
    if len(edges) == len(posterior):
        edges = np.append(edges, edges[-1] + (np.median(np.diff(edges)) if len(edges) > 1 else 1.0))
    runs = runs_of(posterior.argmax(axis=1), posterior, edges)
    return as_table(runs, active=~np.isin(runs.state, list(idle)))


def as_table(runs: Runs, active: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(runs._asdict())
    table.insert(3, "active", active.astype(int))
    return table


def runs_of(path: np.ndarray, posterior: np.ndarray, edges: np.ndarray) -> Runs:
    starts = run_starts(path)
    bounds = np.append(edges[starts], edges[-1])
    belief = np.add.reduceat(posterior[np.arange(len(path)), path] * np.diff(edges), starts)
    return Runs(bounds[:-1], bounds[1:], path[starts].astype(int), np.clip(belief / np.diff(bounds), 0, 1))


def tiled(pieces: Sequence[Runs], span: Span) -> Runs:
    """Runs in order of time, with all that they leave of the span marked as having no data."""
    edges = [span[0], *(edge for piece in pieces for edge in (piece.start[0], piece.end[-1])), span[1]]
    starts, ends = np.reshape(edges, (-1, 2)).T
    holes = Runs(starts, ends, np.full(len(starts), NO_DATA), np.zeros(len(starts)))
    return in_order([*pieces, holes.only(ends > starts)])


def in_order(pieces: Sequence[Runs]) -> Runs:
    runs = Runs(*map(np.concatenate, zip(*pieces, strict=True)))
    return runs.only(runs.start.argsort())


def recut(runs: Runs, breakpoints: np.ndarray) -> Runs:
    """The time with data, cut elsewhere. Each piece takes the state that fills most of it, and that share."""
    edges, lengths = runs.edges, runs.end - runs.start
    holes = runs.only(runs.state == NO_DATA)
    in_data = runs.state[runs.start.searchsorted(breakpoints, "right") - 1] != NO_DATA
    bounds = np.union1d(breakpoints[in_data], [edges[0], *holes.start, *holes.end, edges[-1]])
    states = np.unique(runs.state)
    elapsed = (np.append(0, np.cumsum(lengths * (runs.state == state))) for state in states)
    seconds = np.array([np.diff(np.interp(bounds, edges, each)) for each in elapsed])
    commonest, share = states[seconds.argmax(axis=0)], np.clip(seconds.max(axis=0) / np.diff(bounds), 0, 1)
    return Runs(bounds[:-1], bounds[1:], commonest, share * (commonest != NO_DATA))
