"""The names of masks' files, and the frames that they stand for."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from vidstate.video.media.frames import image_files

VIEWER_NAME = re.compile(r"mask-(\d+)(-[0-9a-f]{5})?(?: ?\(\d+\))?")  # a browser may add "(1)"


def mask_name(frame: int) -> str:
    return f"{frame:05d}.png"


def mask_files(folder: Path) -> dict[int, Path]:
    """A folder's masks, in order, by the numbers in their names; from 0 if they have none."""
    files = image_files(folder) if folder.is_dir() else []
    if not files:
        raise ValueError(f"{folder} is not a folder of masks")
    by_number: dict[int, Path] = {}
    for number, file in zip(name_numbers(files) or range(len(files)), files, strict=True):
        if by_number.setdefault(number, file) != file:
            raise ValueError(f"{by_number[number]} and {file} are masks of the same frame")
    return by_number


def name_numbers(files: Collection[Path]) -> Sequence[int]:
    """The frames in the viewer's names, or the one number in which the names differ, or else none."""
    if frames := _viewer_frames(files):
        return frames
    numbers = [[int(number) for number in re.findall(r"\d+", file.stem)] for file in files]
    if len(set(map(len, numbers))) > 1:
        return ()
    fields = list(zip(*numbers, strict=True))
    varying = [field for field in fields if len(set(field)) > 1] or fields[-1:]
    return varying[0] if len(varying) == 1 else ()


def are_named_for_frames(files: Collection[Path]) -> bool:
    """Bare numbers and the viewer's names are. A number in any other name might be a time."""
    return all(file.stem.isdecimal() for file in files) or bool(_viewer_frames(files))


def _viewer_frames(files: Collection[Path]) -> list[int]:
    names = [name for file in files if (name := VIEWER_NAME.fullmatch(file.stem))]
    frames = [int(name[1]) for name in names]
    is_series = len(frames) > 1 == len(set(frames))  # such as mask-1-00000 and mask-1-00001
    return frames if len(names) == len(files) and any(name[2] for name in names) and not is_series else []
