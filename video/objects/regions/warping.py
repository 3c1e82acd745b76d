"""Pictures moved along optical flow, and the part of the flow that is the camera's."""

from functools import lru_cache

import cv2
import numpy as np

from vidstate.video.objects.tracks.flow import FramePair

CAMERA_SPACING = 8  # pixels between the samples of flow that a homography is fitted to
CAMERA_TOLERANCE = 1.0  # pixels
FEWEST_SAMPLES = 12


@lru_cache(maxsize=2)
def pixel_grid(height: int, width: int) -> np.ndarray:
    """(height, width, 2): each pixel's x and y."""
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def warp(picture: np.ndarray, flow: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """At each pixel, what `picture` holds where `flow` points."""
    places = pixel_grid(*flow.shape[:2]) + flow
    return cv2.remap(picture, places[..., 0], places[..., 1], interpolation, borderMode=cv2.BORDER_REPLICATE)


def speed(flow: np.ndarray) -> np.ndarray:
    return np.sqrt(flow[..., 0] ** 2 + flow[..., 1] ** 2)


def round_trip_error(step: FramePair) -> np.ndarray:
    """How far each pixel of the later frame ends from itself, going back and then forward."""
    return speed(step.backward + warp(step.forward, step.backward))


def camera_flow(flow: np.ndarray) -> np.ndarray:
    """The flow of the homography that best fits `flow`."""
    grid = pixel_grid(*flow.shape[:2])
    sampled = np.zeros(flow.shape[:2], bool)
    sampled[::CAMERA_SPACING, ::CAMERA_SPACING] = True
    if sampled.sum() < FEWEST_SAMPLES:
        return np.zeros_like(flow)
    homography, _ = cv2.findHomography(grid[sampled], grid[sampled] + flow[sampled], cv2.RANSAC, CAMERA_TOLERANCE)
    return np.zeros_like(flow) if homography is None else cv2.perspectiveTransform(grid, homography) - grid
