"""`vidstate propagate`: carry masks through a clip."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import vidstate as vs
from vidstate.cli.options import Clip, Fps, Output, Overwrite, SamModel, WithSam
from vidstate.cli.regions import End, Start
from vidstate.cli.terminal import progress, say
from vidstate.io.result_folder import result_folder

FILES = ("masks/#.png", "masks.json", "overlay.mp4", "report.html")
FRAME = "Of each --mask, in order, counted from 0 in the whole video. [default: the first taken]"
METHOD = "Regions takes those that lie mostly inside the mask."


def propagate(
    video: Clip,
    mask: Annotated[list[Path], Option(metavar="PNG", help="The objects in one frame. Repeat it for corrections.")],
    output: Output,
    overwrite: Overwrite = False,
    frame: Annotated[list[int] | None, Option(metavar="N", help=FRAME)] = None,
    start: Start = None,
    end: End = None,
    fps: Fps = None,
    method: Annotated[Literal["mrf", "regions"], Option(help=METHOD)] = "mrf",
    paper: Annotated[bool, Option("--paper", help="Take such regions of the published hierarchy.")] = False,
    sam: WithSam = False,
    sam_model: SamModel = None,
) -> None:
    """Carry the masks of objects from one frame, or several, to every frame.

    VIDEO is a file or a folder of images. Writes report.html, overlay.mp4, masks.json, and a PNG for each frame in
    masks/.

    \b
    Example:
      vidstate propagate clip.mp4 --mask middle.png --frame 40 -o carried
    """
    from vidstate.inference.wording import counted
    from vidstate.io.mask_files import write_propagation
    from vidstate.video.objects.excerpt import open_excerpt

    clip = open_excerpt(video, fps, start, end)
    given = _paired(frame or [clip.first], mask)
    (number, first), *others = given.items()
    with result_folder(output, FILES, [video, *mask], overwrite) as out, progress("Masks") as show:
        result = vs.video.propagate(
            video,
            first,
            frame=number,
            corrections=dict(others),
            method=method,
            paper=paper,
            sam=sam_model or sam,
            start=start,
            end=end,
            fps=fps,
            progress=show,
        )
        write_propagation(result, clip, given, out.draft)
    say(f"{counted(len(result.ids), 'object')} carried through {counted(len(result.masks), 'frame')}.")
    say(f"Report: {output / 'report.html'}")


def _paired(frames: list[int], masks: list[Path]) -> dict[int, Path]:
    if len(frames) != len(masks):
        raise ValueError("give one --frame for each --mask, in the same order")
    if repeated := {frame for frame in frames if frames.count(frame) > 1}:
        raise ValueError(f"frame {min(repeated)} has two masks")
    return dict(zip(frames, masks, strict=True))
