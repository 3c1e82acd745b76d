"""Soft edges, as resizing, feathering, dithering and JPEG leave them, cut back to flat colours.

An edge is soft where shades lie on a slope between a stronger neighbour and a weaker one. A real object, however thin,
is a plateau or a crest.
"""

import cv2
import numpy as np
from scipy import ndimage

LEAST_SHARE = 0.1  # of a piece's edge pixels; in a hard mask, slopes and specks lie only where three objects meet
LEAST_BLENDS = 2  # a single shade around an object may as well be a thin object
LEAST_BANDS = 3
LEAST_FLAT = 0.3  # a soft image with a smaller share of its pixels in flat blocks is a picture, not a mask
FAINT = 1 / 3  # of a paint's strength: a smaller departure from it or from black is noise
RINGING = 16  # pixels from an edge that such noise reaches: a block of a JPEG
LEAST_BODY = 32  # the strength from which noise no longer fills a block
SAME_PAINT = 0.1  # of a paint's strength
LEAST_PIXELS = 8  # fewer specks, or fewer pixels of one shade on a crest, come about by chance
BLOCK, WIDE_BLOCK = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)


def hardened(colours: np.ndarray, has_few_colours: bool = False) -> np.ndarray:
    """An RGB image on black with each soft piece cut at half strength, in one flat colour. Hard pieces are kept.

    Only where a palette `has_few_colours` are wide bands a slope; elsewhere they are objects, one inside another.
    """
    shade, strength = packed(colours), colours.max(axis=2)
    is_flat = cv2.morphologyEx(shade.astype(np.float32), cv2.MORPH_GRADIENT, BLOCK) == 0
    places = ndimage.value_indices(ndimage.label(strength, BLOCK)[0], ignore_value=0).values()
    floor = cv2.erode(strength, BLOCK)
    is_inner = floor > 0
    is_slope, is_step = _is_between(strength, BLOCK), _is_between(strength, WIDE_BLOCK)
    is_speck, is_soft = _is_alone(shade) & is_inner, np.zeros_like(is_flat)
    for at in places:
        least = LEAST_SHARE * np.sum(~is_flat[at])
        is_dithered = is_speck[at].sum() >= max(least, LEAST_PIXELS)
        is_banded = has_few_colours and _is_banded(shade[at], is_step[at], at)
        is_soft[at] = is_dithered or is_banded or _is_blended(shade[at], is_slope[at], least)
    if not is_soft.any():
        return colours
    if is_flat.mean() < LEAST_FLAT:
        raise _several(shade)
    paints = list(np.unique(colours[is_flat & ~is_soft & (strength > 0)], axis=0).astype(float))
    is_crest = (strength == cv2.dilate(strength, BLOCK)) & ~is_inner
    is_plateau = cv2.erode(is_flat.view(np.uint8), WIDE_BLOCK) > 0  # wider than a block of a JPEG
    result, noise = colours.copy(), np.zeros_like(strength)
    for at in sorted(places, key=lambda at: -int(strength[at].max())):
        peak = strength[at].max()
        has_body = is_plateau[at].any() or (peak >= LEAST_BODY and floor[at].max() > peak / 2)
        if peak < noise[at].max() and not has_body and not _is_one_grey(colours[at], is_flat[at]):
            result[at] = 0
        elif is_soft[at][0]:
            own = colours[at].astype(float)
            is_core = is_flat[at] & (strength[at] > peak / 2)
            top = own[_commonest(shade[at], is_core) if is_core.any() else strength[at].argmax()]
            is_line = _mostly(shade[at], is_crest[at], 0.75, LEAST_PIXELS) & _is_other(own, top)
            if np.any(_mostly(shade[at], is_flat[at], 0.5) & _is_other(own, top) & ~is_line):
                raise _several(shade)
            paint = _paint(top, is_core.any(), paints)
            is_inside = (own + 0.5) @ top >= top @ top / 2  # half of 255 may have been rounded down
            beside = np.unique(shade[at][is_plateau[at] & ~is_inside & ~is_line])
            if not all(_goes_around((shade[at] == other) & is_flat[at], at) for other in beside):
                raise _several(shade)
            result[at] = np.where(is_line[:, None], own, paint * is_inside[:, None])
            source = np.zeros_like(strength)
            source[at] = ~is_line * int(FAINT * peak)
            noise = np.maximum(noise, cv2.dilate(source, np.ones((2 * RINGING + 1,) * 2, np.uint8)))
    return result


def packed(colours: np.ndarray) -> np.ndarray:
    """One number for each RGB colour."""
    return colours @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _is_alone(shade: np.ndarray) -> np.ndarray:
    """The pixels that differ from all four of their neighbours."""
    padded = np.pad(shade, 1)
    sides = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    return np.logical_and.reduce([shade != side for side in sides])


def _is_one_grey(colours: np.ndarray, is_flat: np.ndarray) -> bool:
    """As an object of a low id is. The flat patches that JPEG leaves around a paint are tinted."""
    return bool(is_flat.any() and colours.min() == colours.max())


def _is_between(strength: np.ndarray, block: np.ndarray) -> np.ndarray:
    return (strength < cv2.dilate(strength, block)) & (strength > cv2.erode(strength, block))


def _is_blended(shade: np.ndarray, is_slope: np.ndarray, least: float) -> bool:
    is_blend = _mostly(shade, is_slope, 0.5)
    return len(np.unique(shade[is_blend])) >= LEAST_BLENDS and is_blend.sum() >= least


def _is_banded(shade: np.ndarray, is_step: np.ndarray, at: tuple[np.ndarray, ...]) -> bool:
    """A palette of few colours turns a wide slope into bands, which unlike small objects go around their piece."""
    bands = (shade == band for band in np.unique(shade[_mostly(shade, is_step, 0.5)]))
    return sum(_goes_around(band, at) for band in bands) >= LEAST_BANDS


def _goes_around(band: np.ndarray, at: tuple[np.ndarray, ...]) -> bool:
    return all(2 * np.ptp(axis[band]) > np.ptp(axis) for axis in at)


def _mostly(shade: np.ndarray, chosen: np.ndarray, share: float, least: int = 1) -> np.ndarray:
    """The pixels of those shades that have more than `share` of their pixels, and at least `least`, chosen."""
    _, index, counts = np.unique(shade, return_inverse=True, return_counts=True)
    votes = np.bincount(index, chosen)
    return ((votes > share * counts) & (votes >= least))[index]


def _commonest(shade: np.ndarray, chosen: np.ndarray) -> int:
    """A pixel of the shade that most of the chosen ones have."""
    shades, counts = np.unique(shade[chosen], return_counts=True)
    return int(np.argmax(shade == shades[counts.argmax()]))


def _is_other(colours: np.ndarray, paint: np.ndarray) -> np.ndarray:
    return np.minimum(colours.max(axis=1), np.abs(colours - paint).max(axis=1)) > FAINT * paint.max()


def _paint(top: np.ndarray, is_full: bool, paints: list[np.ndarray]) -> np.ndarray:
    """The known paint that a piece has, or else its own, which joins them. A thin piece may fall short of its paint."""
    for paint in sorted(paints, key=lambda paint: -paint.max()):
        scale = 1 if is_full else max(1, paint.max() / top.max())
        if np.abs(scale * top - paint).max() <= SAME_PAINT * paint.max():
            return paint
    paints.append(top)
    return top


def _several(shade: np.ndarray) -> ValueError:
    return ValueError(
        f"it has {len(np.unique(shade)):,} shades; save each object in one flat colour, on black, as a PNG"
    )
