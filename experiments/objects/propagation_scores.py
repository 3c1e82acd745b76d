"""J and boundary F of each clip's masks from its first, beside the paper's rule, and copying and warping that mask.

./run python -m experiments.objects.propagation_scores FOLDER [METHOD...]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

import vidstate as vs
from experiments.objects.masked_clips import Clip, clips
from vidstate.video.objects.regions.warping import warp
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


METHODS: dict[str, Callable[[Clip, np.ndarray], object]] = {
    "default": lambda clip, first: vs.video.propagate(clip.video, first),
    "regions": lambda clip, first: vs.video.propagate(clip.video, first, method="regions"),
    "warped": warped,
    "copied": lambda clip, first: [first] * len(clip.images()),
}


def row(clip: Clip, method: str) -> pd.Series:
    truth = clip.masks()
    found = METHODS[method](clip, truth[0])
    scores = vs.video.score(found, truth, kind="masks").iloc[0]
    scores["J at 20, 40"] = vs.video.score(found, truth, kind="masks", frames=(20, 40))["J"][0]
    return scores


def main(folder: Path, methods: list[str]) -> None:
    for method in methods or METHODS:
        table = pd.DataFrame({clip.name: row(clip, method) for clip in clips(folder)}).T
        table.loc["mean"] = table.mean()
        print(method, table.round(3), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
