"""Masks as a COCO data set, with compressed run lengths."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vidstate.video.objects.masks.numbering import mask_name
from vidstate.video.objects.masks.result import Propagation


def coco_data_set(result: Propagation, run: dict[str, Any]) -> dict[str, Any]:
    """An image for each frame, a category for each object, and an annotation wherever a frame shows an object.

    `run` says how the result was made.
    """
    _, height, width = result.masks.shape
    return {
        "info": {"description": "Masks from vidstate propagate", **run},
        "images": [{"id": n, "file_name": mask_name(n), "height": height, "width": width} for n in result.frames],
        "categories": [{"id": name, "name": f"object {name}"} for name in result.ids],
        "annotations": [{"id": number, **fields} for number, fields in enumerate(_annotations(result), 1)],
    }


def _annotations(result: Propagation) -> Iterator[dict[str, Any]]:
    for frame, mask in zip(result.frames, result.masks, strict=True):
        for name in result.ids:
            area = mask == name
            columns, rows = (np.flatnonzero(area.any(axis=axis)).tolist() for axis in (0, 1))
            if rows:
                yield {
                    "image_id": frame,
                    "category_id": name,
                    "segmentation": run_lengths(area),
                    "area": int(area.sum()),
                    "bbox": [columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]],
                    "iscrowd": 0,
                }


def run_lengths(area: np.ndarray) -> dict[str, Any]:
    """A boolean area as COCO's compressed RLE: runs down the columns, each after the third less the one two before."""
    changes = np.flatnonzero(np.diff(area.ravel(order="F"), prepend=False))
    runs = np.diff(changes, prepend=0, append=area.size)
    runs[3:] = runs[3:] - runs[1:-2]
    return {"size": list(area.shape), "counts": "".join(map(_spelt, runs.tolist()))}


def _spelt(number: int) -> str:
    """Five bits to a character from "0", lowest first, with a sixth that says more follow."""
    bits, rest = number & 0x1F, number >> 5
    is_last = rest == (-1 if bits & 0x10 else 0)
    return chr(ord("0") + bits) if is_last else chr(ord("0") + 0x20 + bits) + _spelt(rest)
