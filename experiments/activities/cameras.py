"""Eight RTSP cameras on loopback, with cuts and stalls, in one `vidstate watch -o`: its memory, delays and outages.

Needs MediaMTX. Each camera shows its own rendered yard at 640×360, 5 frames a second and 1 Mbit/s.
"""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import psutil

import vidstate as vs
from tests.video.activities import yard
from tests.video.activities.stream_servers import MediaServer, paced

CAMERAS, RATE, SIZE, BITS, KEY_FRAMES = 8, 5, (640, 360), 1_000_000, 10
LOOP, VISITS = 60, (10, 40)  # seconds: each video's length, and when the first camera's visits begin
STAGGER, OUTAGE = 23, 16  # seconds between one camera's outage and the next's, and the length of each
LEARN, LIMIT = "60", "100MB"
CACHE = Path(tempfile.gettempdir()) / "vidstate-cameras"


def starts(camera: int) -> list[int]:
    return [start + camera for start in VISITS]


def video(camera: int) -> Path:
    if not (path := CACHE / f"{camera}-{SIZE[1]}p{RATE}.mp4").exists():
        first, second = starts(camera)
        things = yard.walker(first, first + 4 + camera, y=20 + 8 * camera), yard.stander(second, second + 9, sway=3)
        CACHE.mkdir(exist_ok=True)
        with av.open(str(draft := path.with_suffix(".part")), "w", format="mp4") as container:
            options = {"preset": "ultrafast", "x264-params": f"keyint={KEY_FRAMES}:cabac=1"}
            stream = container.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1], bit_rate=BITS)
            for frame in yard.frames(LOOP, *things, fps=RATE):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(frame.image, SIZE), "rgb24")))
            container.mux(stream.encode(None))
        draft.rename(path)
    return path


def outages(camera: int, seconds: float) -> list[tuple[int, bool]]:
    """When each begins, and whether it is a cut and not a stall. The first camera is down at the start."""
    turns = enumerate(range(0, int(seconds) - OUTAGE - 20, STAGGER))
    return [(start, (turn + turn // CAMERAS) % 2 == 0) for turn, start in turns if turn % CAMERAS == camera]


def publish(server: MediaServer, camera: int, seconds: float, began: float, stop: threading.Event) -> None:
    def is_down(index: int, by_cut: bool) -> bool:
        return any(0 <= index / RATE - start < OUTAGE and cut == by_cut for start, cut in outages(camera, seconds))

    for is_cut, indexes in itertools.groupby(paced(RATE, began, stop), lambda index: is_down(index, True)):
        if not is_cut:
            server.publish(video(camera), (index for index in indexes if not is_down(index, False)), f"yard{camera}")


def run(folder: Path, seconds: float, options: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The messages, with the second at which each was `read` and that of its `clock`, and the memory each second."""
    server, stop, lines = MediaServer("mediamtx", folder), threading.Event(), list[dict[str, object]]()
    sources = [f"{camera}={server.url('rtsp', path=f'yard{camera}')}" for camera in range(CAMERAS)]
    command = [sys.executable, "-m", "vidstate", "watch", *sources, "-o", str(folder / "visits"), "--max-disk", LIMIT]
    with server.serving():
        began, wall = time.monotonic(), time.time()
        for camera in range(CAMERAS):
            threading.Thread(target=publish, args=(server, camera, seconds, began, stop), daemon=True).start()
        settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "compiled")}  # as at a first run
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with psutil.Popen([*command, *options], **pipes, env=settings) as own:
            read = (json.loads(line) | {"read": time.time() - wall} for line in own.stdout)
            (reader := threading.Thread(target=lines.extend, args=[read])).start()
            ticks = itertools.islice(paced(1, began, stop), int(seconds))
            memory = pd.Series([own.memory_info().rss / 1e6 for _ in ticks])
            cores, asked = sum(own.cpu_times()[:2]) / seconds, time.monotonic()
            own.send_signal(signal.SIGTERM)
            print(f"{cores:.2f} cores; exit status {own.wait()}, {time.monotonic() - asked:.1f} s after SIGTERM")
            reader.join()
        stop.set()
    messages = pd.DataFrame(lines).astype({"source": int})
    return messages.assign(clock=[datetime.fromisoformat(each).timestamp() - wall for each in messages.clock]), memory


def show(messages: pd.DataFrame, memory: pd.Series, seconds: float) -> None:
    print("peak MB in each minute:", *memory.groupby(memory.index // 60).max().round().astype(int))
    print(
        messages.type.value_counts().to_dict(), "learnt at", messages.read[messages.type == "learnt"].round().tolist()
    )
    shown, delays = [], []
    for camera, own in messages.groupby("source"):
        lost, back, moved = (own[own.type == kind] for kind in ("offline", "online", "motion"))
        down, connected = [start for start, _ in outages(camera, seconds)], (own.clock - own.time).min()
        for at in down:
            told = lost.read[lost.clock.between(at - 2, at + (2 if at else OUTAGE))] - at
            shown.append(told.min() if back.clock.between(at + OUTAGE - 2, at + 30).any() else np.nan)
        for start in (loop + start for loop in range(0, int(seconds), LOOP) for start in starts(camera)):
            if connected < start < seconds - 5 and not any(-5 < start - at < 30 for at in down):
                delays.append(min(moved.read[moved.clock >= start - 2] - start, default=np.inf))
    print(f"{np.isfinite(shown).sum()} of {len(shown)} outages shown, after", np.sort(shown).round(1))
    print(f"motion within 2 s in {np.less(delays, 2).sum()} of {len(delays)} visits: median {np.median(delays):.2f} s")
    print("the slowest:", np.sort(delays)[-8:].round(1))


def main(minutes: float, with_scene: bool) -> None:
    paths = list(map(video, range(CAMERAS)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if with_scene:
            vs.save(vs.video.activity(paths[0]).scene, folder / "scene.vidstate")
        options = ["--scene", str(folder / "scene.vidstate")] if with_scene else ["--learn", LEARN]
        show(*run(folder, 60 * minutes, options), 60 * minutes)
        sizes = [path.stat().st_size for path in folder.glob("visits/*/*")]
        print(f"{len(sizes)} files of {sum(sizes) / 1e6:.0f} MB in all, under a limit of {LIMIT}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--scene", action="store_true", help="Give them all the first camera's.")
    arguments = parser.parse_args()
    main(arguments.minutes, arguments.scene)
