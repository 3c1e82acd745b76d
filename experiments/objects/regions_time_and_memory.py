"""The time and memory of `regions` and `propagate` as whole commands, on 80 frames and on ten times as many.

./run python -m experiments.objects.regions_time_and_memory FOLDER/bmx-trees.mp4 [COMMAND...]

The longer clip plays the shorter to and fro. A first run on a few frames leaves the compiled code in its cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from experiments.objects.masked_clips import Clip, to_and_fro
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import open_video

WARM_UP, SHORT, LONG = 8, 80, 800  # frames


def measure(*arguments: str | Path) -> str:
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "vidstate", *arguments]).pid, 0)
    if status:
        raise SystemExit(f"vidstate {arguments[0]} failed")
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return f"{wall:.0f} s, {cpu:.0f} CPU-s, peak {usage.ru_maxrss / 1024:.0f} MB"


def main(clip: Clip, commands: list[str]) -> None:
    source = open_video(clip.video)
    images = [frame.image for frame in islice(source.frames(), SHORT)]
    options: dict[str, list[str | Path]] = {"regions": [], "propagate": ["--mask", clip.mask_files()[0]]}
    with tempfile.TemporaryDirectory() as folder:
        for frames in (WARM_UP, SHORT, LONG):
            video = Path(folder, f"{frames}.mp4")
            write_video(video, islice(to_and_fro(images), frames), source.rate, crf=20)
            for command in commands or options:
                cost = measure(command, video, *options[command], "-o", Path(folder, command))
                print(f"{command}, {frames} frames: {cost}", flush=True)


if __name__ == "__main__":
    main(Clip(Path(sys.argv[1])), sys.argv[2:])
