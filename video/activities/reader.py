"""The slow stage of the pipeline: from sources to the events of each video, or the rows of each table."""

import os
import uuid
import warnings
from dataclasses import dataclass
from pathlib import Path

from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.failures import blame, require_any, surviving
from vidstate.video.activities.limits import TimeLimits
from vidstate.video.activities.recording import Reading
from vidstate.video.activities.sources import Source, excerpt
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.extractor import extract_all
from vidstate.video.activities.workers.tasks import Advance
from vidstate.video.media.proxy import is_worth_a_proxy
from vidstate.video.media.schedule import EVERYTHING

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Reader:
    limits: TimeLimits
    workers: Workers
    cache: Folder
    proxies: Folder
    quick: bool
    advance: Advance

    def read(self, sources: list[Source], front_end: FrontEnd | None, failures: list[Exception]) -> list[Reading]:
        if front_end is None or not sources[0].videos:
            return surviving(self._table, sources, failures)
        if self.quick and not front_end.is_default:
            raise ValueError("a quick pass does not apply to the published recipe, or to colours")
        planned = surviving(lambda source: (source, self._job(source, front_end)), sources, failures)
        results = extract_all([job for _, job in planned], self.workers, self.cache, self.advance)
        readings = []
        for (source, job), result in zip(planned, results, strict=True):
            if isinstance(result, Exception):
                failures.append(blame(source.label, result))
                continue
            for damage in result.damage:
                warnings.warn(damage, stacklevel=3)
            readings.append(Reading.of_video(source, job, result))
        require_any(readings, failures)
        return readings

    def _table(self, source: Source) -> Reading:
        return Reading(source, *excerpt(source, source.span(*self.limits)))

    def _job(self, source: Source, front_end: FrontEnd) -> Job:
        """What is read only in part gets no proxy, since the padding of its clips may reach beyond that."""
        span = source.span(*self.limits)
        if self.proxies is None or self.quick or span not in EVERYTHING or not is_worth_a_proxy(source.videos[0]):
            return Job(source.videos, front_end, span, quick=self.quick)
        return Job(source.videos, front_end, span, Path(self.proxies, f"{uuid.uuid4().hex}.mp4").absolute())
