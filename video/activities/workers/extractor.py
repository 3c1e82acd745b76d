"""Extracting many recordings: from the cache where it can, and otherwise on the workers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidstate.video.activities.events.extraction import Extraction, Job, extract
from vidstate.video.activities.workers import extraction_cache
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.tasks import Advance


def extract_all(
    jobs: Sequence[Job], workers: Workers, cache: str | os.PathLike[str] | None, advance: Advance
) -> list[Extraction | Exception]:
    """Each job's extraction or error. They share one picture and one restless mask, so that frames do not pile up."""
    if not jobs:
        return []
    width, height = jobs[0].front_end.size
    picture, restless = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), bool)
    results: dict[int, Extraction | Exception] = {}
    earliest = len(jobs)
    for index, result in _as_finished(jobs, workers, None if cache is None else Path(cache), advance):
        if isinstance(result, Extraction):
            if index < earliest:
                earliest, picture[:] = index, result.picture
            restless |= result.restless
            result = replace(result, picture=picture, restless=restless)
        results[index] = result
    return [results[index] for index in range(len(jobs))]


def _as_finished(
    jobs: Sequence[Job], workers: Workers, cache: Path | None, advance: Advance
) -> Iterator[tuple[int, Extraction | Exception]]:
    """Each extraction is kept as soon as it is done, so that an interruption loses little."""
    marks = [extraction_cache.fingerprint(job) for job in jobs]
    missing = []
    for index, job in enumerate(jobs):
        if cache and (kept := extraction_cache.load(cache, job, marks[index])):
            yield index, kept
        else:
            missing.append(index)
    missing.sort(key=lambda index: -jobs[index].seconds)  # or a long one might be left running alone at the end
    tasks = [jobs[index] for index in missing]
    with workers.run(extract, tasks, [job.seconds for job in tasks], advance) as finished:
        for number, result in finished:
            if cache and isinstance(result, Extraction):
                extraction_cache.keep(cache, tasks[number], marks[missing[number]], result)
            yield missing[number], result
