"""Cancelling a camera's changes of exposure, which bend its tone curve as well as scale it."""

import numpy as np

BLACK_LEVEL = 4.0  # added to both sides of a ratio of pixels, which near black would be noise
TONE_BANDS = 8  # ranges of brightness that each get their own ratio
LEAST_SAMPLES = 100
MOST_BEND = 1.2  # how far a band's ratio may stray from the picture's; any more is a thing in view
LEVELS = np.arange(256.0)
UNCHANGED = np.repeat(LEVELS.astype(np.uint8), 3).reshape(1, 256, 3)


def match_exposure(samples: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain of each channel, and a look-up table for OpenCV, that take (pixels, 3) samples to their reference."""
    size = len(samples) // TONE_BANDS * TONE_BANDS
    if size < LEAST_SAMPLES:
        return np.ones(3), UNCHANGED
    order = np.argsort(reference[:size].sum(axis=1), kind="stable")
    reference = reference[order].T + np.float32(BLACK_LEVEL)
    ratios = reference / (samples[order].T + np.float32(BLACK_LEVEL))
    gains = _median(ratios)
    band_levels = reference.reshape(3, TONE_BANDS, -1).mean(axis=2)
    band_ratios = _median(ratios.reshape(3, TONE_BANDS, -1))
    band_ratios = np.clip(band_ratios, gains[:, None] / MOST_BEND, gains[:, None] * MOST_BEND)
    curves = [_curve(levels / ratio, ratio) for levels, ratio in zip(band_levels, band_ratios, strict=True)]
    return gains, np.stack(curves, axis=1)[None]


def _curve(levels: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    order = np.argsort(levels)
    lifted = LEVELS + BLACK_LEVEL
    curve = lifted * np.interp(lifted, levels[order], ratios[order]) - BLACK_LEVEL
    return np.maximum.accumulate(curve).round().clip(0, 255).astype(np.uint8)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, at a third of the cost of NumPy's on arrays this small."""
    return np.sort(values, axis=-1)[..., values.shape[-1] // 2]
