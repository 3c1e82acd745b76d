"""One recording read in pieces gives the very events of a single pass."""

from dataclasses import asdict, replace

import distributed
import numpy as np
import pytest

from tests.video.activities import yard
from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.pieces import Piece, extract
from vidstate.video.activities.events.relay import Relay
from vidstate.video.activities.events.shifts import joined
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.extractor import extract_all
from vidstate.video.media.frames import open_video

START, SECOND_PART, END = 5, 430, 820
# Pieces are cut 300 s and 600 s from the start. Someone stands still over one cut, and enters just after the other.
VISITS = [(100, 110), (292, 317), (607, 617), (700, 710)]


def ignore(share):
    pass


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two files, the second with open GOPs. Nothing was recorded from 400 s to 430 s."""
    walk = yard.walker(292, 302)

    def halter(image, time):
        walk(image, time - np.clip(time - 297, 0, 15))

    things = halter, *(yard.walker(*VISITS[number]) for number in (0, 2, 3))
    images, folder = [frame.image for frame in yard.frames(END, *things, fps=1)], tmp_path_factory.mktemp("long")
    parts = {0: ("a.mp4", images[:400]), SECOND_PART: ("b.ts", images[SECOND_PART:])}
    videos = tuple(
        replace(
            open_video(yard.record(folder / name, own, 1, f"keyint=16:b-adapt=0:open-gop={min(begins, 1)}")),
            begins=begins,
        )
        for begins, (name, own) in parts.items()
    )
    return Job(videos, FrontEnd.for_camera(videos[0].size), (START, np.inf))


@pytest.fixture(scope="module")
def shifts(job):
    return extract(Piece(job), ignore)


def assert_same(extraction, job, shifts):
    np.testing.assert_equal(asdict(extraction), asdict(joined(job, shifts)))


def test_handovers_wait_for_quiet_and_lose_no_frame_or_visit(job, shifts):
    whole = joined(job, shifts)
    assert [shift.begins.mark + START for shift in shifts] == [START, 355, 605]
    np.testing.assert_array_equal(whole.times, np.r_[START:400, SECOND_PART:END])
    yard.assert_spans(yard.busy_spans((time, [1]) for time in whole.times[whole.frame_of]), VISITS)
    assert (whole.end, whole.damage) == (END, ())


def test_a_cluster_shares_one_recording(job, shifts):
    options = {"n_workers": 1, "threads_per_worker": 3, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        (found,) = extract_all([job], Workers(scheduler=cluster.scheduler_address), None, ignore)
        assert cluster.scheduler.n_tasks >= 3
    assert_same(found, job, shifts)


def test_a_handover_that_no_piece_took_up_is_read_afterwards(job, shifts):
    relay = Relay(job)
    assert relay.add([shifts[0], shifts[2]]) is None
    (piece,) = relay.missing()
    (shift,) = extract(piece, ignore)
    assert_same(relay.add([shift]), job, shifts)


def test_frames_that_depend_on_where_decoding_starts_get_a_single_pass(job, shifts):
    relay, other = Relay(job), replace(shifts[1], begins=shifts[1].begins._replace(checksum=1))
    for result in [shifts[0], other, shifts[2]], [other]:
        assert relay.add(result) is None
        (piece,) = relay.missing()
    assert piece == Piece(job)
