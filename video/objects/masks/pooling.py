"""Cues for a second look at a crop: the first beliefs, pooled over surfaces, neighbourhoods and like colours."""

import cv2
import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled
from vidstate.video.objects.masks.appearance import Looks
from vidstate.video.objects.masks.crops import distance_to
from vidstate.video.objects.masks.motion import difference

DOUBT = 0.02  # the least probability that a pooled belief gives either side


def log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + DOUBT) / (1 + DOUBT - probability)) / 3


def pooled_cues(belief: np.ndarray, colours: np.ndarray, looks: Looks, flow: np.ndarray) -> dict[str, np.ndarray]:
    edges, slips = _steps(colours), _steps(cv2.merge([flow, np.zeros_like(belief)]))
    shares = (looks.histogram(belief) + 1) / (looks.histogram(np.ones_like(belief)) + 2)
    return {
        "belief": log_odds(belief),
        "belief beside": log_odds(cv2.GaussianBlur(belief, (0, 0), 2)),
        "belief nearby": log_odds(cv2.blur(cv2.blur(belief, (15, 15)), (15, 15))),
        "belief on surface": log_odds(_over_surface(belief, 1 / 8 + edges / 30)),
        "belief on wide surface": log_odds(_over_surface(belief, 1 / 40 + edges / 150)),
        "belief in like motion": log_odds(_over_surface(belief, 1 / 40 + edges / 600 + slips)),
        "belief in like colours": log_odds(shares).take(looks.bins),
        "from the body": np.log1p(np.minimum(distance_to(body(belief > 0.5)), 40)) / 2,
    }


def body(area: np.ndarray) -> np.ndarray:
    """An area without its small, detached pieces."""
    _, piece, stats, _ = cv2.connectedComponentsWithStats(area.view(np.uint8))
    sizes = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    return area & (sizes >= 0.3 * sizes.max()).take(piece)


def _steps(picture: np.ndarray) -> np.ndarray:
    """(2, height, width): each pixel's difference from the one before it, across and down."""
    return np.array([difference(picture, np.roll(picture, 1, axis)) for axis in (1, 0)])


def _over_surface(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The recursive filter of the domain transform (Gastal and Oliveira, 2011), with steps of these lengths."""
    across, down = np.exp(-lengths)
    across = cv2.transpose(across)
    for _ in range(2):
        values = cv2.transpose(_down_and_up(cv2.transpose(values), across))
        values = _down_and_up(values, down)
    return values


@compiled(fastmath=True)
def _down_and_up(values: np.ndarray, passed: np.ndarray) -> np.ndarray:
    for y in range(1, len(values)):
        for x in range(values.shape[1]):
            values[y, x] += passed[y, x] * (values[y - 1, x] - values[y, x])
    for y in range(len(values) - 2, -1, -1):
        for x in range(values.shape[1]):
            values[y, x] += passed[y + 1, x] * (values[y + 1, x] - values[y, x])
    return values
