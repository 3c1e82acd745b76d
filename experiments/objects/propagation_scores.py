"""J, boundary F and time of each clip's masks from its first, by each method in turn.

./run --sam python -m experiments.objects.propagation_scores FOLDER [METHOD...]
"""

import sys
import time
from collections.abc import Callable
from itertools import starmap
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

import vidstate as vs
from experiments.objects.masked_clips import Clip, clips
from vidstate.video.media.frames import open_video
from vidstate.video.objects.regions.warping import warp
from vidstate.video.objects.sam.adapter import SIDE, Sam
from vidstate.video.objects.tracks.flow import flow_steps


def warped(clip: Clip, first: np.ndarray) -> list[np.ndarray]:
    """Each id's share of a pixel follows the flow, at the working size."""
    ids, images, masks = np.unique(first), clip.images(), [first]
    zoom = np.divide(first.shape, images[0].shape[:2])
    shares = [resized((first == name).astype(np.float32), 1 / zoom) for name in ids]
    for step in flow_steps(images):
        shares = [warp(share, step.backward) for share in shares]
        masks.append(resized(ids[np.argmax(shares, axis=0)], zoom))
    return masks


def resized(picture: np.ndarray, zoom: np.ndarray) -> np.ndarray:
    return ndimage.zoom(picture, zoom, order=0, grid_mode=True, mode="nearest")


def by_sam_alone(clip: Clip, first: np.ndarray) -> list[np.ndarray]:
    """The peer: SAM 2 on the whole of every frame."""
    ids, square = np.unique(first), (SIDE, SIDE)
    pictures = (cv2.resize(image, square) for _, image in open_video(clip.video).frames())
    given = [cv2.resize((first == name).astype(np.float32), square) > 0.5 for name in ids[1:]]
    masks, see = [first], Sam(True).track(next(pictures), given)
    for odds in starmap(see, enumerate(pictures, 1)):
        mask, best = np.zeros_like(first), np.zeros(first.shape, np.float32)
        for name, own in zip(ids[1:], (cv2.resize(own, first.shape[::-1]) for own in odds), strict=True):
            mask[own > best], best = name, np.maximum(best, own)
        masks.append(mask)
    return masks


METHODS: dict[str, Callable[[Clip, np.ndarray], object]] = {
    "default": lambda clip, first: vs.video.propagate(clip.video, first),
    "sam": lambda clip, first: vs.video.propagate(clip.video, first, sam=True),
    "sam-alone": by_sam_alone,
    "regions": lambda clip, first: vs.video.propagate(clip.video, first, method="regions"),
    "warped": warped,
    "copied": lambda clip, first: [first] * len(clip.images()),
}


def row(clip: Clip, method: str) -> pd.Series:
    truth = clip.masks()
    started = time.perf_counter()
    found = METHODS[method](clip, truth[0])
    seconds = time.perf_counter() - started
    scores = vs.video.score(found, truth, kind="masks").iloc[0]
    scores["seconds a frame"] = seconds / len(truth)
    return scores


def main(folder: Path, methods: list[str]) -> None:
    for method in methods or METHODS:
        row(clips(folder)[0], method)  # so that imports and compilation are not timed
        table = pd.DataFrame({clip.name: row(clip, method) for clip in clips(folder)}).T
        table.loc["mean"] = table.mean()
        print(method, table.round(3), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
