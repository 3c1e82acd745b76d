"""Cutting one recording into pieces for several workers, and linking their shifts into those of a single pass."""

import math
from dataclasses import replace
from itertools import pairwise

from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.events.pieces import Piece
from vidstate.video.activities.events.shifts import OUTSET, PERIOD, Handover, Shift, joined, next_period
from vidstate.video.media.footage import Coverage


def most_pieces(job: Job) -> int:
    return max(round(job.seconds / PERIOD), 1) if job.front_end.is_default and not job.quick else 1


class Relay:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._shifts: dict[Handover, Shift] = {}
        self._asked: set[float] = set()  # the marks from which a shift has been read on purpose

    def pieces(self, count: int) -> list[Piece]:
        """With about as much footage in each. They leave no proxy, since they overlap and may be thrown away."""
        job, first = self._job, self._job.span[0]
        coverage = Coverage(job.videos)
        cuts = (coverage.reached(first, job.seconds * number / count) - first for number in range(1, count))
        starts = sorted({0.0, *(round(cut / PERIOD) * PERIOD for cut in cuts)})
        job = job if len(starts) == 1 else replace(job, proxy=None)
        return [Piece(job, start, stop, is_known=not start) for start, stop in pairwise([*starts, math.inf])]

    def add(self, result: list[Shift] | Exception) -> Extraction | Exception | None:
        """Takes a piece's result, and gives the whole recording's once there is one."""
        if isinstance(result, Exception):
            return result
        self._shifts |= {shift.begins: shift for shift in result}
        chain = self._chain()
        try:
            return joined(self._job, chain) if chain and not chain[-1].ends else None
        except ValueError as error:
            return error

    def missing(self) -> list[Piece]:
        """A shift from each handover that no piece took up, because the next one chose another moment.

        If that too was in vain, the frames depend on where decoding starts, and only a single pass will do.
        """
        reached = self._chain()[-1].ends
        assert reached
        if reached.mark in self._asked:
            return [Piece(self._job)]
        loose = {shift.ends for shift in self._shifts.values() if shift.ends} - self._shifts.keys()
        marks = {mark for mark, _ in loose if mark >= reached.mark} - self._asked
        self._asked |= marks
        return [Piece(replace(self._job, proxy=None), mark, next_period(mark)) for mark in sorted(marks)]

    def _chain(self) -> list[Shift]:
        chain, shift = [], self._shifts.get(OUTSET)
        while shift:
            chain.append(shift)
            shift = self._shifts.get(shift.ends) if shift.ends else None
        return chain
