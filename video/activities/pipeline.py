"""From recordings to activity segments: extract events, learn a scene from them all, and cut each one."""

import math
import os
import uuid
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from vidstate.video.activities.clock import Moment, TimeLimits, read_limits
from vidstate.video.activities.columns import positions
from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.zones import ZoneLike
from vidstate.video.activities.failures import blame, noting, require_any
from vidstate.video.activities.recipe import SceneRecipe
from vidstate.video.activities.recording import Reading, Recording
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.sources import Input, Opened, Source, excerpt, open_sources, with_clock
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.extractor import extract_all
from vidstate.video.activities.workers.tasks import Advance
from vidstate.video.media.proxy import is_worth_a_proxy
from vidstate.video.media.schedule import EVERYTHING, Span

SAME_SHAPE = 0.05  # the difference of aspect ratio up to which two videos may be one camera's

Folder = str | os.PathLike[str] | None
Progress = Callable[[str, float], None]  # told a stage's name, and the share of it that is done


@dataclass(frozen=True)
class Activity:
    scene: Scene
    recordings: tuple[Recording, ...]
    failures: tuple[Exception, ...]  # one for each input that gave no result


def activity(
    inputs: Input | Iterable[Input] | Opened,
    *,
    scene: Scene | None = None,
    method: str | None = None,
    features: str | None = None,
    paper: bool = False,
    model: Any = None,
    time_scale: float | None = None,
    watch: Sequence[ZoneLike] = (),
    ignore: Sequence[ZoneLike] = (),
    start: Moment = 0,
    end: Moment = math.inf,
    join: bool = False,
    clock: str | datetime | None = None,
    fps: float | None = None,
    cache: Folder = None,
    proxies: Folder = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    seed: int = 0,
    progress: Progress = lambda stage, share: None,
    on_failure: Callable[[Exception], None] = lambda error: warnings.warn(str(error), stacklevel=3),
) -> Activity:
    """Cut videos of one fixed camera, or count tables, into activities.

    The options are those of `vidstate activity`, and `model` is any chain for the segmenter to fit. A folder given as
    `cache` keeps extracted events for later calls, and one given as `proxies` gets a small copy of each large video,
    from which the command cuts its clips. A bad input is left out and passed to `on_failure`; if all are bad, the
    error is raised.
    """
    recipe = SceneRecipe(method, features, paper, model, time_scale, seed)
    recipe.check(scene)
    limits, workers = read_limits(start, end), Workers(jobs, scheduler)
    columns = scene.segmenter.columns if scene else ()
    sources, failures = inputs if isinstance(inputs, Opened) else open_sources(inputs, fps, join, columns)
    sources = _of_one_kind(with_clock(sources, clock), scene, failures)
    front_end = scene.front_end if scene else None
    if sources[0].videos:
        front_end = _front_end(sources, scene, recipe, watch, ignore)
        planned = _plan(sources, front_end, limits, proxies, failures)
        results = extract_all([job for _, job in planned], workers, cache, partial(progress, "Finding events"))
        readings = _read_videos(planned, results, failures)
    elif watch or ignore or features == "colour":
        raise ValueError("regions and colour features need video, and the input is a count table")
    else:
        readings = _read_tables(sources, limits, failures)
    require_any(readings, failures)
    progress("Learning the scene", 0.0)
    if scene is None:
        scene, readings = recipe.learn(front_end, readings)
    else:
        scene, readings = replace(scene, front_end=front_end), [item.counted(scene.classes) for item in readings]
    recordings = _cut_all(scene, readings, partial(progress, "Cutting"), failures)
    for failure in failures:
        on_failure(failure)
    return Activity(scene, tuple(recordings), tuple(failures))


def _of_one_kind(sources: list[Source], scene: Scene | None, failures: list[Exception]) -> list[Source]:
    """The inputs that suit the scene or, while there is none, the first input."""
    kept: list[Source] = []
    for source in sources:
        with noting(failures, source.label):
            _check_kind(source, kept[0] if kept else source, scene)
            kept.append(source)
    require_any(kept, failures)
    return kept


def _check_kind(source: Source, first: Source, scene: Scene | None) -> None:
    if source.videos and scene and scene.front_end is None:
        raise ValueError("it is a video, and the scene was learnt from count tables")
    if bool(source.videos) != bool(first.videos):
        raise ValueError(f"videos and count tables need separate runs, and this run began with {first.label}")
    if scene is None and source.table and first.table:
        positions(first.table.columns, source.table.columns, first.label)


def _front_end(
    sources: list[Source],
    scene: Scene | None,
    recipe: SceneRecipe,
    watch: Sequence[ZoneLike],
    ignore: Sequence[ZoneLike],
) -> FrontEnd:
    size = sources[0].videos[0].size
    front_end = (scene and scene.front_end) or FrontEnd.for_camera(size, recipe.features or "events", recipe.paper)
    front_end = front_end.with_zones(size, watch, ignore)
    width, height = front_end.frame_size
    for video in (video for source in sources for video in source.videos):
        if not math.isclose(video.size[0] / video.size[1], width / height, rel_tol=SAME_SHAPE):
            shapes = f"{video.size[0]}×{video.size[1]}, and the scene's {width}×{height}"
            warnings.warn(f"{video.path}: its picture is {shapes}; each camera needs a run of its own", stacklevel=3)
    return front_end


def _plan(
    sources: list[Source], front_end: FrontEnd, limits: TimeLimits, proxies: Folder, failures: list[Exception]
) -> list[tuple[Source, Job]]:
    planned = []
    for source in sources:
        with noting(failures, source.label):
            span = source.span(*limits)
            planned.append((source, Job(source.videos, front_end, span, _proxy(source, span, proxies))))
    return planned


def _proxy(source: Source, span: Span, folder: Folder) -> Path | None:
    """Part of a recording gets none, since the padding of its clips may reach beyond it."""
    if folder is None or span not in EVERYTHING or not is_worth_a_proxy(source.videos[0]):
        return None
    return Path(folder, f"{uuid.uuid4().hex}.mp4").absolute()


def _read_videos(
    planned: list[tuple[Source, Job]], results: list[Extraction | Exception], failures: list[Exception]
) -> list[Reading]:
    readings = []
    for (source, job), result in zip(planned, results, strict=True):
        if isinstance(result, Exception):
            failures.append(blame(source.label, result))
            continue
        for damage in result.damage:
            warnings.warn(damage, stacklevel=3)
        readings.append(Reading.of_video(source, job, result))
    return readings


def _read_tables(sources: list[Source], limits: TimeLimits, failures: list[Exception]) -> list[Reading]:
    readings = []
    for source in sources:
        with noting(failures, source.label):
            readings.append(Reading(source, *excerpt(source, source.span(*limits))))
    return readings


def _cut_all(scene: Scene, readings: list[Reading], advance: Advance, failures: list[Exception]) -> list[Recording]:
    recordings = []
    for index, reading in enumerate(readings):
        advance(index / len(readings))
        with noting(failures, reading.source.label):
            recordings.append(reading.cut(scene.segmenter))
    require_any(recordings, failures)
    return recordings
