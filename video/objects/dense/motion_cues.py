"""Evidence that a node moves, from its flow, its tracks and its colour against the still scene's motion."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from vidstate.video.objects.dense.barriers import barrier
from vidstate.video.objects.dense.camera import fit_camera, quadratic_inputs, quantile
from vidstate.video.objects.dense.mosaic import BACK, ONWARD, Mosaic
from vidstate.video.objects.dense.pooling import Cues
from vidstate.video.objects.dense.superpixels import mismatch
from vidstate.video.objects.tracks.flow import length

LEAST_NOISE = 0.1  # pixels a frame
STILL_SHARE = 0.7  # the quantile of the still scene's speeds that stands for its noise
RIM_SHARE = 0.9  # the same for the border, so that it must nearly all agree to have little noise
PEAK = 0.985  # the quantile of a frame that stands for what moves most in it
PEAK_FRAMES = 9  # a frame in which nothing moves borrows its peak from so many around it
LEAST_PAN = 0.5  # pixels a frame
LAGS = (2, 4, 7, 11, 16, 24, 36, 54, 80, 120)  # frames to those whose colours are compared with a node's
SAME_COLOUR = 14.0


def first_stillness(mosaic: Mosaic) -> np.ndarray:
    """Each node's weight as a sample of the still scene, before anything is believed: more towards the rim.

    The cues need `STILL_SHARE` of that weight to be still. In a frame where less of it moves as the border does,
    something large is in view, and only what moves with the border counts.
    """
    inputs, border = quadratic_inputs(mosaic.xy, mosaic.size), on_border(mosaic).astype(np.float32)
    weights = 0.3 + 0.7 * inputs[..., [3, 5]].max(axis=2)
    speed = np.minimum(
        *(length(mosaic.ways[way].motion - inputs @ fit_camera(mosaic, way, border)) for way in (ONWARD, BACK))
    )
    agrees = speed <= 3 * (quantile(speed, border, RIM_SHARE)[:, None] + LEAST_NOISE)
    is_enough = np.average(agrees, 1, weights, keepdims=True) >= STILL_SHARE
    return weights * (is_enough | agrees)


def motion_cues(mosaic: Mosaic, stillness: np.ndarray) -> Cues:
    """`stillness` is each node's weight as a sample of the still scene."""
    inputs = quadratic_inputs(mosaic.xy, mosaic.size)
    maps = [fit_camera(mosaic, way, stillness) for way in (ONWARD, BACK)]
    cameras = [inputs @ each for each in maps]
    residuals = [passage.motion - camera for passage, camera in zip(mosaic.ways, cameras, strict=True)]
    is_onward = mosaic.ways[ONWARD].mismatch < mosaic.ways[BACK].mismatch
    own = np.where(is_onward[..., None], residuals[ONWARD], -residuals[BACK])
    walled = barrier(mosaic.as_grids(own), mosaic.as_grids(on_border(mosaic) & (stillness > 0.5))).reshape(mosaic.shape)
    unexplained = np.minimum(*(_mismatch(mosaic, way, cameras[way]) for way in (ONWARD, BACK)))
    gain = np.log(unexplained / np.minimum(mosaic.ways[ONWARD].mismatch, mosaic.ways[BACK].mismatch))
    pace = float(np.median(length(cameras[ONWARD]).mean(axis=1)))
    return {
        **outlying("flow", np.minimum(*map(length, residuals)), stillness),
        **outlying("flow barrier", walled, stillness),
        "camera mismatch": np.tanh(2 * gain),
        "flow mismatch": np.log(unexplained / quantile(unexplained, stillness, 0.5)[:, None]) - gain,
        **_change(mosaic, maps, stillness, pace),
        **_framing(inputs, own, np.where(is_onward[..., None], cameras[ONWARD], -cameras[BACK]), pace),
    }


def _framing(inputs: np.ndarray, own: np.ndarray, camera: np.ndarray, pace: float) -> Cues:
    """A camera that moves tends to keep its subject in view, while what is near and still rushes past."""
    lead = -np.einsum("...i,...i", own, camera) / (length(camera) ** 2 + LEAST_PAN**2)
    rim = inputs[..., 3] + inputs[..., 5]
    return {
        "followed": lead.clip(0, 1),
        "rushing past": (-lead).clip(0, 1),
        "off centre": rim,
        "off centre of a pan": (rim - 0.3) * pace / (pace + LEAST_PAN),
    }


