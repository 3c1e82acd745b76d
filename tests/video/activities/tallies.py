"""Small tables of counts with known activities."""

import numpy as np

import vidstate as vs

COLUMNS = ("door", "desk", "sink")
NIGHT = 8 * 3600


def tally(duration, *spells, step=1.0, times=None):
    """Each spell is (start, end, column): one event in every row of that time."""
    times = np.arange(0, duration, step) if times is None else times
    values = np.zeros((len(times), len(COLUMNS)))
    for start, end, column in spells:
        values[(times >= start) & (times < end), column] += 1
    return vs.video.Counts(times, values, COLUMNS, float(duration))


def shift(**options):
    """Half an hour: work at the door, a passer-by, the desk and at once the sink, then the door again."""
    spells = (200, 400, 0), (500, 504, 0), (600, 900, 1), (900, 1200, 2), (1400, 1600, 0)
    return tally(1800, *spells, **options)


SHIFT_BREAKPOINTS = [200, 400, 600, 900, 1200, 1400, 1600]


def night(count, shortest, longest, rate=None, background=0.0, seed=0):
    """Eight hours with `count` like visits at the door, and their spans. A `rate` makes their events random."""
    random, slot, times = np.random.default_rng(seed), NIGHT / count, np.arange(float(NIGHT))
    lengths = random.uniform(shortest, longest, count)
    starts = slot * np.arange(count) + random.uniform(0.1, 0.9, count) * (slot - lengths)
    visits = np.column_stack([starts, starts + lengths]).round()
    inside = np.searchsorted(visits.ravel(), times, "right") % 2
    values = random.poisson(background, (NIGHT, len(COLUMNS))) * 1.0
    values[:, 0] += inside if rate is None else random.poisson(rate * inside)
    return vs.video.Counts(times, values, COLUMNS, NIGHT), visits


def cut(counts, **options):
    return vs.video.learn_segmenter([counts], **options).cut(counts)


def assert_breakpoints(segments, expected, within):
    assert len(segments) - 1 == len(expected), segments
    np.testing.assert_allclose(segments.start[1:], expected, atol=within)
