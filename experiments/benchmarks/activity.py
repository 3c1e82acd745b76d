"""`vidstate activity` beside DVR-Scan, and beside decoding alone, on rendered 1080p footage of a security camera.

The footage is H.264 at 4 Mbit/s without B-frames, and something moves for a third of it. Both commands are timed from
start to exit, once a run on one minute has filled their caches. Both must find each visit. Except at its defaults,
DVR-Scan is given our frame skip and our scale. With clips, each writes its own default kind with boxes drawn in: ours
are H.264 at 640×360, and DVR-Scan's, which cannot be made smaller, are XVID at full size. Decoding alone is PyAV on all
cores, with no conversion. For the growth of time and memory, the multiples 1 and 10 are one minute and ten.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
import pandas as pd

from experiments.benchmarks import camera
from experiments.benchmarks.measuring import Call, Job, Row, best_times, peer_environment
from vidstate.cli.activity import activity

MINUTES = 10
WORK = "Activity in 10 minutes of 1080p at 30 frames a second"
WITHOUT_CLIPS = "Activity in the same, without clips"
ONE_MINUTE = "Activity in one minute of the same"
DVR_SCAN = "1.8.2.1"
LIKE_OURS = ("--frame-skip", "2", "--downscale-factor", "5")
DVR_PADDING = (-1.5, 2.0)  # seconds that it adds to the start and the end of what it finds
TOLERANCE = 1.0  # seconds


def compare(data: Path) -> Iterator[Row]:
    program = peer_environment("dvr-scan", f"dvr-scan=={DVR_SCAN}") / "dvr-scan"
    commands = {
        "vidstate": _vidstate,
        "DVR-Scan": partial(_dvr_scan, program, *LIKE_OURS, "--bounding-box"),
        "vidstate, no clips": partial(_vidstate, "--clips", "none"),
        "DVR-Scan, no clips": partial(_dvr_scan, program, *LIKE_OURS, "--scan-only"),
    }
    for name in ("vidstate", "DVR-Scan, no clips"):
        commands[name](video=camera.footage(1))
    video = camera.footage(MINUTES)
    calls = {name: partial(command, video=video) for name, command in commands.items()}
    times = best_times(calls | {"decoding": partial(_decode, video)}, repeats=1, warm_up=False)
    for name in commands:
        _require_visits(name, times[name].answer, MINUTES)
    seconds = {name: timed.seconds for name, timed in times.items()}
    yield Row(WORK, f"DVR-Scan {DVR_SCAN}, writing clips", seconds["DVR-Scan"], seconds["vidstate"])
    yield Row(WORK, f"decoding alone, PyAV {av.__version__}", seconds["decoding"], seconds["vidstate"])
    peer = f"DVR-Scan {DVR_SCAN}, scanning only"
    yield Row(WITHOUT_CLIPS, peer, seconds["DVR-Scan, no clips"], seconds["vidstate, no clips"])
    yield _at_their_defaults(program)


def _at_their_defaults(program: Path) -> Row:
    video = camera.footage(1)
    calls = {"vidstate": partial(_vidstate, video=video), "DVR-Scan": partial(_dvr_scan, program, video=video)}
    times = best_times(calls, repeats=1, warm_up=False)
    for name, timed in times.items():
        _require_visits(name, timed.answer, 1)
    return Row(ONE_MINUTE, f"DVR-Scan {DVR_SCAN}, its defaults", times["DVR-Scan"].seconds, times["vidstate"].seconds)


def _vidstate(*options: str, video: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        _run(sys.executable, "-m", "vidstate", "activity", video, "-o", folder, *options)
        segments = pd.read_csv(Path(folder, video.stem, "segments.csv"))
    return segments.loc[segments["active"] == 1, ["start", "end"]].to_numpy()


def _dvr_scan(program: Path, *options: str, video: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        printed = _run(program, "--input", video, "--output-dir", folder, "--ignore-user-config", "--quiet", *options)
    return pd.to_timedelta(printed.strip().split(",")).total_seconds().to_numpy().reshape(-1, 2) - DVR_PADDING


def _decode(video: Path) -> int:
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _require_visits(name: str, found: np.ndarray, minutes: int) -> None:
    true = camera.visits(minutes)
    if found.shape != true.shape or np.abs(found - true).max() > TOLERANCE:
        raise SystemExit(f"{name} found motion in {found.tolist()}, and it is in {true.tolist()}")


def _job(data: Path, multiple: int) -> Call:
    video = camera.footage(multiple)

    def call() -> None:
        with tempfile.TemporaryDirectory() as folder:
            activity([video], Path(folder))

    return call


JOBS: dict[str, Job] = {WORK: _job}
