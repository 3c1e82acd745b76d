"""Small scenes with known motion, as images and as tracks."""

import cv2
import numpy as np

from vidstate.video.objects.tracks.point_tracks import Tracks


def texture(seed, height, width):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width, 3)), (0, 0), 1.5)
    return np.clip(128 + 35 * noise / noise.std(), 0, 255).astype(np.uint8)


def sliding_square(frames=14, speed=3):
    """A square of 30 pixels slides right over a still wall. Returns the images and where the square is."""
    wall, square = texture(0, 72, 112), texture(1, 30, 30)
    images, masks = np.repeat(wall[None], frames, axis=0), np.zeros((frames, 72, 112), bool)
    for frame in range(frames):
        place = np.s_[frame, 20:50, 10 + speed * frame : 40 + speed * frame]
        images[place], masks[place] = square, True
    return images, masks


def rigid_bodies(sizes=(120, 50, 40), frames=16, seed=0):
    """Clouds of 3-D points that turn and drift, seen with jitter. Returns (tracks, frames, 2) and the labels."""
    random, paths = np.random.default_rng(seed), []
    for index, size in enumerate(sizes):
        cloud = random.uniform(-1, 1, (size, 3)) * ((300, 220, 60) if index == 0 else 45)
        centre = (320, 240) if index == 0 else (640 * index / len(sizes), 240)
        spin, drift = random.normal(size=3) * (0.003 if index == 0 else 0.02), random.normal(size=2) * 3
        paths.append([(cloud @ cv2.Rodrigues(spin * t)[0])[:, :2] + centre + drift * t for t in range(frames)])
    xy = np.concatenate(paths, axis=1).swapaxes(0, 1)
    return np.round(xy + random.normal(0, 0.1, xy.shape), 3), np.repeat(range(len(sizes)), sizes)


def as_tracks(xy, seen=None):
    ids, frames = np.nonzero(np.ones(xy.shape[:2]) if seen is None else seen)
    return Tracks.from_points(ids, frames, xy[ids, frames])
