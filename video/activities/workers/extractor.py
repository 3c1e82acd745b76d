"""Extracting many recordings: from the cache where it can, and otherwise on the workers."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.events.pieces import extract
from vidstate.video.activities.events.relay import Relay, most_pieces
from vidstate.video.activities.workers import extraction_cache
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.tasks import Advance
from vidstate.video.media.proxy import is_worth_a_proxy

HEAVY_CORES = 2  # that one pass over a heavy video keeps busy, since its decoder has threads of its own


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
    with closing(_extracted({index: jobs[index] for index in missing}, workers, advance)) as finished:
        for index, result in finished:
            if cache and isinstance(result, Extraction):
                extraction_cache.keep(cache, jobs[index], marks[index], result)
            yield index, result


def _extracted(
    jobs: dict[int, Job], workers: Workers, advance: Advance
) -> Generator[tuple[int, Extraction | Exception]]:
    """A first round reads all the pieces. Further ones are short and rare: they read what those left unlinked."""
    relays = {index: Relay(job) for index, job in jobs.items()}
    counts = _shares(jobs, workers)
    tasks = [(index, piece) for index, relay in relays.items() for piece in relay.pieces(counts[index])]
    while tasks:
        tasks.sort(key=lambda task: -task[1].seconds)  # or a long one might be left running alone at the end
        pieces = [piece for _, piece in tasks]
        with workers.run(extract, pieces, [piece.seconds for piece in pieces], advance) as finished:
            for number, result in finished:
                index = tasks[number][0]
                if index in relays and (whole := relays[index].add(result)):
                    del relays[index]
                    yield index, whole
                if not relays:  # any piece still running has been overtaken
                    advance(1.0)
                    return
        tasks = [(index, piece) for index, relay in relays.items() for piece in relay.missing()]
        advance = _unreported


def _shares(jobs: dict[int, Job], workers: Workers) -> dict[int, int]:
    """Into how many pieces to cut each, so that all the workers have about as much to read."""
    if all(most_pieces(job) == 1 for job in jobs.values()):
        return dict.fromkeys(jobs, 1)
    places = workers.places(HEAVY_CORES if any(is_worth_a_proxy(job.videos[0]) for job in jobs.values()) else 1)
    total = sum(job.seconds for job in jobs.values())
    return {index: min(max(round(places * job.seconds / total), 1), most_pieces(job)) for index, job in jobs.items()}


def _unreported(share: float) -> None:
    pass
