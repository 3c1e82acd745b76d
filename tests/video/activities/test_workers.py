import multiprocessing
import os
import signal
import time

import pytest

from vidstate.video.activities.workers import dispatch
from vidstate.video.activities.workers.dispatch import Workers


def square(number, advance):
    advance(0.5)
    if number == "die":
        os._exit(9)
    return number * number


def too_long_for_a_pipe(task, advance):
    if task == "die while sending":
        time.sleep(0.5)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
    return bytes(50_000_000)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_that_fails_does_so_alone_and_progress_reaches_the_end(jobs):
    shares = []
    with Workers(jobs).run(square, [2, None, 4], [1, 1, 2], shares.append) as finished:
        results = dict(finished)
    assert (results[0], type(results[1]), results[2]) == (4, TypeError, 16)
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize(("jobs", "cores_each", "places"), [(None, 1, 8), (None, 2, 4), (3, 2, 3), (20, 1, 8)])
def test_pieces_never_ask_for_more_cores_than_there_are(monkeypatch, jobs, cores_each, places):
    monkeypatch.setattr(dispatch, "usable_cores", lambda: 8)
    assert Workers(jobs).places(cores_each) == places


def test_a_worker_that_dies_costs_only_its_own_task():
    with Workers(2).run(square, ["die", "die", 3, 4], [1] * 4, lambda share: None) as finished:
        results = dict(finished)
    assert [type(results[0]), type(results[1]), results[2], results[3]] == [ChildProcessError] * 2 + [9, 16]


def test_a_result_that_is_cut_off_half_way_is_not_waited_for():
    with Workers(2).run(too_long_for_a_pipe, [None, "die while sending"], [1, 1], lambda share: None) as finished:
        first = next(finished)
        time.sleep(1)  # nothing reads meanwhile
        results = dict([first, *finished])
    assert [type(results[0]), type(results[1])] == [bytes, ChildProcessError]


def test_leaving_early_stops_the_workers():
    before = set(multiprocessing.active_children())
    with Workers(2).run(too_long_for_a_pipe, range(50), [1] * 50, lambda share: None) as finished:
        next(finished)
        assert len(set(multiprocessing.active_children()) - before) == 2
    assert set(multiprocessing.active_children()) <= before
