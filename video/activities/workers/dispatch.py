"""Running tasks here, on local cores or on a dask cluster. A task that fails does so alone."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from vidstate.inference.runtime.cores import usable_cores
from vidstate.video.activities.workers.cluster import cluster_threads, on_cluster
from vidstate.video.activities.workers.processes import on_cores
from vidstate.video.activities.workers.tasks import Advance, Report, Results, Work, attempt


@dataclass(frozen=True)
class Workers:
    jobs: int | None = 1  # local processes; None is one for each core
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise ValueError(f"the number of jobs must be at least 1, not {self.jobs}")

    def places(self, cores_each: int) -> int:
        """How many tasks gain by running at once, if each keeps this many local cores busy by itself."""
        if self.scheduler:
            return cluster_threads(self.scheduler)
        return min(self.jobs or usable_cores(), usable_cores() // cores_each)

    def run(self, work: Work, tasks: Sequence[Any], sizes: Sequence[float], advance: Advance) -> "closing[Results]":
        """In a `with` block, results as they finish. `advance` is told the share done, weighing tasks by `sizes`."""
        return closing(self._tracked(work, tasks, sizes, advance))

    def _tracked(self, work: Work, tasks: Sequence[Any], sizes: Sequence[float], advance: Advance) -> Results:
        shares, total, done = [0.0] * len(tasks), sum(sizes), 0.0

        def report(index: int, share: float) -> None:
            nonlocal done
            done += (share - shares[index]) * sizes[index] / total
            shares[index] = share
            advance(min(done, 1.0))

        with closing(self._dispatched(work, tasks, report)) as results:
            for index, result in results:
                report(index, 1.0)
                yield index, result

    def _dispatched(self, work: Work, tasks: Sequence[Any], report: Report) -> Results:
        processes = min(self.jobs or usable_cores(), len(tasks))
        if self.scheduler and tasks:
            yield from on_cluster(work, tasks, self.scheduler)
        elif processes > 1:
            yield from on_cores(work, tasks, report, processes)
        else:
            yield from ((index, attempt(work, task, partial(report, index))) for index, task in enumerate(tasks))
