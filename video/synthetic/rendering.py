"""Videos of an aircraft stand whose activities are known."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vidstate.video.media.encoding import write_video
from vidstate.video.synthetic import apron
from vidstate.video.synthetic.stage import Actor, perform

IDLE = "idle"
CLEARANCE = 4  # an idle passer keeps this many of its own lengths away from any activity, so that the truth is plain
DOCKING_FRAMES = (6470, 17262, 8830, 11214, 9460, 10340, 9200)  # the paper's shortest, longest and total


class Truth(NamedTuple):
    segments: pd.DataFrame  # start, end, active, label
    passers: pd.DataFrame  # start, end: those who pass in idle time


class Script(NamedTuple):
    """What happens in turn, and for how many seconds. The other lengths are seconds too."""

    turns: Sequence[tuple[str, float]]
    fps: float
    drive: float
    longest_pause: float
    longest_passer: float
    passer_every: float


def render(path: str | os.PathLike[str], scene: str = "demo", *, take: int = 0) -> Truth:
    """Write a 320×240 video of "demo" (5 minutes), "half-hour" or "docking" (54 to 144 minutes), and give its truth.

    Each `take` is another recording by the same camera. Dockings 0 to 6 have the lengths of the paper's.
    """
    if scene not in SCRIPTS:
        raise ValueError(f"the scene must be one of {', '.join(SCRIPTS)}, not {scene!r}")
    random = np.random.default_rng(take)
    script = SCRIPTS[scene](take, random)
    segments = _segments(script)
    passers, idle_passers = _passers(script, segments, random)
    actors = [*_workforce(script, segments, random), *(apron.passer(*span, random) for span in passers)]
    times = np.arange(round(segments.end.iloc[-1] * script.fps)) / script.fps
    backdrop = apron.backdrop(np.random.default_rng(0))
    write_video(path, perform(backdrop, actors, times, _daylight(times, random), random), script.fps)
    return Truth(segments, pd.DataFrame(idle_passers, columns=["start", "end"]))


def _demo(take: int, random: np.random.Generator) -> Script:
    turns = [(IDLE, 20), ("fuel", 30), (IDLE, 30), ("front cargo", 70), ("catering", 80), (IDLE, 25), ("fuel", 30)]
    return Script([*turns, (IDLE, 15)], fps=3, drive=4, longest_pause=2, longest_passer=2.4, passer_every=25)


def _half_hour(take: int, random: np.random.Generator) -> Script:
    turns = [(IDLE, 150), ("bridge", 200), (IDLE, 180), ("front cargo", 310), ("catering", 270), (IDLE, 200)]
    turns += [("fuel", 170), (IDLE, 110), ("rear cargo", 130), (IDLE, 80)]
    return Script(turns, fps=2, drive=10, longest_pause=14, longest_passer=8, passer_every=90)


def _docking(take: int, random: np.random.Generator) -> Script:
    """As in the paper, cargo comes before catering in all but the seventh. About half the services follow at once."""
    cargo = str(random.choice(["front cargo", "rear cargo"]))
    services = ["catering", cargo, "fuel"] if take % 7 == 6 else [cargo, "catering", "fuel"]
    taxis = {"arrival": float(random.integers(90, 130)), "departure": float(random.integers(90, 130))}
    names = [IDLE, "arrival"]
    for name in ["bridge", *services, "departure"]:
        names += [IDLE, name] if random.random() < 0.5 else [name]
    names.append(IDLE)
    shares = np.array([0 if name in taxis else random.uniform(1, 3) * (1 if name == IDLE else 2) for name in names])
    bounds = np.round(np.cumsum(shares) / shares.sum() * (DOCKING_FRAMES[take % 7] / 2 - sum(taxis.values())))
    turns = [(name, taxis.get(name, length)) for name, length in zip(names, np.diff(bounds, prepend=0), strict=True)]
    return Script(turns, fps=2, drive=15, longest_pause=25, longest_passer=12, passer_every=200)


SCRIPTS: dict[str, Callable[[int, np.random.Generator], Script]] = {
    "demo": _demo,
    "half-hour": _half_hour,
    "docking": _docking,
}


def _segments(script: Script) -> pd.DataFrame:
    labels, lengths = zip(*script.turns, strict=True)
    ends = np.cumsum(lengths, dtype=float)
    return pd.DataFrame(
        {"start": ends - lengths, "end": ends, "active": np.not_equal(labels, IDLE) * 1, "label": labels}
    )


def _workforce(script: Script, segments: pd.DataFrame, random: np.random.Generator) -> list[Actor]:
    """The aircraft, which stands there throughout unless the script moves it, and every service's actors."""
    spans = {turn.label: (turn.start, turn.end) for turn in segments.itertuples()}
    end = segments.end.iloc[-1]
    actors = [apron.aircraft(spans.get("arrival", (-2, -1)), spans.get("departure", (end, end + 1)), random)]
    for turn in segments[segments.label.isin(apron.SERVICES)].itertuples():
        actors += apron.service(turn.label, turn.start, turn.end, script.drive, script.longest_pause, random)
    return actors


def _passers(
    script: Script, segments: pd.DataFrame, random: np.random.Generator
) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
    """All who pass, and those of them who do so in idle time."""
    everyone, in_idle = [], []
    margin = CLEARANCE * script.longest_passer
    for turn in segments.itertuples():
        slots = np.arange(turn.start + margin, turn.end - margin - script.longest_passer, script.passer_every)
        for slot in slots:
            start = random.uniform(slot, min(slot + script.passer_every / 2, turn.end - margin - script.longest_passer))
            everyone.append((start, start + random.uniform(0.6, 1) * script.longest_passer))
            in_idle += [] if turn.active else everyone[-1:]
    return everyone, in_idle


def _daylight(times: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The sun's slow course, which also warms the colours, and clouds that pass in a few minutes."""
    sun = np.sin(2 * np.pi * (times / 9000 + random.random()))
    clouds = np.sin(2 * np.pi * (times / random.uniform(200, 500) + random.random()))
    return (0.9 + 0.04 * clouds)[:, None] + sun[:, None] * [0.15, 0.17, 0.2]
