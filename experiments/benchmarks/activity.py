"""`vidstate activity` beside DVR-Scan, and beside decoding alone, on rendered 1080p footage of a security camera.

The footage is H.264 at 4 Mbit/s without B-frames, and something moves for a third of it. Both commands are timed from
start to exit, once a run on one minute has filled their caches. Both must find each visit. Except at its defaults,
DVR-Scan is given our frame skip and our scale. With clips, each writes its own default kind with boxes drawn in: ours
are H.264 at 640×360, and DVR-Scan's, which cannot be made smaller, are XVID at full size. Decoding alone is PyAV on all
cores, with no conversion. The hour has the same minute in every 400 s, with its empty stretches repeated between.
There `--quick` must also give the edges of a full pass over that minute, and DVR-Scan's time is nine times that for the
first 400 s. For the growth of time and memory, the multiples 1 and 10 are one minute and ten.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

import av
import numpy as np
import pandas as pd

from experiments.benchmarks import camera, dvr_scan
from experiments.benchmarks.measuring import Call, Job, Row, timed
from vidstate.cli.activity import activity

MINUTES = 10
HOUR = 9, 400  # visits, and the seconds from each to the next
WORK = "Activity in 10 minutes of 1080p at 30 frames a second"
WITHOUT_CLIPS = "Activity in the same, without clips"
ONE_MINUTE = "Activity in one minute of the same"
QUICK = "`activity --quick` in an hour of the same, 5% active, without clips"
PEER = f"DVR-Scan {dvr_scan.VERSION}"
LIKE_OURS = ("--frame-skip", "2", "--downscale-factor", "5")
TOLERANCE = 1.0  # seconds from the truth
ONE_FRAME = 0.101  # seconds from a full pass


def compare(data: Path) -> Iterator[Row]:
    yield from _rows(list(GROUPS))


def _rows(groups: list[str]) -> Iterator[Row]:
    dvr_scan.scan(camera.footage(1), "--end-time", "1s", "--scan-only")
    _in_one_minute()
    for name in groups:
        yield from GROUPS[name]()


@cache
def _in_one_minute() -> np.ndarray:
    return _vidstate(camera.footage(1))


def _with_clips() -> Iterator[Row]:
    video = camera.footage(MINUTES)
    seconds = _seconds(_both(video, (), (*LIKE_OURS, "--bounding-box")), camera.visits(MINUTES))
    yield Row(WORK, f"{PEER}, writing clips", *seconds)


def _without_clips() -> Iterator[Row]:
    video = camera.footage(MINUTES)
    theirs, ours = _seconds(_both(video, ("--clips", "none"), (*LIKE_OURS, "--scan-only")), camera.visits(MINUTES))
    yield Row(WITHOUT_CLIPS, f"{PEER}, scanning only", theirs, ours)
    yield Row(WITHOUT_CLIPS, f"decoding alone, PyAV {av.__version__}", timed(partial(_decode, video)).seconds, ours)


def _at_their_defaults() -> Iterator[Row]:
    yield Row(ONE_MINUTE, f"{PEER}, its defaults", *_seconds(_both(camera.footage(1), (), ()), camera.visits(1)))


def _quick() -> Iterator[Row]:
    count, every = HOUR
    scan = partial(dvr_scan.scan, camera.footage(1, every), *LIKE_OURS, "--scan-only")
    (theirs,) = _seconds({PEER: scan}, camera.visits(1))
    ours, found = timed(partial(_vidstate, camera.footage(*HOUR), "--quick", "--clips", "none"))
    _require_visits("--quick", found, camera.visits(*HOUR))
    _require_visits("--quick, beside a full pass,", found, camera.visits(*HOUR, _in_one_minute()), ONE_FRAME)
    yield Row(QUICK, f"{PEER}, scanning only", count * theirs, ours)


def _both(video: Path, ours: tuple[str, ...], theirs: tuple[str, ...]) -> dict[str, Call]:
    return {PEER: partial(dvr_scan.scan, video, *theirs), "vidstate": partial(_vidstate, video, *ours)}


def _seconds(calls: Mapping[str, Call], true: np.ndarray) -> list[float]:
    times = {name: timed(call) for name, call in calls.items()}
    for name, (_, found) in times.items():
        _require_visits(name, found, true)
    return [seconds for seconds, _ in times.values()]


def _vidstate(video: Path, *options: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "vidstate", "activity", video, "-o", folder, *options]
        subprocess.run(command, check=True, capture_output=True)
        segments = pd.read_csv(Path(folder, video.stem, "segments.csv"))
    return segments.loc[segments["active"] == 1, ["start", "end"]].to_numpy()


def _decode(video: Path) -> int:
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))


def _require_visits(name: str, found: np.ndarray, true: np.ndarray, tolerance: float = TOLERANCE) -> None:
    if found.shape != true.shape or np.abs(found - true).max() > tolerance:
        raise SystemExit(f"{name} found motion in {found.tolist()}, and it is in {true.tolist()}")


def _job(data: Path, multiple: int) -> Call:
    video = camera.footage(multiple)

    def call() -> None:
        with tempfile.TemporaryDirectory() as folder:
            activity([video], Path(folder))

    return call


JOBS: dict[str, Job] = {WORK: _job}
GROUPS = {"clips": _with_clips, "scan": _without_clips, "defaults": _at_their_defaults, "quick": _quick}

if __name__ == "__main__":  # only prints the rows, of the groups that are named or else of all
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for row in _rows(sys.argv[1:] or list(GROUPS)):
        print(f"{row.work} | {row.peer} | {row.peer_seconds:.1f} s | {row.own_seconds:.1f} s | {row.ratio:.2f}×")
