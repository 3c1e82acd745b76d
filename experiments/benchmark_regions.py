"""The time and memory of `regions` and `propagate` as whole commands, on 80 frames and on ten times as many.

./run --benchmark python -m experiments.benchmark_regions ../shared/data/regions/bmx-trees.mp4 [JOB...]

The longer clip plays the shorter to and fro. A first run on a few frames leaves the compiled code in its cache.
The job `merging` compares the finest level's speed with scikit-image's merging of single frames.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from experiments.masked_clips import Clip
from experiments.timing import best_times
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import open_video
from vidstate.video.spacetime.recipe import Recipe
from vidstate.video.spacetime.voxel_graph import SCALE, finest_regions
from vidstate.video.spacetime.windows import windows

WARM_UP, SHORT, LONG = 8, 80, 800  # frames


def measure(command: str, clip: Clip, frames: int, folder: Path) -> str:
    source, video = open_video(clip.video), folder / f"{frames}.mp4"
    if not video.exists():
        images = [frame.image for frame in islice(source.frames(), SHORT)]
        write_video(video, islice(cycle(images + images[-2:0:-1]), frames), source.rate, crf=20)
    mask = ["--mask", clip.video.with_suffix(".masks") / "00000.png"] if command == "propagate" else []
    began = time.perf_counter()
    arguments = [sys.executable, "-m", "vidstate", command, video, *mask, "-o", folder / command]
    _, status, usage = os.wait4(subprocess.Popen(arguments).pid, 0)
    if status:
        raise RuntimeError(f"vidstate {command} failed")
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return f"{command}, {frames} frames: {wall:.0f} s, {cpu:.0f} CPU-s, peak {usage.ru_maxrss / 1024:.0f} MB"


def compare_merging(clip: Clip) -> None:
    from skimage.segmentation import felzenszwalb

    window = next(windows(clip.images()))
    contenders = {
        "vidstate, 5 edges a voxel": lambda: len(finest_regions(window, Recipe(tracks=False)).layer),
        "scikit-image, 4 edges a pixel": lambda: sum(felzenszwalb(image, SCALE).max() for image in window.images),
    }
    for name, (seconds, _) in best_times(contenders, repeats=1).items():
        print(f"{name}: {seconds:.1f} s for {len(window.images)} frames")


def main(clip: Clip, jobs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for job in jobs or ["regions", "propagate", "merging"]:
            if job == "merging":
                compare_merging(clip)
                continue
            for frames in (WARM_UP, SHORT, LONG):
                print(measure(job, clip, frames, Path(folder)), flush=True)


if __name__ == "__main__":
    main(Clip(Path(sys.argv[1])), sys.argv[2:])
