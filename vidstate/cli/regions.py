"""`vidstate regions`: build a hierarchy of space-time regions."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import vidstate as vs
from vidstate.cli.terminal import progress, say
from vidstate.io.files import prepare_folder, replacing, write_text


def regions(
    video: Annotated[Path, Argument(help="A video, or a folder of images.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    tracks: Annotated[bool, Option(help="Keep the points of each track in one region.")] = True,
    constraint: Annotated[
        bool | None, Option(help="Never merge regions of different layers. [default: only with --paper]")
    ] = None,
    paper: Annotated[bool, Option("--paper", help="Use the recipe that Lezama et al. published.")] = False,
    grouping: Annotated[Literal["mrf", "spectral"], Option(help="How tracks are grouped into layers.")] = "mrf",
    frames: Annotated[int | None, Option(min=1, help="Take only this many frames. [default: all]")] = None,
    fps: Annotated[float | None, Option(help="The rate of images or of an untimed stream. [default: 25]")] = None,
) -> None:
    """Cut a video into regions that follow objects through time, at levels from fine to coarse."""
    from vidstate.inference.wording import counted
    from vidstate.reports.regions import regions_report
    from vidstate.video.media.frames import open_video
    from vidstate.video.objects.regions.result import REGIONS_FILE, write_regions

    prepare_folder(output)
    with progress() as bar:
        task = bar.add_task("Regions", total=1)
        result = vs.video.regions(
            video,
            tracks=tracks,
            constraint=constraint,
            paper=paper,
            grouping=grouping,
            frames=frames,
            fps=fps,
            progress=lambda share: bar.update(task, completed=share),
        )
        with replacing(output / REGIONS_FILE) as scratch:
            write_regions(result, scratch)
        write_text(output / "report.html", regions_report(result, open_video(video, fps)))
    sizes = f"{counted(len(result.labels), 'frame')} in {counted(len(result.cuts) + 1, 'shot')}"
    say(f"{sizes}: {counted(len(result.levels), 'level')}, the finest with {counted(len(result.levels[0]), 'region')}.")
    say(f"Report: {output / 'report.html'}")