def outlying(name: str, speed: np.ndarray, stillness: np.ndarray) -> Cues:
    """A speed against the still scene's noise, and against the fastest things. Each runs from 0 to 1."""
    noise = quantile(speed, stillness, STILL_SHARE)[:, None] + LEAST_NOISE
    peak = np.quantile(speed, PEAK, axis=1)
    peak = np.maximum(peak, ndimage.uniform_filter1d(peak, PEAK_FRAMES))[:, None] + 3 * noise
    return {
        f"{name} over noise": speed**2 / (speed**2 + (2 * noise) ** 2),
        f"{name} far over noise": speed**2 / (speed**2 + (7 * noise) ** 2),
        f"{name} over peak": np.minimum(speed / peak, 1),
    }


def on_border(mosaic: Mosaic) -> np.ndarray:
    border = np.ones(mosaic.grid, bool)
    border[1:-1, 1:-1] = False
    return np.broadcast_to(border.ravel(), mosaic.shape)


def _mismatch(mosaic: Mosaic, way: int, motions: np.ndarray) -> np.ndarray:
    found, everywhere = np.full(mosaic.shape, np.inf, np.float32), np.ones(mosaic.shape[1], bool)
    for frame, other in enumerate(mosaic.beyond(way).tolist()):
        if other != frame:
            pictures = mosaic.picture(frame), mosaic.picture(other)
            found[frame] = mismatch(*pictures, mosaic.labels[frame], motions[frame], everywhere)
    return found


def _change(mosaic: Mosaic, maps: list[np.ndarray], stillness: np.ndarray, pace: float) -> Cues:
    """Background subtraction: whether the node's place in the still scene has another colour at other times.

    A comparison of two frames counts as far as it finds the still nodes unchanged. `pace` is the camera's.
    """
    changed, trusted = np.zeros((2, *mosaic.shape), np.float32)
    for frames, others, xy in _visits(mosaic, maps):
        inside = np.all((xy >= 0) & (xy <= mosaic.size - 1), axis=2)
        cells = np.stack([mosaic.cells_at(other, places) for other, places in zip(others.tolist(), xy, strict=True)])
        difference = length(mosaic.colour[others[:, None], cells] - mosaic.colour[frames]) ** 2
        differs = difference / (difference + SAME_COLOUR**2)
        is_clear = inside * stillness[others[:, None], cells]
        samples = is_clear * stillness[frames]
        usual = (differs * samples).sum(axis=1, keepdims=True) / (samples.sum(axis=1, keepdims=True) + 1)
        changed[frames] += is_clear * (1 - usual) ** 4 * differs
        trusted[frames] += is_clear * (1 - usual) ** 4
    cues = {"changed": changed / (trusted + 0.3), "unchanged": (trusted - changed) / (trusted + 0.3)}
    steadiness = LEAST_PAN**2 / (pace**2 + LEAST_PAN**2)
    return cues | {"changed before a fixed camera": steadiness * (4 * cues["changed"] - 1)}


def _visits(mosaic: Mosaic, maps: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each lag and way: frames, the frames that far from them, and where the camera takes their nodes."""
    corners = np.stack(np.meshgrid(*(np.linspace(0, side, 5) for side in mosaic.size)), -1).reshape(-1, 2)
    inputs, fitting = quadratic_inputs(mosaic.xy, mosaic.size), np.linalg.pinv(quadratic_inputs(corners, mosaic.size))
    count = mosaic.shape[0]
    for way, step in ((ONWARD, 1), (BACK, -1)):
        frames, places = np.arange(count), np.tile(corners, (count, 1, 1))
        for lag in range(1, min(max(LAGS), count - 1) + 1):
            kept = np.s_[:-1] if way == ONWARD else np.s_[1:]
            frames, places = frames[kept], places[kept]
            places = places + quadratic_inputs(places, mosaic.size) @ maps[way][frames + step * (lag - 1)]
            if lag in LAGS:
                moved = inputs[frames] @ (fitting @ (places - corners)).astype(np.float32)
                yield frames, frames + step * lag, mosaic.xy[frames] + moved
