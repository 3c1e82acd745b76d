"""`vidstate activity`: cut recordings into activities."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import vidstate as vs
from vidstate.cli.options import Fps, Output, Overwrite, RandomSeed, seconds_option
from vidstate.cli.terminal import describe, progress, say
from vidstate.io.result_folder import SCRATCH, result_folder
from vidstate.video.activities.review.clip_options import PADDING, ClipOptions

if TYPE_CHECKING:
    from vidstate.video.activities.pipeline import Activity

LISTED = 20  # recordings summed up on the terminal; the report has them all
REGION = "x,y,width,height, or the x,y of a polygon's corners, in pixels or with %. May be repeated."
TIME_SCALE = "About the shortest visit or absence. [default: measured]"
SENSITIVITY = "2 finds fainter things, and 0.5 only plainer ones. [default: 1]"
MIN_SIZE = "The side of the smallest thing that counts."
QUICK = "Skip from key frame to key frame while nothing changes. May miss what is briefer."
LABELS = "Names and corrections saved from a report. The scene learns them."
CLIPS = "Small; as large as the original; its own streams, with their sound; or none."
BOXES = "Around what moved, in clips and thumbnails. [default: boxes]"
METHOD = "Ours, or Xiang and Gong's HMM, curve evolution or forward-backward relevance. [default: auto]"


def activity(
    inputs: Annotated[list[Path], Argument(metavar="INPUT", hidden=True, readable=False)],
    output: Output,
    overwrite: Overwrite = False,
    scene: Annotated[Path | None, Option(metavar="FILE", help="Apply a scene learnt earlier.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help=LABELS)] = None,
    watch: Annotated[list[str] | None, Option(metavar="REGION", help=f"Look only here: {REGION}")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="REGION", help="Never look here. As for --watch.")] = None,
    sensitivity: Annotated[float | None, Option(metavar="FACTOR", help=SENSITIVITY)] = None,
    min_size: Annotated[float | None, Option(metavar="PIXELS", help=MIN_SIZE)] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="Such as 90, 1h30m, 22:30:00 or a date and time.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="As for --start.")] = None,
    join: Annotated[bool, Option("--join", help="Read the inputs as consecutive parts of one recording.")] = False,
    clock: Annotated[str | None, Option(metavar="DATE-TIME", help="Of the first frame. [default: by name]")] = None,
    fps: Fps = None,
    quick: Annotated[bool, Option("--quick", help=QUICK)] = False,
    clips: Annotated[Literal["preview", "full", "copy", "none"], Option(help=CLIPS)] = "preview",
    boxes: Annotated[bool | None, Option("--boxes/--no-boxes", help=BOXES)] = None,
    stamp: Annotated[bool, Option("--stamp", help="Draw the time in each clip.")] = False,
    padding: Annotated[float, seconds_option("Added at each end of a clip.")] = PADDING,
    time_scale: Annotated[float | None, seconds_option(TIME_SCALE)] = None,
    jobs: Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Processes. [default: cores]")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's cluster.")] = None,
    method: Annotated[Literal["auto", "mohmm", "dce", "fbr"] | None, Option(help=METHOD)] = None,
    features: Annotated[Literal["events", "colour"] | None, Option(help="What is counted. [default: events]")] = None,
    paper: Annotated[bool, Option("--paper", help="Follow Xiang and Gong's recipe literally.")] = False,
    seed: RandomSeed = 0,
) -> None:
    """Cut recordings of one fixed camera, or count tables, into activities.

    Each INPUT is a video, a folder or a count table. Writes report.html, summary.csv, scene.vidstate, and each
    recording's segments and clips.

    \b
    Examples:
      vidstate activity night.mp4 -o results
      vidstate activity next.mp4 --scene results/scene.vidstate -o results
      vidstate activity night.mp4 --labels labels.csv -o results
    """
    clip_options = ClipOptions(clips, padding, boxes, stamp)
    with (
        progress("Opening") as advance,
        result_folder(output, [], [*inputs, *filter(None, [labels])], overwrite) as out,
    ):
        from vidstate.io.activity_files import (
            CACHE_FOLDER,
            check_one_scene,
            check_teaching_kept,
            claim_run,
            write_results,
        )
        from vidstate.video.activities.failures import require_any
        from vidstate.video.activities.scene import Scene
        from vidstate.video.activities.sources import open_sources
        from vidstate.video.activities.workers.dispatch import Workers

        def show(stage: str, share: float) -> None:
            advance(share, stage)

        given = vs.load(scene) if scene else None
        opened = open_sources(inputs, fps, join, given.segmenter.columns if isinstance(given, Scene) else ())
        require_any(opened.sources, opened.failures)
        check_one_scene(output, {source.name for source in opened.sources}, given, bool(labels))
        if not overwrite:
            check_teaching_kept(output, given, opened.sources if labels else ())
        claim_run(out, opened.sources, None if labels else scene, clip_options)  # labels change the scene
        result = vs.video.activity(
            opened,
            scene=given,
            labels=labels,
            method=method,
            features=features,
            paper=paper,
            time_scale=time_scale,
            watch=watch or (),
            ignore=ignore or (),
            sensitivity=sensitivity,
            min_size=min_size,
            start=start or 0,
            end=end or math.inf,
            clock=clock,
            quick=quick,
            cache=output / CACHE_FOLDER,
            proxies=out.draft / SCRATCH / "proxies" if clips == "preview" else None,
            jobs=jobs,
            scheduler=scheduler,
            seed=seed,
            progress=show,
            on_failure=_say_error,
        )
        check_one_scene(
            output, {recording.name for recording in result.recordings}, given, bool(labels)
        )  # if some failed
        unwritten = write_results(result, out.draft, clip_options, Workers(jobs, scheduler), show, out)
    for error in unwritten:
        _say_error(error)
    sum_up(result, output)
    if result.failures or unwritten:
        raise typer.Exit(1)


def _say_error(error: Exception) -> None:
    say(f"error: {describe(error)}")


def sum_up(result: Activity, output: Path) -> None:
    from vidstate.inference.wording import counted
    from vidstate.reports.activity_quick import skipped_in
    from vidstate.reports.wording import length

    for recording in result.recordings[:LISTED]:
        segments = counted(int(recording.segments["active"].sum()), "active segment")
        share = f"{length(recording.active_seconds)} of {length(recording.counts.duration)}"
        missing = f", {length(recording.missing_seconds)} with no data" if recording.missing_seconds else ""
        say(f"{recording.name}: {segments} ({share}), {counted(len(recording.bursts), 'brief passer')}{missing}")
    if len(result.recordings) > LISTED:
        say(f"and {len(result.recordings) - LISTED} more")
    tables = [each.dismissed for each in result.recordings if each.dismissed is not None]
    if lengths := [seconds for table in tables for seconds in table["end"] - table["start"]]:
        say(f"Left idle by the labels, or as their like: {counted(len(lengths), 'segment')}, {length(sum(lengths))}.")
    if (quick := skipped_in(result.recordings)) and quick.skipped_seconds:
        skipped, longest = map(length, quick)
        say(f"A quick pass: {skipped} was skipped, where anything in view for under {longest} may have been missed.")
    say(f"Time scale: {result.scene.segmenter.time_scale:.3g} s. Report: {output / 'report.html'}")
