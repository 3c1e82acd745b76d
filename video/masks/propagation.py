"""`propagate`: the masks of some frames, carried forwards and backwards through a clip."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise, repeat, takewhile
from typing import Any, Literal, get_args

import cv2
import numpy as np

from vidstate.video.masks.carrier import Carrier
from vidstate.video.masks.files import as_mask, read_mask
from vidstate.video.masks.votes import Votes
from vidstate.video.media.frames import Size, fit_size, open_video
from vidstate.video.media.spool import Spool, check_room
from vidstate.video.spacetime.recipe import Recipe
from vidstate.video.spacetime.region_pipeline import stated_frames
from vidstate.video.spacetime.stitching import stitch
from vidstate.video.spacetime.windows import Window, windows
from vidstate.video.tracks.tracking import WORKING_PIXELS

Method = Literal["mrf", "regions"]
Rule = Callable[[Iterable[Window], np.ndarray], Iterator[np.ndarray]]  # a shot and its first mask give its later masks

RULE_REGIONS = 100  # the paper's rule takes the level with about this many regions in the marked frame


@dataclass(frozen=True)
class Propagation:
    masks: np.ndarray  # (frames, height, width) at the video's size; it is mapped from a temporary file
    ids: tuple[int, ...]  # of the objects; 0 is the background
    given: tuple[int, ...]  # the frames whose masks were given


def propagate(
    video: str | os.PathLike[str],
    mask: Any,
    *,
    frame: int = 0,
    corrections: Mapping[int, Any] | None = None,
    method: Method = "mrf",
    paper: bool = False,
    fps: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Propagation:
    """Carry `mask`, an image file or an array of ids that marks `frame`, through a video or a folder of images.

    `corrections` holds the masks of other frames. Each speaks for the objects in it, and an empty one for all.
    `method="regions"` takes the regions that lie mostly inside the mask, and `paper` does so on the published
    hierarchy. `progress` is told the share done.
    """
    if method not in get_args(Method):
        raise ValueError(f"the method must be one of {', '.join(get_args(Method))}, not {method!r}")
    clip = open_video(video, fps)
    given = _read_given(mask, frame, corrections or {}, clip.size)
    width, height = fit_size(clip.size, WORKING_PIXELS)
    check_room(stated_frames(clip), 3 * width * height + clip.size[0] * clip.size[1], "cut the clip shorter")
    images, masks = Spool((height, width, 3), np.uint8), Spool(clip.size[::-1], np.uint8)
    for _, image in clip.frames((width, height)):
        images.append(image)
    if max(given) >= len(images):
        raise ValueError(f"there is no frame {max(given)}: {clip.path} has {len(images)} frames, numbered from 0")
    masks[len(images) - 1] = np.zeros(clip.size[::-1])
    rule = partial(_by_regions, paper=paper) if paper or method == "regions" else _by_mrf
    groups = _groups(given)
    carried = chain.from_iterable(_carry(images, marked, rule) for marked in groups)
    for done, (number, found) in enumerate(carried, 1):
        masks[number] = _over(masks[number], found)
        if progress:
            progress(done / len(groups) / len(images))
    for number, marked in given.items():
        masks[number] = _over(marked, masks[number])
    return Propagation(masks.array(), tuple(_ids(*given.values())), tuple(sorted(given)))


def _read_given(mask: Any, frame: int, corrections: Mapping[int, Any], size: Size) -> dict[int, np.ndarray]:
    if frame in corrections:
        raise ValueError(f"frame {frame} has two masks")
    given = {}
    for number, source in {frame: mask, **corrections}.items():
        if not isinstance(number, int | np.integer) or number < 0:
            raise ValueError(f"frames are whole numbers from 0, not {number!r}")
        is_file = isinstance(source, str | os.PathLike)
        ids, name = (read_mask(source), source) if is_file else (as_mask(source), f"the mask of frame {number}")
        if ids.shape[::-1] != size:
            raise ValueError(f"{name} is {ids.shape[1]}x{ids.shape[0]}, but the video is {size[0]}x{size[1]}")
        if number == frame and not ids.any():
            raise ValueError(f"{name} is an empty mask: it marks no object")
        given[int(number)] = ids
    return given


def _ids(*masks: np.ndarray) -> list[int]:
    return np.unique(np.concatenate([mask[mask > 0] for mask in masks])).tolist()


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.where(top > 0, top, bottom)


def _groups(given: dict[int, np.ndarray]) -> list[dict[int, np.ndarray]]:
    """Objects that are marked in the same frames are carried together. Each group has its own masks, by frame."""
    present = {frame: _ids(given[frame]) for frame in sorted(given)}
    groups = defaultdict(list)
    for name in _ids(*given.values()):
        groups[tuple(frame for frame, ids in present.items() if name in ids or not ids)].append(name)
    return [{frame: given[frame] * np.isin(given[frame], ids) for frame in frames} for frames, ids in groups.items()]


def _carry(images: Spool, marked: dict[int, np.ndarray], rule: Rule) -> Iterator[tuple[int, np.ndarray]]:
    """The masks of the unmarked frames. Between two marked frames, each side advances until they meet."""

    def onwards(start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        frames = range(start, stop, 1 if start < stop else -1)
        parts = windows(images[number] for number in frames)
        shot = takewhile(lambda window: window.continues or window.start == 0, parts)
        return zip(frames[1:], rule(shot, marked[start]), strict=False)

    for before, after in pairwise([-1, *marked, len(images)]):
        sides = [onwards(start, stop) for start, stop in ((before, after), (after, before)) if start in marked]
        missing = set(range(before + 1, after))
        for number, mask in islice(_in_turn(sides), len(missing)):
            missing.remove(number)
            yield number, mask
        if missing:
            span = f"frames {min(missing)} to {max(missing)}"
            warnings.warn(f"{span} lie beyond a shot cut, and stay empty; give a mask for each shot", stacklevel=3)


def _in_turn(sides: list[Iterator[Any]]) -> Iterator[Any]:
    while sides:
        side = sides.pop(0)
        for item in islice(side, 1):
            yield item
            sides.append(side)


def _by_regions(shot: Iterable[Window], mask: np.ndarray, paper: bool) -> Iterator[np.ndarray]:
    found = stitch(shot, Recipe(constraint=paper, paper=paper))
    chosen = found.select(mask, found.level_with(RULE_REGIONS))
    for frame in range(1, len(found.labels)):
        yield chosen[found.at(frame, mask.shape)]


def _by_mrf(shot: Iterable[Window], mask: np.ndarray) -> Iterator[np.ndarray]:
    ids, carrier = [0, *_ids(mask)], None
    for window in shot:
        if not mask.any():
            yield from repeat(mask, window.settled - 1)
            continue
        if carrier is None:
            shares = [(mask == name).astype(np.float32) for name in ids]
            shrunk = [cv2.resize(share, window.shape[:0:-1], interpolation=cv2.INTER_AREA) for share in shares]
            carrier = Carrier(window.images[0], np.dstack(shrunk))
        votes = Votes.gather(window, carrier.belief)
        for frame, step in enumerate(window.steps[: window.settled - 1], 1):
            votes.record(frame, carrier.advance(step, votes.scores(frame)))
            yield _enlarged(carrier.belief, ids, mask.shape)


def _enlarged(belief: np.ndarray, ids: list[int], shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's likeliest id. Only one label's probabilities are held at full size at a time."""
    mask, best = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for label, name in enumerate(ids):
        probability = cv2.resize(belief[..., label], shape[::-1])
        mask[probability > best] = name
        best = np.maximum(best, probability)
    return mask
