"""How `activity` grows with its input, and its speed beside a plain OpenCV motion detector. Linux and macOS.

./run python -m experiments.benchmark_activity [VIDEO...]     (any videos given join the comparison of speed)
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

import vidstate as vs
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import open_video

DAY = 86_400  # rows, one a second
FRAME_BYTES = 320 * 240 * 3
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def repeated(video: Path, times: int) -> Path:
    """One file that plays a video several times over, without encoding it again."""
    path = video.with_stem(f"{video.stem}-{times}")
    with av.open(path, "w") as target:
        for turn in range(times):
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = target.streams[0] if turn else target.add_stream_from_template(stream)
                for packet in (packet for packet in source.demux(stream) if packet.size):
                    packet.pts += turn * stream.duration
                    packet.dts += turn * stream.duration
                    packet.stream = copy
                    target.mux(packet)
    return path


def sensor_log(folder: Path, days: int) -> Path:
    rng, path = np.random.default_rng(0), folder / f"log-{days}.csv"
    rates = rng.gamma(0.3, size=(6, 8)) * (np.arange(6) > 1)[:, None]
    counts = rng.poisson(rates[rng.integers(6, size=days * DAY // 600).repeat(600)])
    pd.DataFrame(counts).add_prefix("sensor_").rename_axis("time").to_csv(path)
    return path


def high_definition(video: Path) -> Path:
    """Twenty seconds at 1080p and 30 frames a second, with a sensor's grain."""
    rng, path = np.random.default_rng(0), video.with_stem("1080p")
    grain = rng.integers(0, 6, (7, 1080, 1920, 3), np.uint8)
    frames = zip(range(600), open_video(video).frames((1920, 1080)), strict=False)
    write_video(path, (cv2.add(frame.image, grain[index % len(grain)]) for index, frame in frames), 30)
    return path


def cost(inputs: list[Path]) -> tuple[float, float]:
    """CPU-seconds for the whole pipeline, once the first input has compiled it, and the process's peak megabytes."""
    vs.video.activity(inputs[0])
    started = time.process_time()
    vs.video.activity(inputs)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6


def compare_growth(name: str, small: list[Path], large: list[Path]) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        (seconds, peak), (more_seconds, more_peak) = fresh.map(cost, [small, large])
    print(f"{name}: {seconds:.1f} → {more_seconds:.1f} CPU-s ({more_seconds / seconds:.1f}×),", end=" ")
    print(f"peak {peak:.0f} → {more_peak:.0f} MB", flush=True)


def opencv_motion(video: Path, size: tuple[int, int], step: int) -> None:
    """The usual loop of a motion detector, given the same frames at the same size as vidstate."""
    capture, background, index = cv2.VideoCapture(str(video)), cv2.createBackgroundSubtractorMOG2(), 0
    while capture.grab():
        if index % step == 0:
            mask = background.apply(cv2.resize(capture.retrieve()[1], size, interpolation=cv2.INTER_AREA))
            cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))
        index += 1


def compare_speed(path: Path) -> None:
    video, scene = open_video(path), vs.video.activity(path).scene
    frames, step = video.duration * video.rate, max(round(video.rate / scene.front_end.rate), 1)
    started = time.process_time()
    vs.video.activity(path, scene=scene)
    between = time.process_time()
    opencv_motion(path, scene.front_end.size, step)
    ours, theirs = frames / (between - started), frames / (time.process_time() - between)
    print(f"{path.name}: {ours:.0f} frames a CPU-second; OpenCV's loop {theirs:.0f} ({ours / theirs:.2f}×)", flush=True)


def main() -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        video, short = folder / "demo.mp4", folder / "short.mp4"
        vs.video.render(video)
        write_video(short, (frame.image for frame in open_video(video).frames(spans=[(0, 2)])), open_video(video).rate)
        compare_growth("video, 5 → 50 minutes", [video], [repeated(video, 10)])
        frames = 10 * sum(1 for _ in open_video(video).frames(rate=10))
        print(f"  (the longer one's frames would take {frames * FRAME_BYTES / 1e6:.0f} MB)")
        compare_growth("count table, 1 → 10 days", [sensor_log(folder, 1)], [sensor_log(folder, 10)])
        compare_growth("short files, 100 → 1,000", [short] * 100, [short] * 1000)
        for path in [high_definition(video), *map(Path, sys.argv[1:])]:
            compare_speed(path)


if __name__ == "__main__":
    main()
