"""The layers of tracks, read from masks that were drawn after them."""

from typing import NamedTuple

import numpy as np

from vidstate.video.media.spool import Spool
from vidstate.video.objects.masks.appearance import at
from vidstate.video.objects.tracks.point_tracks import Tracks


class Relabelled(NamedTuple):
    kept: np.ndarray  # the earlier number of each layer that has a pixel
    masks: np.ndarray
    shares: np.ndarray  # (tracks, layers), of each track's points


def relabel(tracks: Tracks, masks: np.ndarray) -> Relabelled:
    kept = np.flatnonzero(sum(np.bincount(mask.ravel(), minlength=256) for mask in masks))
    renumbered, numbers = Spool(masks.shape[1:], np.uint8), np.searchsorted(kept, range(256)).astype(np.uint8)
    counts = np.zeros((len(tracks), len(kept)))
    for mask, points in zip(masks, tracks.by_step, strict=True):
        renumbered.append(mask := numbers[mask])
        counts[tracks.track[points], at(mask, tracks.xy[points])] += 1
    return Relabelled(kept, renumbered.array(), counts / tracks.lengths[:, None])
