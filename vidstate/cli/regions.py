"""`vidstate regions`: build a hierarchy of space-time regions."""

from typing import Annotated, Literal

from typer import Option

import vidstate as vs
from vidstate.cli.options import Clip, Fps, Output, Overwrite, seconds_option
from vidstate.cli.terminal import progress, say
from vidstate.inference.runtime.whole_files import replacing
from vidstate.io.files import write_text
from vidstate.io.result_folder import result_folder

FILES = ("regions.npz", "report.html")
CONSTRAINT = "Never merge regions of different layers. [default: only with --paper]"
Start = Annotated[float | None, seconds_option("Begin here, such as 90 or 1:30. Frames keep their numbers.")]
End = Annotated[float | None, seconds_option("Stop before this time.")]


def regions(
    video: Clip,
    output: Output,
    overwrite: Overwrite = False,
    frames: Annotated[int | None, Option(min=1, metavar="N", help="Take only this many frames. [default: all]")] = None,
    start: Start = None,
    end: End = None,
    fps: Fps = None,
    tracks: Annotated[bool, Option(help="Keep the points of each track in one region.")] = True,
    constraint: Annotated[bool | None, Option(help=CONSTRAINT)] = None,
    grouping: Annotated[Literal["mrf", "spectral"], Option(help="How tracks are grouped into layers.")] = "mrf",
    paper: Annotated[bool, Option("--paper", help="Use the recipe that Lezama et al. published.")] = False,
) -> None:
    """Cut a video into regions that follow objects through time, at levels from fine to coarse.

    VIDEO is a file or a folder of images. Writes regions.npz, and report.html, in which you can mark and mend masks.

    \b
    Example:
      vidstate regions clip.mp4 -o regions
    """
    from vidstate.inference.wording import counted
    from vidstate.reports.regions import regions_report
    from vidstate.video.objects.excerpt import open_excerpt
    from vidstate.video.objects.regions.result import REGIONS_FILE, write_regions

    with result_folder(output, FILES, [video], overwrite) as out, progress("Regions") as show:
        result = vs.video.regions(
            video,
            tracks=tracks,
            constraint=constraint,
            paper=paper,
            grouping=grouping,
            frames=frames,
            start=start,
            end=end,
            fps=fps,
            progress=show,
        )
        with replacing(out.draft / REGIONS_FILE) as scratch:
            write_regions(result, scratch)
        write_text(out.draft / "report.html", regions_report(result, open_excerpt(video, fps, start, end), fps))
    sizes = f"{counted(len(result.labels), 'frame')} in {counted(len(result.cuts) + 1, 'shot')}"
    say(f"{sizes}: {counted(len(result.levels), 'level')}, the finest with {counted(len(result.levels[0]), 'region')}.")
    say(f"Report: {output / 'report.html'}")
