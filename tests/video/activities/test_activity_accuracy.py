"""The default method, given no labels, against known truth. The experiments measure the same on more data."""

from functools import cache

import pandas as pd
import pytest

import vidstate as vs
from experiments.activities import generated_counts, real_data
from experiments.activities.names import others_names
from experiments.activities.real_data import LOG_PROTOCOL, truth_of


def scores(results, truths, **protocol):
    return pd.concat(vs.video.score(result, truth, **protocol) for result, truth in zip(results, truths, strict=True))


def test_generated_counts():
    counts, truths = zip(*generated_counts.recordings(seed=20), strict=True)
    segmenter = vs.video.learn_segmenter(counts)
    results = [segmenter.cut(each).segments for each in counts]
    assert scores(results, truths, tolerance=50).f1.mean() >= 0.94
    assert vs.video.score(*map(generated_counts.end_to_end, (results, truths))).adjusted_rand[0] >= 0.9


def test_watching_generated_counts(tmp_path):
    counts, truths = zip(*generated_counts.recordings(seed=20), strict=True)
    scene = vs.video.Scene(vs.video.learn_segmenter(counts[:4]))
    results = (vs.video.watch(generated_counts.write(each, tmp_path / "counts.csv"), scene) for each in counts[4:])
    live = scores(results, truths[4:], tolerance=50)
    assert live.f1.mean() >= 0.9
    assert live.delay.median() <= 90


@pytest.mark.slow
def test_real_logs_off_line_and_watched(shared_data):
    homes = real_data.homes(shared_data / "activity")
    alone = cache(lambda day: vs.video.activity([day]).recordings[0].segments)
    every_third = [day for days in homes.values() for day in days[::3]]  # they score 0.03 below all the days
    assert scores(map(alone, every_third), map(truth_of, every_third), **LOG_PROTOCOL).f1.mean() >= 0.66

    training, test = homes["ordonez-b"][:5], homes["ordonez-b"][5:8]
    scene, truths = vs.video.activity(training).scene, list(map(truth_of, test))
    live = scores((vs.video.watch(day, scene) for day in test), truths, **LOG_PROTOCOL)
    assert live.f1.mean() >= scores(map(alone, test), truths, **LOG_PROTOCOL).f1.mean() - 0.05
    assert live.delay.median() <= 120


@pytest.mark.slow
def test_hard_footage_with_no_labels_and_with_a_few(shared_data):
    clips = sorted((shared_data / "hard-footage").glob("*.mp4"))
    results = {clip.stem: vs.video.activity(clip) for clip in clips}
    table = scores((each.recordings[0].segments for each in results.values()), map(truth_of, clips))
    true, found, false = table[["true", "found", "false"]].sum()
    assert len(clips) == 10
    assert table.active_right.mean() >= 0.93
    assert 2 * found / (true + found + false) >= 0.9

    visits = truth_of(shared_data / "hard-footage" / "fir-joined-a.mp4").query("active == 1")
    named = others_names(results["fir-joined-a"], visits, visits.groupby("label").head(1))
    assert (named.name == named.label).mean() >= 0.85
    named = others_names(results["fir-joined-a"], visits, visits.head(1).assign(label="idle"))
    assert ((named.name == "idle") == (named.label == visits.label.iloc[0])).all()
