"""Weighted pairs of tracks, which is the form of all evidence about layers."""

from typing import NamedTuple

import numpy as np


class Links(NamedTuple):
    edges: np.ndarray  # (pairs, 2)
    weights: np.ndarray


NO_LINKS = Links(np.zeros((0, 2), np.int64), np.zeros(0))
INDIFFERENT = 0.5  # the similarity that neither attracts nor repels


def between(group: np.ndarray, links: Links, count: int) -> np.ndarray:
    """(count, count): the total weight of the links from each group to each."""
    return np.bincount(group[links.edges] @ (count, 1), links.weights, count**2).reshape(count, count)


def track_terms(alike: Links, hidden: Links) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges, similarities and occlusion scores that `track_mrf` takes."""
    return (
        np.concatenate([alike.edges, hidden.edges]),
        np.concatenate([alike.weights, np.full(len(hidden.edges), INDIFFERENT)]),
        np.concatenate([np.zeros(len(alike.edges)), hidden.weights]),
    )
