import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import vidstate as vs
from vidstate.cli import app
from vidstate.video.objects.masks.files import palette_png
from vidstate.video.scoring.kinds import kind_of


def table(starts, end=100, **columns):
    return pd.DataFrame({"start": starts, "end": [*starts[1:], end], **columns})


def counted(*arguments, **options):
    return vs.video.score(*arguments, **options).loc[0, ["true", "found", "false"]].tolist()


def test_breakpoints_match_one_to_one():
    truth, result = table([0, 10, 20, 50]), table([0, 9, 11, 22, 70])
    assert counted(result, truth) == [3, 2, 2]
    assert counted(result, truth, tolerance=1) == [3, 1, 3]
    assert vs.video.score(result, truth).f1[0] == pytest.approx(4 / 7)


def test_the_ends_and_close_true_breakpoints_are_left_out():
    assert counted(table([0, 1, 40]), table([0, 40, 99])) == [1, 1, 0]
    assert counted(table([0, 10]), table([0, 10, 14, 18]), least_gap=5) == [2, 1, 0]


def test_labels_are_compared_over_time():
    truth = table([0, 20, 60], active=[0, 1, 1], label=["none", "a", "b"])
    scores = vs.video.score(table([0, 30, 70], active=[0, 1, 1], state=[0, 2, 1]), truth)
    ours, theirs = np.repeat([0, 2, 1], [6000, 8000, 6000]), np.repeat([0, 1, 2], [4000, 8000, 8000])
    assert scores.active_right[0] == pytest.approx(0.9)
    assert scores.adjusted_rand[0] == pytest.approx(adjusted_rand_score(theirs, ours))


PERFECT = table([0, 100, 200, 400, 500], 600, active=[0, 1, 0, 1, 0], state=[0, 1, 0, 2, 0])
VISITS = pd.DataFrame({"start": [100, 400], "end": [200, 500], "active": 1, "label": [7, 8]})


@pytest.mark.parametrize("absent", [[], ["active"], ["active", "label"]])
def test_the_gaps_of_a_truth_that_lists_only_visits_are_idle(absent):
    scores = vs.video.score(PERFECT, VISITS.drop(columns=absent)).iloc[0]
    assert (scores.true, scores.f1, scores.active_right, scores.get("adjusted_rand", 1)) == (4, 1, 1, 1)
    scores = vs.video.score(PERFECT, VISITS.drop(columns=absent)[:1]).iloc[0]
    assert (scores.found, scores.false, scores.active_right) == (2, 2, pytest.approx(5 / 6, abs=1e-3))


@pytest.mark.parametrize("ending", [[{"type": "end", "time": 600}], []])
def test_visits_score_the_lines_of_watch(ending):
    lines = [{"type": "breakpoint", "time": time} for time in (100, 200, 400, 500)]
    assert counted(lines + ending, VISITS) == [4, 4, 0]


def test_visits_may_overlap_or_fill_either_end_of_an_excerpt():
    assert counted(table([100, 200, 400], 500), VISITS) == [2, 2, 0]
    assert counted(table([0, 10, 20, 60]), pd.DataFrame({"start": [10, 20], "end": [60, 30]})) == [3, 3, 0]


@pytest.mark.parametrize("short", [0, 0.04, 1])
@pytest.mark.parametrize("columns", [{"active": [0, 1, 0]}, {"label": ["rest", "work", "rest"]}])
def test_a_truth_that_tiles_part_of_the_time_is_scored_there_alone(short, columns):
    truth = table([0, 100, 200], 300, **columns)
    assert counted(PERFECT, truth.assign(end=truth.end - short)) == [2, 2, 0]


def test_a_gap_beside_an_idle_row_is_no_breakpoint():
    truth = pd.DataFrame({"start": [0, 100, 250], "end": [50, 200, 300], "active": [0, 1, 0]})
    assert counted(PERFECT, truth) == [2, 2, 0]


def test_a_result_may_have_time_with_no_data(tmp_path):
    PERFECT.assign(state=[0, 1, -1, 2, 0]).to_csv(tmp_path / "segments.csv", index=False)
    assert vs.video.score(tmp_path, VISITS).f1[0] == 1


def test_the_command_scores_folders_and_the_lines_of_watch(tmp_path):
    (tmp_path / "truth.csv").write_text("Start;End;Label\n0;20,5;a\n20,5;100;b\n")
    table([0, 21, 50]).to_csv(tmp_path / "segments.csv", index=False)
    (tmp_path / "live.jsonl").write_text(json.dumps({"type": "breakpoint", "time": 20, "reported": 28}))
    files = [tmp_path, tmp_path / "truth.csv", tmp_path / "live.jsonl", tmp_path / "truth.csv"]
    lines = CliRunner().invoke(app, ["score", *map(str, files)]).stdout.splitlines()
    assert [line.split()[1:] for line in lines] == [
        ["true", "found", "false", "f1", "delay"],
        ["1", "1", "1", "0.667", "-"],
        ["1", "1", "0", "1.000", "7.500"],
        ["2", "2", "1", "0.833", "7.500"],
    ]


def test_the_mean_of_whole_numbers_keeps_its_fraction(tmp_path):
    for name, layers in (("one", [0, 0]), ("two", [0, 1])):
        (tmp_path / name).mkdir()
        points = pd.DataFrame({"track": [0, 1], "frame": 0, "x": 0.0, "y": 0.0, "layer": layers})
        points.to_csv(tmp_path / name / "tracks.csv", index=False)
    (tmp_path / "truth.csv").write_text("track,label\n0,a\n1,b\n")
    files = [tmp_path / name for name in ("one", "truth.csv", "two", "truth.csv")]
    header, *rows = map(str.split, CliRunner().invoke(app, ["score", *map(str, files)]).stdout.splitlines())
    assert [row[header.index("found_layers")] for row in rows] == ["1", "2", "1.500"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "start,end\n5,9\n0,5\n", "line 3.*not later"),
        ("a.csv", "begin,end\n0,5\n", "start"),
        ("a.csv", "start,end,active\n0,5,2\n", "neither 0 nor 1"),
        ("a.jsonl", "{}\nwarning: stalled\n", "line 2"),
        ("a.jsonl", '{"type": "breakpoint"}\n', "needs a `time`"),
    ],
)
def test_bad_results(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        vs.video.score(tmp_path / name, table([0, 5]))


def test_a_folder_with_two_kinds_of_result_is_not_guessed_at(tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks/00000.png").touch()
    assert kind_of(tmp_path) == "masks"
    (tmp_path / "regions.npz").touch()
    with pytest.raises(ValueError, match=r"name the one to score: .*regions\.npz or .*masks"):
        kind_of(tmp_path)
    assert [kind_of(tmp_path / name) for name in ("regions.npz", "masks")] == ["regions", "masks"]


def test_masks_of_only_some_frames_are_not_taken_for_consecutive_ones(tmp_path):
    points = pd.DataFrame({"track": 0, "frame": range(3), "x": 0.0, "y": 0.0, "layer": 0})
    for frame in (0, 2):
        (tmp_path / f"{frame}.png").write_bytes(palette_png(np.zeros((2, 2), np.uint8)))
    with pytest.raises(ValueError, match="have gaps"):
        vs.video.score(points, tmp_path, kind="layers")
