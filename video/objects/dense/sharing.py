"""Sharing superpixels out among the labels of the tracks that pass through them."""

import numpy as np

from vidstate.models.papers.cue_fields import Evidence, TieField
from vidstate.video.objects.dense.mosaic import BACK, ONWARD
from vidstate.video.objects.dense.pooling import Cues, around
from vidstate.video.objects.dense.ties import decide, tied
from vidstate.video.objects.dense.track_cues import Pins

DOUBT = 0.02  # the least share that any label has


def share_out(field: TieField, pins: Pins, labels: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Each node's label, of those that `allowed`, (frames, cells, labels), leaves it. A track's label may be -1."""
    found, is_open = allowed.argmax(axis=2), allowed.sum(axis=2) > 1
    if is_open.any():
        contested = np.flatnonzero(allowed[is_open].any(axis=0))
        places = np.where(np.isin(labels, contested), np.searchsorted(contested, labels), -1)
        found[is_open] = contested[decide(field, sharing_evidence(pins, places, allowed[..., contested]))]
    return found


def sharing_evidence(pins: Pins, labels: np.ndarray, allowed: np.ndarray) -> Evidence:
    """Over the nodes that have a choice. Each cue is the logarithm of a label's share of some pool of votes."""
    is_open, point_labels = allowed.sum(axis=2) > 1, labels[pins.tracks.track]
    pooled = [_pooled(pins, pins.total(point_labels == label)) for label in range(allowed.shape[2])]
    cues = {}
    for name in list(pooled[0]):
        votes = np.stack([each.pop(name) for each in pooled], axis=2) * allowed
        cues[name] = np.log(votes / (votes.sum(axis=2, keepdims=True) + 1e-4) + DOUBT)
    return tied(pins.pools, cues, is_open, allowed)


def _pooled(pins: Pins, votes: np.ndarray) -> Cues:
    pools = pins.pools
    near = pools.over_surface(votes, 3)
    wide = pools.over_surface(near, 12)
    return {
        "tracks": votes,
        "tracks on surface": near,
        "tracks on wide surface": wide,
        "tracks along flow": pools.along_flow(wide, ONWARD, 0.8) + pools.along_flow(wide, BACK, 0.8),
        "tracks nearby": around(pools.mosaic, votes, np.ones_like(votes), 4),
        "colour nearby": pools.local_looks.total(votes),
    }
