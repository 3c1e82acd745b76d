"""Point tracks: where each of many points is in each frame that shows it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Tracks:
    """The points of all tracks, sorted by track and then by frame. A track may skip frames."""

    ids: np.ndarray  # (tracks,) the name of each track
    frames: np.ndarray  # (steps,) the number of each frame, rising
    track: np.ndarray  # (points,) an index into `ids`
    step: np.ndarray  # (points,) an index into `frames`
    xy: np.ndarray  # (points, 2) in the video's pixels, the first pixel's centre being (0, 0)
    colour: np.ndarray | None = None  # (tracks, 3) in Lab, if the tracks come from a video

    @classmethod
    def from_points(cls, ids: np.ndarray, frame: np.ndarray, xy: np.ndarray) -> "Tracks":
        """Tracks from each point's track id, frame and position, in any order."""
        ids, frame, xy = np.asarray(ids), np.asarray(frame), np.array(xy, np.float64)
        if ids.ndim != 1 or frame.shape != ids.shape or xy.shape != (len(ids), 2):
            raise ValueError(f"each point needs an id, a frame and two coordinates: {ids.shape, frame.shape, xy.shape}")
        if not np.isfinite(xy).all() or not np.all(np.isfinite(frame) & (frame == np.round(frame))):
            raise ValueError("positions must be finite, and frames whole numbers")
        (track, names), (step, frames) = (pd.factorize(each, sort=True, use_na_sentinel=False) for each in (ids, frame))
        place = track * len(frames) + step
        if not np.all(place[1:] > place[:-1]):
            order = np.argsort(place, kind="stable")
            track, step, xy = track[order], step[order], xy[order]
            for at in np.flatnonzero(np.diff(place[order]) == 0):
                raise ValueError(f"duplicate point: track {names[track[at]]} is in frame {frames[step[at]]:.0f} twice")
        return cls(names, frames.astype(np.int64), track, step, xy)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def starts(self) -> np.ndarray:
        """(tracks + 1,): track i has the points `starts[i]:starts[i + 1]`."""
        return np.searchsorted(self.track, np.arange(len(self) + 1))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def frame(self) -> np.ndarray:
        """(points,): each point's frame number."""
        return self.frames[self.step]

    @cached_property
    def by_step(self) -> list[np.ndarray]:
        """The points in each of `frames`."""
        counts = np.bincount(self.step, minlength=len(self.frames))
        return np.split(np.argsort(self.step, kind="stable"), np.cumsum(counts)[:-1])

    def later(self, points: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        """The same tracks' points some `steps` later, or earlier if negative; -1 where a track has a gap or ends."""
        found = np.clip(points + steps, 0, len(self.track) - 1)
        unbroken = (self.track[found] == self.track[points]) & (self.step[found] == self.step[points] + steps)
        return np.where(unbroken, found, -1)

    def select(self, chosen: np.ndarray) -> "Tracks":
        """The tracks that a boolean mask marks."""
        points = chosen[self.track]
        track = (np.cumsum(chosen) - 1)[self.track[points]]
        colour = None if self.colour is None else self.colour[chosen]
        return Tracks(self.ids[chosen], self.frames, track, self.step[points], self.xy[points], colour)

    def table(self) -> pd.DataFrame:
        """One row for each point: `track`, `frame`, `x`, `y`."""
        return pd.DataFrame(
            {"track": self.ids[self.track], "frame": self.frame, "x": self.xy[:, 0], "y": self.xy[:, 1]}
        )
