"""Classes of events, learnt without labels: a Gaussian mixture whose order BIC chooses."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.special import logsumexp

from vidstate.inference.queries.posteriors import decode, log_densities
from vidstate.inference.sweep import sweep
from vidstate.models.papers.xiang_gong import event_gmm
from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.blobs import FEATURES
from vidstate.video.activities.events.extraction import Extraction
from vidstate.video.activities.events.front_end import FrontEnd

MOST_CLASSES = 12
MOST_EVENTS = 1_000  # successive frames repeat an event, so with more of them BIC would go on adding classes
SPACING = 0.5  # seconds
RESTARTS, TOLERANCE = 3, 1e-3  # a quick search: the classes need only be sensible
BATCH = 65_536  # events classified at once
SHARE_DECIMALS = 6
PLACE_AND_SIZE = ("x", "y", "width", "height")


def learn_classes(recordings: Sequence[Extraction], seed: int) -> tuple[Mixture | None, tuple[tuple[int, float], ...]]:
    """The best mixture and the BIC of each order. Too few events to tell two classes apart give no mixture."""
    features = np.concatenate(
        [each.rows[np.isin(each.frame_of, spaced_frames(each)), : len(FEATURES)] for each in recordings]
    )
    if len(features) > MOST_EVENTS:
        features = features[np.random.default_rng(seed).choice(len(features), MOST_EVENTS, replace=False)]
    most = min(len(np.unique(features, axis=0)) // (len(FEATURES) + 1), MOST_CLASSES)  # each needs a covariance
    if most < 2:
        return None, ()
    result = sweep(
        event_gmm(),
        features.astype(float),
        orders=range(1, most + 1),
        seed=seed,
        restarts=RESTARTS,
        tolerance=TOLERANCE,
    )
    return cast(Mixture, result.best.model), tuple((fit.order, float(fit.bic)) for fit in result.fits)


def spaced_frames(recording: Extraction) -> np.ndarray:
    """One frame in each stretch of time: the frames between repeat its events."""
    return np.unique(recording.times // SPACING, return_index=True)[1]


def class_names(classes: Mixture | None) -> tuple[str, ...]:
    count = 1 if classes is None else len(classes.weights)
    return tuple(f"class_{number + 1}" for number in range(count))


def scene_vectors(
    front_end: FrontEnd, classes: Mixture | None, rows: np.ndarray, frame_of: np.ndarray, frames: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each frame's count of each class, and each event's class. A colour histogram is its frame's vector as it is."""
    if front_end.features == "colour":
        return rows.astype(float).round(SHARE_DECIMALS), None
    labels, counts = classify(classes, rows), np.zeros((frames, len(class_names(classes))))
    np.add.at(counts, (frame_of, labels), 1)
    return counts, labels


def classify(classes: Mixture | None, events: np.ndarray) -> np.ndarray:
    """Each event's class, from 0."""
    if classes is None or not len(events):
        return np.zeros(len(events), int)
    return np.concatenate([decode(classes, batch) for batch in _batches(events)])


def surprises(classes: Mixture, events: np.ndarray) -> np.ndarray:
    """Minus the log-density of each event's place and size. Its other features change with every step that it takes."""
    batches = (np.where(np.isin(FEATURES, PLACE_AND_SIZE), batch, np.nan) for batch in _batches(events))
    found = (-logsumexp(log_densities(classes, batch), b=np.asarray(classes.weights), axis=1) for batch in batches)
    return np.concatenate([np.empty(0), *found])


def _batches(events: np.ndarray) -> list[np.ndarray]:
    return [events[first : first + BATCH, : len(FEATURES)].astype(float) for first in range(0, len(events), BATCH)]
