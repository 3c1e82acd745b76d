"""`propagate`: the masks of some frames, carried forwards and backwards through a clip."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice, pairwise, repeat
from typing import Any, Literal, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from vidstate.video.media.spool import Spool
from vidstate.video.objects.excerpt import open_excerpt
from vidstate.video.objects.masks.given import object_groups, object_ids, read_given
from vidstate.video.objects.masks.result import Propagation
from vidstate.video.objects.masks.rules import Rule, by_mrf, by_regions
from vidstate.video.objects.masks.shots import spooled
from vidstate.video.objects.masks.stretches import frames_in_words, runs
from vidstate.video.objects.sam.adapter import Sam, SamSource
from vidstate.video.objects.sam.filling import by_sam

MaskMethod = Literal["mrf", "regions"]
Carried = tuple[int, np.ndarray, np.ndarray]  # a frame, its mask, and the given mask that it came from


def propagate(
    video: str | os.PathLike[str],
    mask: Any,
    *,
    frame: int | None = None,
    corrections: Mapping[int, Any] | None = None,
    method: MaskMethod = "mrf",
    paper: bool = False,
    sam: SamSource = False,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Propagation:
    """Carry `mask`, an image file or an array of ids that marks `frame`, through a video or a folder of images.

    `corrections` holds the masks of other frames. Each speaks for the objects in it, and an empty one for all.
    `method="regions"` takes the regions that lie mostly inside the mask, and `paper` does so on the published
    hierarchy. `sam` runs SAM 2 on some of the frames: True, a model's name on the Hugging Face hub, or its folder.
    `progress` is told the share done.

    `start` and `end`, in seconds, choose a part. Frames keep their numbers in the whole video, and `frame` is by
    default the part's first.
    """
    if method not in get_args(MaskMethod):
        raise ValueError(f"the method must be one of {', '.join(get_args(MaskMethod))}, not {method!r}")
    is_by_regions = paper or method == "regions"
    if sam and is_by_regions:
        raise ValueError("SAM 2 cannot go with the paper's rule, which takes whole regions")
    clip = open_excerpt(video, fps, start, end)
    given = read_given(mask, clip.first if frame is None else frame, corrections or {}, clip.size)
    rule: Rule = partial(by_regions, paper=paper) if is_by_regions else partial(by_sam, sam=Sam(sam)) if sam else by_mrf
    images, masks = spooled(clip), Spool(clip.size[::-1], np.uint8)
    masks[len(images) - 1] = np.zeros(clip.size[::-1])  # the file's gap before it reads as zeros
    frames = range(clip.first, clip.first + len(images))
    if absent := [number for number in given if number not in frames]:
        whole = f"that part of {clip.path}" if start or end else clip.path
        raise ValueError(f"there is no frame {absent[0]}: {whole} has {len(frames)} frames, numbered from {frames[0]}")
    groups, ids = object_groups(given), object_ids(*given.values())
    empty: dict[int, list[int]] = {name: [] for name in ids}
    carried = chain.from_iterable(_carry(images, frames, marked, rule) for marked in groups)
    with threadpool_limits(1, "blas"):  # the products are small, and spare threads would only spin
        for done, (number, found, source) in enumerate(carried, 1):
            masks[number - clip.first] = _over(masks[number - clip.first], found)
            for name in set(object_ids(source)) - set(object_ids(found)):
                empty[name].append(number)
            if progress:
                progress(done / len(groups) / len(images))
    for number, marked in given.items():
        masks[number - clip.first] = _over(marked, masks[number - clip.first])
    lost = {name: runs(numbers) for name, numbers in empty.items() if numbers}
    for name, stretches in lost.items():
        remedy = "if it is in view there, give its mask in one of them"
        warnings.warn(f"object {name} is lost in {frames_in_words(stretches)}; {remedy}", stacklevel=2)
    return Propagation(masks.array(), tuple(ids), tuple(sorted(given)), clip.first, lost)


def _carry(images: Spool, frames: range, marked: dict[int, np.ndarray], rule: Rule) -> Iterator[Carried]:
    """The masks of the unmarked frames. Between two marked frames, each side advances until they meet."""

    def onwards(start: int, stop: int) -> Iterator[Carried]:
        numbers = range(start, stop, 1 if start < stop else -1)
        masks = rule((images[number - frames.start] for number in numbers), marked[start])
        return zip(numbers[1:], masks, repeat(marked[start]), strict=False)

    for before, after in pairwise([frames.start - 1, *marked, frames.stop]):
        sides = [onwards(start, stop) for start, stop in ((before, after), (after, before)) if start in marked]
        missing = set(range(before + 1, after))
        for carried in islice(_in_turn(sides), len(missing)):
            missing.remove(carried[0])
            yield carried
        if missing:
            span = f"frames {min(missing)} to {max(missing)}"
            warnings.warn(f"{span} lie beyond a shot cut, and stay empty; give a mask for each shot", stacklevel=3)


def _in_turn(sides: list[Iterator[Any]]) -> Iterator[Any]:
    """An item from each side in turn, until all have ended."""
    while sides:
        side = sides.pop(0)
        for item in islice(side, 1):
            yield item
            sides.append(side)


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.where(top > 0, top, bottom)
