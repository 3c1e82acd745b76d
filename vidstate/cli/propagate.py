"""`vidstate propagate`: carry masks through a clip."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import vidstate as vs
from vidstate.cli.terminal import progress, say
from vidstate.io.files import prepare_folder


def propagate(
    video: Annotated[Path, Argument(help="A video, or a folder of images.")],
    mask: Annotated[list[Path], Option(metavar="PNG", help="The objects in one frame. Repeat it for corrections.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    frame: Annotated[list[int] | None, Option(help="The frame of each --mask, in order. [default: 0]")] = None,
    method: Annotated[
        Literal["mrf", "regions"], Option(help="Regions takes those that lie mostly inside the mask.")
    ] = "mrf",
    paper: Annotated[bool, Option("--paper", help="Take such regions of the published hierarchy.")] = False,
    fps: Annotated[float | None, Option(help="The rate of images or of an untimed stream. [default: 25]")] = None,
) -> None:
    """Carry the masks of objects from one frame, or several, to every frame."""
    from vidstate.inference.wording import counted
    from vidstate.io.mask_files import check_inputs_survive, write_propagation
    from vidstate.video.media.frames import open_video
    from vidstate.video.objects.masks.result import MASKS_FOLDER

    (first_frame, first_mask), *corrections = _paired(frame or [0], mask)
    check_inputs_survive([video, *mask], output)
    prepare_folder(output)
    prepare_folder(output / MASKS_FOLDER)
    with progress() as bar:
        task = bar.add_task("Masks", total=1)
        result = vs.video.propagate(
            video,
            first_mask,
            frame=first_frame,
            corrections=dict(corrections),
            method=method,
            paper=paper,
            fps=fps,
            progress=lambda share: bar.update(task, completed=share),
        )
        write_propagation(result, open_video(video, fps), output)
    say(f"{counted(len(result.ids), 'object')} carried through {counted(len(result.masks), 'frame')}.")
    say(f"Report: {output / 'report.html'}")


def _paired(frames: list[int], masks: list[Path]) -> list[tuple[int, Path]]:
    if len(frames) != len(masks):
        raise ValueError("give one --frame for each --mask, in the same order")
    if repeated := {frame for frame in frames if frames.count(frame) > 1}:
        raise ValueError(f"frame {min(repeated)} has two masks")
    return list(zip(frames, masks, strict=True))
