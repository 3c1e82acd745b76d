"""Small clips of textured discs that cross a textured wall, with their masks."""

import cv2
import numpy as np

from vidstate.video.media.encoding import write_video

WIDTH, HEIGHT, RADIUS = 96, 72, 11
PATHS = {3: ((18, 20), (2, 0), (220, 60, 50)), 200: ((78, 52), (-2, 0), (40, 70, 220))}  # start, velocity, colour


def texture(colour, seed, shape=(HEIGHT, WIDTH)):
    blotches = np.random.default_rng(seed).normal(0, 22, (shape[0] // 4, shape[1] // 4, 1))
    grey = cv2.resize(blotches, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.clip(grey[..., None] + colour, 0, 255).astype(np.uint8)


def discs(frames, seed=0, wall=(110, 140, 100)):
    """The images and the masks, whose ids are the keys of PATHS."""
    images, masks = np.stack([texture(wall, seed)] * frames), np.zeros((frames, HEIGHT, WIDTH), np.uint8)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    for name, (start, velocity, colour) in PATHS.items():
        for frame in range(frames):
            shift = frame * np.array(velocity)
            inside = np.hypot(x - start[0] - shift[0], y - start[1] - shift[1]) < RADIUS
            images[frame][inside] = np.roll(texture(colour, seed + name), shift[::-1], (0, 1))[inside]
            masks[frame][inside] = name
    return images, masks


def boxes(shape, frames, squares):
    """Each square is its left, top, side and speed to the right. All have id 1."""
    images, masks = np.stack([texture((110, 140, 100), 0, shape)] * frames), np.zeros((frames, *shape), np.uint8)
    for left, top, side, speed in squares:
        for frame in range(frames):
            place = np.s_[frame, top : top + side, left + frame * speed : left + frame * speed + side]
            images[place], masks[place] = texture((220, 60, 50), 1, (side, side)), 1
    return images, masks


def two_shots(frames):
    """Each shot has `frames` frames."""
    (first, first_masks), (second, second_masks) = discs(frames), discs(frames, seed=1, wall=(150, 120, 160))
    return np.concatenate([first, second[:, ::-1]]), np.concatenate([first_masks, second_masks[:, ::-1]])


def saved(images, path):
    write_video(path, images, 10, crf=14)
    return path
