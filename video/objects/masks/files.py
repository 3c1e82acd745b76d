"""Masks as files: read in the forms that people save them, and written as DAVIS's palette PNGs."""

import io
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from vidstate.video.media.frames import image_files

MOST_IDS = 256  # a palette's entries
HALF_OPAQUE = 127
MOST_THIN = 8  # more shades than this that fill no 3 x 3 block are a soft edge, not objects
LEAST_FLAT = 0.3  # an image with a smaller share of its pixels in such blocks is a picture, not a mask

# The palette of DAVIS and PASCAL VOC deals an id's bits out to red, green and blue in turn, from the top bit down.
_BITS = np.unpackbits(np.arange(MOST_IDS, dtype=np.uint8)[:, None], axis=1, count=9, bitorder="little")
PALETTE = np.packbits(_BITS.reshape(MOST_IDS, 3, 3), axis=1)[:, 0]


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """Each pixel's id: a palette's index, a level of grey, or the entry of `PALETTE` that is nearest its colour."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode == "P":
                _check_background(image)
            return as_mask(np.asarray(image)) if image.mode in ("P", "I", "I;16") else _painted_ids(image)
    except (Image.UnidentifiedImageError, Image.DecompressionBombError, SyntaxError) as error:
        raise ValueError(f"{path} is not an image that can be read as a mask") from error
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def as_mask(values: Any) -> np.ndarray:
    mask = np.asarray(values)
    if mask.ndim != 2 or mask.dtype.kind not in "biu":
        raise ValueError(f"a mask is a 2-dimensional array of whole numbers, not {mask.dtype} of shape {mask.shape}")
    if mask.size and not 0 <= mask.min() <= mask.max() < MOST_IDS:
        raise ValueError(f"a mask's ids must lie from 0 to {MOST_IDS - 1}, not from {mask.min()} to {mask.max()}")
    return mask.astype(np.uint8)


def mask_files(folder: Path) -> dict[int, Path]:
    """A folder's masks by frame: the numbers that name them, or else their order."""
    files = image_files(folder) if folder.is_dir() else []
    if not files:
        raise ValueError(f"{folder} is not a folder of masks")
    if all(file.stem.isdecimal() for file in files):
        return {int(file.stem): file for file in files}
    return dict(enumerate(files))


def mask_name(frame: int) -> str:
    return f"{frame:05d}.png"


def palette_png(mask: np.ndarray) -> bytes:
    image, content = Image.fromarray(mask), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(content, "PNG")
    return content.getvalue()


def _check_background(image: Image.Image) -> None:
    """Editors and optimisers reorder a palette, and the indices would then take the background for an object."""
    pixels, is_first = np.asarray(image.convert("RGBA")), np.asarray(image) == 0
    is_blank = (pixels[..., 3] <= HALF_OPAQUE) | ~pixels[..., :3].any(axis=2)
    if is_blank.any() and not is_blank[is_first].all():
        raise ValueError("its palette's index 0, the background, is not its black or clear part; save it as RGB")


def _painted_ids(image: Image.Image) -> np.ndarray:
    """Black and transparent pixels are the background, unless black is the only paint on a transparent sheet."""
    pixels = np.asarray(image.convert("RGBA"))
    opaque = pixels[..., 3] > HALF_OPAQUE
    packed = (pixels[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)) * opaque
    if not opaque.all() and not packed.any():
        return opaque.astype(np.uint8)
    shades, shade = np.unique(packed, return_inverse=True)
    colours = np.column_stack([shades >> 16, (shades >> 8) & 0xFF, shades & 0xFF])
    is_flat = _is_flat(shade)
    solid = np.unique(shade[is_flat])
    if len(shades) - len(solid) > MOST_THIN:
        paints = colours[solid][shades[solid] > 0]
        if len(paints) != 1 or is_flat.mean() < LEAST_FLAT:
            raise ValueError(f"it has {len(shades):,} shades; save each object in one flat colour, on black, as a PNG")
        return _colour_ids(paints)[0] * (colours @ paints[0] > paints[0] @ paints[0] / 2)[shade]
    return _colour_ids(colours)[shade]


def _is_flat(shade: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(shade.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0


def _colour_ids(colours: np.ndarray) -> np.ndarray:
    """The same colour has the same id in every mask."""
    if np.all(colours == colours[:, :1]):
        return colours[:, 0].astype(np.uint8)
    if len(colours) <= MOST_IDS:
        ids = np.where(colours.any(axis=1), 1 + np.abs(colours[:, None] - PALETTE[1:]).sum(axis=2).argmin(axis=1), 0)
        if len(np.unique(ids)) == len(ids):
            return ids.astype(np.uint8)
    raise ValueError(f"some of its {len(colours):,} colours are too alike to stand for different objects")
