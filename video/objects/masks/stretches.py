"""Frames as stretches of consecutive ones, and those in words."""

from collections.abc import Iterable, Sequence
from itertools import groupby

MOST_NAMED = 10  # stretches of frames in a message


def runs(frames: Iterable[int]) -> tuple[range, ...]:
    stretches = (list(run) for _, run in groupby(enumerate(sorted(frames)), lambda pair: pair[1] - pair[0]))
    return tuple(range(run[0][1], run[-1][1] + 1) for run in stretches)


def frames_in_words(stretches: Sequence[range]) -> str:
    words = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in stretches]
    more = f" and {sum(map(len, stretches[MOST_NAMED:])):,} more" if len(words) > MOST_NAMED else ""
    return f"{'frames' if sum(map(len, stretches)) > 1 else 'frame'} {', '.join(words[:MOST_NAMED])}{more}"
