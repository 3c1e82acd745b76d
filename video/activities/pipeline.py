"""From recordings to activity segments: extract events, learn a scene from them all, and cut each one."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd

from vidstate.video.activities.events.zones import ZoneLike
from vidstate.video.activities.failures import surviving
from vidstate.video.activities.limits import Moment, read_limits
from vidstate.video.activities.reader import Folder, Reader
from vidstate.video.activities.recipe import SceneRecipe
from vidstate.video.activities.recording import Reading, Recording
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.sources import Input, Opened, Source, open_sources, with_clock
from vidstate.video.activities.teaching.examples import Lesson
from vidstate.video.activities.teaching.labels import Labels, read_labels
from vidstate.video.activities.workers.dispatch import Workers

Progress = Callable[[str, float], None]  # told a stage's name, and the share of it that is done


@dataclass(frozen=True)
class Activity:
    scene: Scene
    recordings: tuple[Recording, ...]
    failures: tuple[Exception, ...]  # one for each input that gave no result
    labels: pd.DataFrame | None = None  # those that the run was given: recording, start, end, label


def activity(
    inputs: Input | Iterable[Input] | Opened,
    *,
    scene: Scene | None = None,
    labels: Labels | None = None,
    method: str | None = None,
    features: str | None = None,
    paper: bool = False,
    model: Any = None,
    time_scale: float | None = None,
    watch: Sequence[ZoneLike] = (),
    ignore: Sequence[ZoneLike] = (),
    sensitivity: float | None = None,
    min_size: float | None = None,
    start: Moment = 0,
    end: Moment = math.inf,
    join: bool = False,
    clock: str | datetime | None = None,
    fps: float | None = None,
    quick: bool = False,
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
    recipe = SceneRecipe(scene, method, features, paper, model, time_scale, seed)
    workers = Workers(jobs, scheduler)
    columns = scene.segmenter.columns if scene else ()
    sources, failures = inputs if isinstance(inputs, Opened) else open_sources(inputs, fps, join, columns)
    sources = _admitted(with_clock(sources, clock), recipe, failures)
    said = None if labels is None else read_labels(labels, [source.aliases for source in sources])
    front_end = recipe.front_end(sources[0], watch, ignore, sensitivity=sensitivity, min_size=min_size)
    reader = Reader(
        read_limits(start, end, sources), workers, cache, proxies, quick, partial(progress, "Finding events")
    )
    readings = reader.read(sources, front_end, failures)
    progress("Learning the scene", 0.0)
    scene, readings = recipe.learn(front_end, readings)
    if said is not None:
        readings = surviving(partial(Reading.in_columns_of, scene=scene), readings, failures)
        scene = _taught(scene, readings, said)
    cutting = _tracked(readings, "Cutting", progress)
    recordings = surviving(lambda reading: reading.cut(scene, said), cutting, failures)
    for failure in failures:
        on_failure(failure)
    return Activity(scene, tuple(recordings), tuple(failures), said)


def _admitted(sources: list[Source], recipe: SceneRecipe, failures: list[Exception]) -> list[Source]:
    takes_videos = recipe.scene is None or recipe.scene.front_end is not None
    first = next((source for source in sources if takes_videos or source.table), None)
    return surviving(lambda source: recipe.admit(source, first or source), sources, failures)


def _taught(scene: Scene, readings: list[Reading], labels: pd.DataFrame) -> Scene:
    lessons = [Lesson(reading.source.identity, reading.counts, reading.own_labels(labels)) for reading in readings]
    given = labels["recording"].isin([reading.source.name for reading in readings]).sum()
    if beyond := given - sum(len(lesson.labels) for lesson in lessons):
        warnings.warn(f"{beyond} of the {given} labels lie outside the time that was read", stacklevel=3)
    return scene.taught(lessons)


def _tracked(readings: list[Reading], stage: str, progress: Progress) -> Iterator[Reading]:
    for index, reading in enumerate(readings):
        progress(stage, index / len(readings))
        yield reading
