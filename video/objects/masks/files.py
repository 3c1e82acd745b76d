"""Masks as files: read in the forms that people save them, and written as DAVIS's palette PNGs."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from vidstate.video.objects.masks.numbering import mask_files as mask_files
from vidstate.video.objects.masks.numbering import mask_name as mask_name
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

    If a palette PNG has void beside an object, the result is a masked array, with background under the mask.
    """
    mask = read_with_void(path)
    return mask if as_mask(mask).any() else without_void(mask)


def folder_reader(files: Iterable[Path]) -> Callable[[Path], np.ndarray]:
    """`read_mask` for the files of one truth, in which index 255 is void throughout if any has another object."""
    if any(np.isin(as_mask(read_with_void(file)), (0, VOID), invert=True).any() for file in files):
        return read_with_void
    return lambda file: without_void(read_with_void(file))


def without_void(mask: np.ndarray) -> np.ndarray:
    """What `read_with_void` masks, as the object that it otherwise is."""
    return np.ma.filled(mask, VOID)


def read_with_void(path: str | os.PathLike[str]) -> np.ndarray:
    """As `read_mask`, with index 255 masked wherever it could be void, for a caller that has other masks to go by."""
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


def palette_png(mask: np.ndarray) -> bytes:
    image, content = Image.fromarray(mask), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(content, "PNG")
    return content.getvalue()


def _indexed_ids(image: Image.Image) -> np.ndarray:
    indices, palette = np.array(image), np.reshape(image.getpalette() or [], (-1, 3))
    named = np.unique(indices[indices != VOID])
    is_davis = named.max(initial=0) < len(palette) and np.array_equal(palette[named], PALETTE[named])
    is_grey = np.array_equal(palette, GREYS)
    if not is_davis:  # with that palette, every index is meant
        colours = _on_black(image)
        hard, is_blank = hardened(colours, has_few_colours=not is_grey), colours.max(axis=2) == 0
        # Editors and optimisers reorder a palette, and the indices would then take the background for an object.
        is_reordered = is_blank.any() and not (is_blank[indices == 0].all() and 0 in named)
        if not np.array_equal(hard, colours):
            shades, first = np.unique(packed(colours), return_index=True)
            ids = indices.ravel()[first][np.searchsorted(shades, packed(hard))]
            return _painted_ids(hard) if is_reordered or not is_blank.any() else ids * hard.any(axis=2)
        if is_reordered and 0 in named:
            raise ValueError("its palette's index 0, the background, is not its black or clear part; save it as RGB")
    if is_grey or np.array_equal(palette, PALETTE) or VOID not in indices:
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
