"""Masks as files: read in the forms that people save them, and written as DAVIS's palette PNGs."""

import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from vidstate.video.media.frames import image_files
from vidstate.video.objects.masks.soft_edges import hardened, packed

MOST_IDS = 256  # a palette's entries
HALF_OPAQUE = 127
VOID = 255  # the index of pixels that nobody labelled, in DAVIS and PASCAL VOC

# The palette of DAVIS and PASCAL VOC deals an id's bits out to red, green and blue in turn, from the top bit down.
_BITS = np.unpackbits(np.arange(MOST_IDS, dtype=np.uint8)[:, None], axis=1, count=9, bitorder="little")
PALETTE = np.packbits(_BITS.reshape(MOST_IDS, 3, 3), axis=1)[:, 0]
PALETTE[VOID] = 255  # theirs is cream; white says that here it is an object, that of a black-and-white mask
GREYS = np.repeat(np.arange(MOST_IDS), 3).reshape(-1, 3)  # the palette of a grey image that was merely converted


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """Each pixel's id: a palette's index, a level of grey, or the entry of `PALETTE` that is nearest its colour.

    If a palette PNG has void, the result is a masked array, with background under the mask.
    """
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode == "P":
                return _indexed_ids(image)
            return as_mask(image) if image.mode in ("I", "I;16") else _painted_ids(hardened(_on_black(image)))
    except (Image.UnidentifiedImageError, Image.DecompressionBombError, SyntaxError) as error:
        raise ValueError(f"{path} is not an image that can be read as a mask") from error
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def as_mask(values: Any) -> np.ndarray:
    """Void, which is what a masked array masks, becomes background."""
    mask = np.asarray(np.ma.filled(values, 0) if np.ma.isMaskedArray(values) else values)
    if mask.ndim != 2 or mask.dtype.kind not in "biu":
        raise ValueError(f"a mask is a 2-dimensional array of whole numbers, not {mask.dtype} of shape {mask.shape}")
    if mask.size and not 0 <= mask.min() <= mask.max() < MOST_IDS:
        raise ValueError(f"a mask's ids must lie from 0 to {MOST_IDS - 1}, not from {mask.min()} to {mask.max()}")
    return mask.astype(np.uint8)


def mask_files(folder: Path) -> dict[int, Path]:
    """A folder's masks by frame: the one number in which their names differ, or else their order."""
    files = image_files(folder) if folder.is_dir() else []
    if not files:
        raise ValueError(f"{folder} is not a folder of masks")
    numbers = [[int(number) for number in re.findall(r"\d+", file.stem)] for file in files]
    if len(set(map(len, numbers))) > 1 or not numbers[0]:
        return dict(enumerate(files))
    fields = list(zip(*numbers, strict=True))
    *others, frames = [field for field in fields if len(set(field)) > 1] or fields[-1:]
    if others:
        return dict(enumerate(files))
    by_frame = dict(zip(frames, files, strict=True))
    if twice := [(file, by_frame[frame]) for frame, file in zip(frames, files, strict=True) if by_frame[frame] != file]:
        raise ValueError(f"{twice[0][0]} and {twice[0][1]} are masks of the same frame")
    return by_frame


def mask_name(frame: int) -> str:
    return f"{frame:05d}.png"


def palette_png(mask: np.ndarray) -> bytes:
    image, content = Image.fromarray(mask), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(content, "PNG")
    return content.getvalue()


def _indexed_ids(image: Image.Image) -> np.ndarray:
    indices, palette = np.array(image), np.reshape(image.getpalette() or [], (-1, 3))
    named = np.unique(indices[indices != VOID])
    is_davis = named.max(initial=0) < len(palette) and np.array_equal(palette[named], PALETTE[named])
    if not is_davis:  # with that palette, every index is meant
        colours = _on_black(image)
        hard, is_blank = hardened(colours), colours.max(axis=2) == 0
        # Editors and optimisers reorder a palette, and the indices would then take the background for an object.
        is_reordered = is_blank.any() and not (is_blank[indices == 0].all() and 0 in named)
        if not np.array_equal(hard, colours):
            shades, first = np.unique(packed(colours), return_index=True)
            ids = indices.ravel()[first][np.searchsorted(shades, packed(hard))]
            return _painted_ids(hard) if is_reordered or not is_blank.any() else ids * hard.any(axis=2)
        if is_reordered and 0 in named:
            raise ValueError("its palette's index 0, the background, is not its black or clear part; save it as RGB")
    is_white = np.array_equal(palette, PALETTE) or (np.array_equal(palette, GREYS) and not named.any())
    if is_white or VOID not in indices:
        return indices
    return np.ma.masked_array(np.where(indices == VOID, 0, indices), indices == VOID)


def _on_black(image: Image.Image) -> np.ndarray:
    """Transparent pixels become black. If black is the only paint on a transparent sheet, it becomes level 1."""
    pixels = np.asarray(image.convert("RGBA"))
    opaque = pixels[..., 3:] > HALF_OPAQUE
    colours = pixels[..., :3] * opaque
    return colours if opaque.all() or colours.any() else colours + opaque


def _painted_ids(colours: np.ndarray) -> np.ndarray:
    _, first, shade = np.unique(packed(colours), return_index=True, return_inverse=True)
    return _colour_ids(colours.reshape(-1, 3)[first].astype(int))[shade]


def _colour_ids(colours: np.ndarray) -> np.ndarray:
    """The same colour has the same id in every mask."""
    if np.all(colours == colours[:, :1]):
        return colours[:, 0].astype(np.uint8)
    if len(colours) <= MOST_IDS:
        ids = np.where(colours.any(axis=1), 1 + np.abs(colours[:, None] - PALETTE[1:]).sum(axis=2).argmin(axis=1), 0)
        if len(np.unique(ids)) == len(ids):
            return ids.astype(np.uint8)
    raise ValueError(f"some of its {len(colours):,} colours are too alike to stand for different objects")
