import numpy as np
import pytest

import vidstate as vs
from tests.video.objects.sprites import sliding_square, texture
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import Video
from vidstate.video.objects.tracks.flow import flow_steps
from vidstate.video.objects.tracks.tracking import follow


@pytest.fixture(scope="module")
def slide():
    images, masks = sliding_square()
    tracks = follow(flow_steps(images))
    columns, rows = np.round(tracks.xy).astype(int).T
    return tracks, masks[tracks.frame, rows, columns], masks


def test_tracks_move_with_their_surface_and_do_not_change_it(slide):
    tracks, on_square, _ = slide
    first, last = tracks.starts[:-1], tracks.starts[1:] - 1
    expected = np.outer(on_square[first] * (tracks.lengths - 1), (3, 0))
    assert np.mean(np.hypot(*(tracks.xy[last] - tracks.xy[first] - expected).T) < 1) > 0.97
    assert np.mean(on_square[first] == on_square[last]) > 0.98
    assert np.mean(tracks.lengths[on_square[first] & (tracks.step[first] == 0)] == 14) > 0.7


def test_covered_tracks_end_and_uncovered_places_get_new_ones(slide):
    tracks, _, masks = slide
    first = tracks.starts[:-1]
    columns, rows = np.round(tracks.xy[first]).astype(int).T
    is_original = tracks.step[first] == 0
    assert np.all(tracks.lengths[is_original & masks[10, rows, columns] & ~masks[0, rows, columns]] < 13)
    x, y = tracks.xy[tracks.by_step[-1]].T
    assert np.sum((x > 11) & (x < 35) & (y > 21) & (y < 49)) > 0.8 * 24 * 28 / 2**2


def test_a_fast_thing_that_changes_keeps_its_tracks_if_bending_is_allowed():
    images, masks = sliding_square(frames=8, speed=6)
    flicker = masks[..., None] * (np.arange(8) % 2 * 8).astype(np.uint8)[:, None, None, None]
    steps, lasting = list(flow_steps(np.minimum(images, 240) + flicker)), []
    for bending in (False, True):
        tracks = follow(steps, bending=bending)
        moved = tracks.xy[tracks.starts[1:] - 1] - tracks.xy[tracks.starts[:-1]]
        lasting.append(np.sum(np.hypot(*(moved - (42, 0)).T) < 2))
    assert lasting[0] < 15**2 / 2 < lasting[1]


def test_a_cut_ends_the_tracks():
    tracks = follow(flow_steps([texture(0, 48, 64)] * 4 + [texture(1, 48, 64)] * 4))
    assert len(tracks) > 1000
    assert np.mean(tracks.lengths > 4) < 0.01


def test_positions_are_in_the_pixels_of_a_large_video(tmp_path):
    wall = np.kron(texture(0, 150, 260), np.ones((4, 4, 1), np.uint8))
    write_video(tmp_path / "pan.mp4", [wall[:540, 6 * frame : 6 * frame + 960] for frame in range(4)], 10)
    tracks = vs.video.track(tmp_path / "pan.mp4")
    points = np.flatnonzero(tracks.later(np.arange(len(tracks.xy)), 1) >= 0)
    np.testing.assert_allclose(np.median(tracks.xy[points + 1] - tracks.xy[points], axis=0), (-6, 0), atol=0.1)
    np.testing.assert_allclose(tracks.xy.max(axis=0), (960, 540), atol=12)


@pytest.mark.parametrize("images", [[texture(0, 48, 64)], [np.full((8, 8, 3), 90, np.uint8)] * 5], ids=["one", "blank"])
def test_nothing_to_track_is_refused(tmp_path, images):
    write_video(tmp_path / "clip.mp4", images, 10)
    with pytest.raises(ValueError, match=r"clip\.mp4 is too short or too plain"):
        vs.video.track(tmp_path / "clip.mp4")


def test_a_clip_too_long_for_memory_is_refused_before_tracking(tmp_path):
    with pytest.raises(ValueError, match=r"25,000,000,000 frames need about .* GB .* shots of under"):
        vs.video.track(Video(tmp_path / "years.mp4", (640, 480), rate=25, duration=1e9))
