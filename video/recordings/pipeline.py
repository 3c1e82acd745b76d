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
from typing import Any, TypeVar

from vidstate.models.mixture import Mixture
from vidstate.video.events.extraction import Extraction, Job
from vidstate.video.events.front_end import FrontEnd
from vidstate.video.events.zones import ZoneLike
from vidstate.video.media.proxy import is_worth_a_proxy
from vidstate.video.media.schedule import EVERYTHING
from vidstate.video.recordings.clock import Moment, read_date_time, read_moment
from vidstate.video.recordings.event_classes import learn_classes
from vidstate.video.recordings.extractor import extract_all
from vidstate.video.recordings.recording import Reading, Recording
from vidstate.video.recordings.scene import Scene
from vidstate.video.recordings.sources import Input, Source, excerpt, open_sources, same_columns
from vidstate.video.recordings.workers import Advance, Workers, blame
from vidstate.video.segmenting.segmenter import check_options, learn_segmenter

SAME_SHAPE = 0.05  # the difference of aspect ratio up to which two videos may be one camera's

T = TypeVar("T")
Limits = tuple[float | datetime, float | datetime]
Progress = Callable[[str, float], None]  # told a stage's name, and the share of it that is done


@dataclass(frozen=True)
class Activity:
    scene: Scene
    recordings: tuple[Recording, ...]
    failures: tuple[Exception, ...]  # one for each input that gave no result


def activity(
    inputs: Input | Iterable[Input],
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
    cache: str | os.PathLike[str] | None = None,
    proxies: str | os.PathLike[str] | None = None,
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
    recipe = _Recipe(method, features, paper, model, time_scale, seed)
    recipe.check(scene)
    span, workers = _read_span(start, end), Workers(jobs, scheduler)
    sources, failures = open_sources(inputs, fps, join)
    sources = _of_one_kind(_with_clock(sources, clock), scene, failures)
    _require_any(sources, failures)
    front_end = scene.front_end if scene else None
    if sources[0].videos:
        front_end = camera = _front_end(sources, scene, recipe, watch, ignore)
        planned = _each(sources, lambda source: (source, _job(source, camera, span, proxies)), failures)
        results = extract_all([job for _, job in planned], workers, cache, partial(progress, "Finding events"))
        readings = _read_videos(planned, results, failures)
    else:
        if watch or ignore or features == "colour":
            raise ValueError("regions and colour features need video, and the input is a count table")
        readings = _each(sources, lambda source: Reading(source, *excerpt(source, source.span(*span))), failures)
    _require_any(readings, failures)
    progress("Learning the scene", 0.0)
    if scene is None:
        scene, readings = recipe.learn(front_end, readings)
    else:
        scene, readings = replace(scene, front_end=front_end), [item.counted(scene.classes) for item in readings]
    recordings = _cut_all(scene, readings, partial(progress, "Cutting"), failures)
    _require_any(recordings, failures)
    for failure in failures:
        on_failure(failure)
    return Activity(scene, tuple(recordings), tuple(failures))


@dataclass(frozen=True)
class _Recipe:
    """The options that decide what a scene learns. None stands for the default, or for the given scene's own."""

    method: str | None
    features: str | None
    paper: bool
    model: Any
    time_scale: float | None
    seed: int

    @property
    def options(self) -> dict[str, Any]:
        chosen = {"method": self.method or "auto", "features": self.features or "events"}
        return {**chosen, "paper": self.paper, "model": self.model, "time_scale": self.time_scale}

    def check(self, scene: Scene | None) -> None:
        check_options(**self.options)
        if scene is None:
            return
        if not isinstance(scene, Scene):
            raise ValueError(f"the scene must be one that `activity` learnt, not a {type(scene).__name__}")
        for name in ("method", "features", "paper", "time_scale", "model"):
            asked = getattr(self, name)
            if asked and (name == "model" or asked != scene.settings[name]):
                raise ValueError(f"the scene has settled `{name}` already; to change that, learn a new scene")

    def learn(self, front_end: FrontEnd | None, readings: list[Reading]) -> tuple[Scene, list[Reading]]:
        classes: Mixture | None = None
        orders: tuple[tuple[int, float], ...] = ()
        if front_end and front_end.features == "events":
            classes, orders = learn_classes([item.extraction.rows for item in readings if item.extraction], self.seed)
        readings = [item.counted(classes) for item in readings]
        segmenter = learn_segmenter([item.counts for item in readings], **self.options, seed=self.seed)
        return Scene(segmenter, front_end, classes, orders), readings


def _read_span(start: Moment, end: Moment) -> Limits:
    first, last = read_moment(start), read_moment(end)
    if isinstance(first, float) and isinstance(last, float) and first >= last:
        raise ValueError(f"the end, at {last:g} s, must come after the start, at {first:g} s")
    return first, last


def _with_clock(sources: list[Source], clock: str | datetime | None) -> list[Source]:
    if clock is None:
        return sources
    if len(sources) > 1:
        raise ValueError("one clock cannot start several recordings: join them, or put the times in their names")
    return [replace(source, began=read_date_time(clock)) for source in sources]


def _of_one_kind(sources: list[Source], scene: Scene | None, failures: list[Exception]) -> list[Source]:
    """The inputs that suit the scene or, while there is none, the first input."""
    kept: list[Source] = []
    for source in sources:
        if reason := _misfit(source, kept[0] if kept else source, scene):
            failures.append(ValueError(f"{source.label}: {reason}"))
        else:
            kept.append(source)
    return kept


def _misfit(source: Source, first: Source, scene: Scene | None) -> str | None:
    if source.videos and scene and scene.front_end is None:
        return "it is a video, and the scene was learnt from count tables"
    if bool(source.videos) != bool(first.videos):
        return f"videos and count tables need separate runs, and this run began with {first.label}"
    if scene is None and source.table and first.table and not same_columns(source.table.columns, first.table.columns):
        differing = sorted(set(source.table.columns) ^ set(first.table.columns))
        return f"its columns differ from those of {first.label} in {', '.join(differing)}"
    return None


def _require_any(survivors: Sequence[object], failures: list[Exception]) -> None:
    if survivors:
        return
    if len(failures) == 1:
        raise failures[0]
    raise ValueError("\n".join(map(str, failures)) or "there are no inputs")


def _front_end(
    sources: list[Source], scene: Scene | None, recipe: _Recipe, watch: Sequence[ZoneLike], ignore: Sequence[ZoneLike]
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


def _job(source: Source, front_end: FrontEnd, limits: Limits, proxies: str | os.PathLike[str] | None) -> Job:
    """Part of a recording gets no proxy, since the padding of its clips may reach beyond it."""
    job = Job(source.videos, front_end, source.span(*limits))
    if proxies is None or job.span not in EVERYTHING or not is_worth_a_proxy(source.videos[0]):
        return job
    return replace(job, proxy=Path(proxies, f"{uuid.uuid4().hex}.mp4").absolute())


def _each(sources: list[Source], step: Callable[[Source], T], failures: list[Exception]) -> list[T]:
    results = []
    for source in sources:
        try:
            results.append(step(source))
        except ValueError as error:
            failures.append(ValueError(f"{source.label}: {error}"))
    return results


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


def _cut_all(scene: Scene, readings: list[Reading], advance: Advance, failures: list[Exception]) -> list[Recording]:
    recordings = []
    for index, reading in enumerate(readings):
        advance(index / len(readings))
        try:
            recordings.append(reading.cut(scene.segmenter))
        except ValueError as error:
            failures.append(blame(reading.source.label, error))
    return recordings
