"""Count tables of the paper's size with known truth: recurring activities, drifting rates, pauses and passers-by."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs
from vidstate.video.synthetic.rendering import DOCKING_FRAMES

CLASSES, ACTIVITIES, FPS = 8, 7, 2.0


@dataclass(frozen=True)
class Conditions:
    busy: float = 1.0  # scales every activity's rates
    drift: float = 0.25  # standard deviation of each class's log rate
    longest_pause: float = 25.0  # seconds
    noise: float = 0.005  # stray events a frame


def recordings(seed: int = 0, conditions: Conditions | None = None) -> list[tuple[vs.video.Counts, pd.DataFrame]]:
    """Seven recordings of one scene, each with its truth."""
    random = np.random.default_rng(seed)
    rates = _activity_rates(random)
    return [_recording(frames, rates, conditions or Conditions(), random) for frames in DOCKING_FRAMES]


def write(counts: vs.video.Counts, path: Path) -> Path:
    """As a count table."""
    pd.DataFrame(counts.values, pd.Index(counts.times, name="time"), counts.columns).to_csv(path)
    return path


def end_to_end(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several recordings' segments as those of one long recording."""
    joined = pd.concat(tables, ignore_index=True)
    ends = (joined.end - joined.start).cumsum()
    return joined.assign(start=ends.shift(fill_value=0), end=ends)


def _activity_rates(random: np.random.Generator) -> np.ndarray:
    """Row 0 is idle. Each activity has a class of its own, and shares two more with others."""
    rates = np.zeros((ACTIVITIES + 1, CLASSES))
    for activity, own in enumerate(random.permutation(CLASSES)[:ACTIVITIES], start=1):
        rates[activity, random.choice(CLASSES, 2, replace=False)] = random.uniform(0.1, 0.6, 2)
        rates[activity, own] = random.uniform(0.6, 1.5)
    return rates


def _schedule(duration: float, random: np.random.Generator) -> pd.DataFrame:
    starts, labels = [0.0], [0]
    while (start := starts[-1] + round(random.uniform(150, 800))) < duration - 150:
        rests = labels[-1] != 0 and random.random() < 0.55
        labels.append(0 if rests else int(random.choice([a for a in range(1, ACTIVITIES + 1) if a != labels[-1]])))
        starts.append(start)
    active = np.sign(labels)
    return pd.DataFrame({"start": starts, "end": [*starts[1:], duration], "active": active, "label": labels})


def _spells(times: np.ndarray, every: float, longest: float, random: np.random.Generator) -> list[np.ndarray]:
    starts = random.uniform(0, times[-1], round(times[-1] / every))
    return [(times >= start) & (times < start + random.uniform(3, longest)) for start in starts]


def _recording(
    frames: int, rates: np.ndarray, conditions: Conditions, random: np.random.Generator
) -> tuple[vs.video.Counts, pd.DataFrame]:
    times, truth = np.arange(frames) / FPS, _schedule(frames / FPS, random)
    labels = truth.label.to_numpy()[np.searchsorted(truth.start, times, "right") - 1]
    waves = np.sin(2 * np.pi * (times[:, None] / random.uniform(400, 2500, CLASSES) + random.random(CLASSES)))
    expected = conditions.busy * rates[labels] * np.exp(conditions.drift * np.sqrt(2) * waves)
    for pause in _spells(times, 150, conditions.longest_pause, random):
        expected[pause] = 0
    for passer in _spells(times, 300, 15, random):
        expected[passer, random.integers(CLASSES)] += 1
    values = random.poisson(expected + conditions.noise / CLASSES).astype(float)
    return vs.video.Counts(times, values, tuple(f"class {k + 1}" for k in range(CLASSES)), frames / FPS), truth
