"""How the pixels of a crop move to a neighbouring frame, and whether the object or its surroundings explain that."""

from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.objects.masks.crops import Crop, mapped, translation
from vidstate.video.objects.masks.shots import Still
from vidstate.video.objects.regions.warping import pixel_grid, speed, warp
from vidstate.video.objects.tracks.flow import SMALLEST_SIDE

FITTED = 400  # pixels that an affine motion is fitted to, about
REFITS = 4
RIDGE = np.diag([30.0, 30.0, 1e-9])  # square pixels: an area much narrower than this only shifts
FLOW_NOISE, COLOUR_NOISE = 0.2, 2.0  # pixels, and units of Lab
PATCH_SIDE = 28  # pixels, to which an object is shrunk to search for it
SEARCH = 16  # of those, each way
SURPRISE = 6.0  # of those: a match so far from where it is expected must be twice as good


class Motion(NamedTuple):
    flow: np.ndarray  # in the crop's pixels
    mismatch: np.ndarray  # of colour, that the flow leaves
    own: np.ndarray  # the object's affine motion in the frame, 3 x 3
    camera: np.ndarray  # that of its surroundings
    cues: dict[str, np.ndarray]


def find_shift(still: Still, after: Still, crop: Crop, belief: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """How far an object goes by the next frame: where its patch matches, near where the flow or its velocity leads.

    Flow alone misses what is small and fast.
    """
    low, high = crop.corners(belief > 0.5)
    step = max(1.0, float(np.sqrt(np.prod(high - low + 1))) / PATCH_SIDE)
    width, height = ((high - low) / step + 1).astype(int).tolist()
    by_flow = crop.step * [typical(part, belief > 0.5) for part in cv2.split(still.flow(crop, 1))]
    patch = Crop(translation(low) @ np.diag([step, step, 1]), (width, height))
    around = Crop(translation(by_flow - SEARCH * step) @ patch.place, (width + 2 * SEARCH, height + 2 * SEARCH))
    weights, wanted, seen = patch.take(belief, crop)[..., None], _shrunk(still, patch), _shrunk(after, around)
    squares = cv2.matchTemplate(np.sum(seen**2, axis=2), weights, cv2.TM_CCORR) + np.sum(weights * wanted**2)
    squares -= 2 * cv2.matchTemplate(seen, wanted * weights, cv2.TM_CCORR)
    shifts = by_flow + step * (pixel_grid(*squares.shape) - SEARCH)
    surprise = np.minimum(speed(shifts - by_flow), speed(shifts - velocity)) / (SURPRISE * step)
    costs = np.log(np.abs(squares) / (weights.sum() + 1) + COLOUR_NOISE**2) + np.log1p(surprise**2)
    return shifts.reshape(-1, 2)[costs.argmin()]


def _shrunk(still: Still, crop: Crop) -> np.ndarray:
    twice = Crop(
        crop.place @ np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]]), (2 * crop.size[0], 2 * crop.size[1])
    )
    return cv2.resize(still.colours(twice), crop.size, interpolation=cv2.INTER_AREA) - 128


def fine_flow(colours: np.ndarray, still: Still, other: Still, way: int, crop: Crop, shift: np.ndarray) -> tuple:
    """The flow and its mismatch: at each pixel the better of the frame's, and one found anew along with the object."""
    coarse, aligned = still.flow(crop, way), other.colours(crop.moved(translation(shift)))
    offset = (shift / crop.step).astype(np.float32)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(2)
    found = search.calc(_grey(colours), _grey(aligned), None)[: crop.size[1], : crop.size[0]]  # type: ignore[call-overload]
    errors = [_mismatch(colours, warp(aligned, flow)) for flow in (coarse - offset, found)]
    is_better = cv2.blur(errors[1] - errors[0], (5, 5)) < 0
    return cv2.copyTo(found + offset, is_better.view(np.uint8), coarse), np.where(is_better, errors[1], errors[0])


def explain(
    colours: np.ndarray,
    other: Still,
    crop: Crop,
    flow: np.ndarray,
    mismatch: np.ndarray,
    areas: tuple[np.ndarray, np.ndarray],
) -> Motion:
    """`areas` are where the object is expected, and its surroundings."""
    grid, cues, maps = pixel_grid(*flow.shape[:2]), {}, []
    left = np.log(mismatch + COLOUR_NOISE)
    for name, area in zip(("object", "camera"), areas, strict=True):
        affine = _fit_affine(flow, area if area.any() else np.ones_like(area))
        maps.append(crop.place @ affine @ np.linalg.inv(crop.place))
        departure = speed(grid + flow - mapped(affine, grid))
        cues[f"flow against {name}"] = np.log1p(departure / (FLOW_NOISE + typical(departure, area)))
        cues[f"colour against {name}"] = (
            np.log(_mismatch(colours, other.colours(crop.moved(maps[-1]))) + COLOUR_NOISE) - left
        )
    cues["object against camera"] = np.full_like(left, typical(cues["flow against camera"], areas[0]))
    return Motion(flow, mismatch, maps[0], maps[1], cues | {"mismatch": left - 2})


def typical(values: np.ndarray, area: np.ndarray) -> float:
    """The median in an area, or 0 if it is empty."""
    some = values[::3, ::3][area[::3, ::3]]
    return float(np.median(some)) if len(some) else 0.0


def _fit_affine(flow: np.ndarray, area: np.ndarray) -> np.ndarray:
    """By reweighted least squares, from the median shift."""
    pixels = np.flatnonzero(area)
    pixels = pixels[:: len(pixels) // FITTED + 1]
    xy, moves = pixel_grid(*area.shape).reshape(-1, 2)[pixels], flow.reshape(-1, 2)[pixels]
    inputs, fitted = np.column_stack([xy - xy.mean(axis=0), np.ones(len(xy))]), np.zeros((3, 2))
    fitted[2] = np.median(moves, axis=0)
    for _ in range(REFITS):
        errors = np.sum((moves - inputs @ fitted) ** 2, axis=1)
        weights = 1 / (1 + errors / (2 * np.median(errors) + FLOW_NOISE**2)) ** 2
        weighted = inputs.T * weights / weights.sum()
        fitted = np.linalg.solve(weighted @ inputs + RIDGE, weighted @ moves)
    return np.eye(3) + np.vstack([fitted.T, np.zeros(3)]) @ translation(-xy.mean(axis=0))


def _mismatch(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(difference(colours, others), (0, 0), 1)


def difference(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(colours, others), np.ones((1, 3)))


def _grey(colours: np.ndarray) -> np.ndarray:
    down, across = (max(0, SMALLEST_SIDE - side) for side in colours.shape[:2])
    return cv2.copyMakeBorder(colours[..., 0].astype(np.uint8), 0, down, 0, across, cv2.BORDER_REPLICATE)
