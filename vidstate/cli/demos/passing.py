"""The demo of `vidstate layers`, `regions` and `propagate`."""

from itertools import islice
from pathlib import Path

import numpy as np

import vidstate as vs
from vidstate.cli.layers import layers
from vidstate.cli.propagate import propagate
from vidstate.cli.regions import regions
from vidstate.cli.terminal import say
from vidstate.inference.runtime.whole_files import replacing
from vidstate.io.files import write_bytes
from vidstate.video.media.encoding import write_video
from vidstate.video.objects.masks.files import palette_png
from vidstate.video.synthetic.passing_scene import RATE

STEP = 2  # the scene is filmed at every second frame and pixel, which keeps the demo under a minute
APART = 11  # frames before the walker meets the sitter


def show(folder: Path) -> None:
    scene, video, start = vs.video.PassingScene(seed=1, camera="pan"), folder / "passing.mp4", folder / "meeting.mp4"
    say(f"Rendering a walker who passes between a wall and a sitter: {video}")
    images = [np.ascontiguousarray(image[::STEP, ::STEP]) for image in islice(scene.images(), 0, None, STEP)]
    truth = scene.masks[::STEP, ::STEP, ::STEP]
    for path, frames in ((video, images), (start, images[:APART])):
        with replacing(path) as scratch:
            write_video(scratch, frames, RATE / STEP, crf=14)
    _show_layers(video, truth)
    _show_masks(start, truth[:APART])


def _show_layers(video: Path, truth: np.ndarray) -> None:
    output = video.with_name("layers")
    layers(video, output=output)
    scores = vs.video.score(output, truth, kind="layers").to_dict("records")[0]
    print(
        f"Against the truth: {scores['found_layers']} layers found of {scores['true_layers']}, "
        f"in {'the right' if scores['order_right'] else 'a wrong'} order; their mean IoU is {scores['iou']:.2f}."
    )


def _show_masks(video: Path, truth: np.ndarray) -> None:
    folder, mask, last = video.parent, video.with_suffix(".png"), len(truth) - 1
    write_bytes(mask, palette_png(truth[0]))
    regions(video, output=folder / "regions")
    score = vs.video.score(folder / "regions", truth, kind="regions", frames=[last])["score"][0]
    print(f"Against the truth: the regions of the two people overlap them by {score:.2f} after {last} frames.")
    propagate(video, mask=[mask], output=folder / "propagate")
    scores = vs.video.score(folder / "propagate", truth, kind="masks").iloc[0]
    print(f"Against the truth: the carried masks have a mean J of {scores['J']:.2f}, and F of {scores['F']:.2f}.")
