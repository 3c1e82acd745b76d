"""`vidstate activity`: cut recordings into activities."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import vidstate as vs
from vidstate.cli.terminal import describe, progress, say
from vidstate.io.files import prepare_folder

if TYPE_CHECKING:
    from vidstate.video.activities.pipeline import Activity

CACHE, PROXIES = ".cache", "proxies"
PADDING = 2.0  # seconds
LISTED = 20  # recordings summed up on the terminal; the report has them all
REGION = "x,y,width,height, or the x,y of a polygon's corners, in pixels or with %. May be repeated."


def activity(
    inputs: Annotated[list[Path], Argument(help="Videos, folders or count tables.", readable=False)],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    scene: Annotated[Path | None, Option(help="Apply a scene learnt earlier, and learn nothing new.")] = None,
    method: Annotated[Literal["auto", "mohmm", "dce", "fbr"] | None, Option(help="[default: auto]")] = None,
    features: Annotated[Literal["events", "colour"] | None, Option(help="[default: events]")] = None,
    paper: Annotated[bool, Option("--paper", help="Follow Xiang and Gong's recipe literally.")] = False,
    time_scale: Annotated[float | None, Option(help="Seconds: about the shortest visit or absence.")] = None,
    watch: Annotated[list[str] | None, Option(metavar="REGION", help=f"Look only here: {REGION}")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="REGION", help="Never look here. As for --watch.")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="Such as 90, 1:30:00 or '2025-03-01 23:00'.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="As for --start.")] = None,
    join: Annotated[bool, Option("--join", help="Read the inputs as consecutive parts of one recording.")] = False,
    clock: Annotated[str | None, Option(help="The first frame's date and time. [default: from the name]")] = None,
    fps: Annotated[float | None, Option(help="The rate of images or of an untimed stream. [default: 25]")] = None,
    clips: Annotated[Literal["preview", "full", "none"], Option(help="Small, as the original, or none.")] = "preview",
    padding: Annotated[float, Option(help="Seconds added at each end of a clip.")] = PADDING,
    jobs: Annotated[int | None, Option("--jobs", "-j", help="Recordings at once. [default: all cores]")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's cluster.")] = None,
    seed: Annotated[int, Option(min=0, help="For the fits' random starts.")] = 0,
) -> None:
    """Cut recordings of one fixed camera, or count tables, into activities."""
    if not 0 <= padding < math.inf:
        raise ValueError(f"the padding must be a number of seconds, zero or more, not {padding}")
    prepare_folder(output)
    with _stages() as show, _scratch(output / CACHE / PROXIES) as proxies:
        from vidstate.io.activity_files import write_results
        from vidstate.video.activities.workers.dispatch import Workers

        result = vs.video.activity(
            inputs,
            scene=vs.load(scene) if scene else None,
            method=method,
            features=features,
            paper=paper,
            time_scale=time_scale,
            watch=watch or (),
            ignore=ignore or (),
            start=start or 0,
            end=end or math.inf,
            join=join,
            clock=clock,
            fps=fps,
            cache=output / CACHE,
            proxies=proxies if clips == "preview" else None,
            jobs=jobs,
            scheduler=scheduler,
            seed=seed,
            progress=show,
            on_failure=_say_error,
        )
        unwritten = write_results(result, output, clips, padding, Workers(jobs, scheduler), show)
    for error in unwritten:
        _say_error(error)
    sum_up(result, output)
    if result.failures or unwritten:
        raise typer.Exit(1)


@contextmanager
def _stages() -> Iterator[Callable[[str, float], None]]:
    """One bar, which starts afresh with each stage."""
    with progress() as bar:
        current = "Opening"
        task = bar.add_task(current, total=None)

        def show(stage: str, share: float) -> None:
            nonlocal current, task
            if stage != current:
                bar.remove_task(task)
                current, task = stage, bar.add_task(stage, total=None)
            if share:
                bar.update(task, total=1.0, completed=share)

        yield show


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A folder that goes at the end, with whatever a killed run left in it."""
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _say_error(error: Exception) -> None:
    say(f"error: {describe(error)}")


def sum_up(result: Activity, output: Path) -> None:
    from vidstate.inference.wording import counted
    from vidstate.reports.wording import length

    for recording in result.recordings[:LISTED]:
        segments = counted(int(recording.segments["active"].sum()), "active segment")
        share = f"{length(recording.active_seconds)} of {length(recording.counts.duration)}"
        say(f"{recording.name}: {segments} ({share}), {counted(len(recording.bursts), 'brief passer')}")
    if len(result.recordings) > LISTED:
        say(f"and {len(result.recordings) - LISTED} more")
    say(f"Time scale: {result.scene.segmenter.time_scale:.3g} s. Report: {output / 'report.html'}")
