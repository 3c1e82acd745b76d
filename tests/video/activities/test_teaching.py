"""Labels, and the scenes that they teach."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from experiments.activities.names import names_of
from tests.video.activities.tallies import tally
from vidstate.video.activities.segmenters.protocol import Cut
from vidstate.video.activities.segmenters.spans import span_of
from vidstate.video.activities.teaching.corrections import corrected
from vidstate.video.activities.teaching.labels import read_labels

# Callers and waiting people differ only in how long they stay. The draught is at another sensor.
KINDS = {"caller": (40, 0), "waiting": (200, 0), "draught": (60, 1), "cleaner": (120, 2)}


def day(seed):
    random, labels = np.random.default_rng(seed), list(KINDS) * 8
    random.shuffle(labels)
    starts = 200.0 + 600 * np.arange(len(labels))
    ends = starts + np.round([KINDS[label][0] * random.lognormal(0, 0.15) for label in labels])
    visits = pd.DataFrame({"start": starts, "end": ends, "label": labels})
    return tally(600 * len(labels), *((row.start, row.end, KINDS[row.label][1]) for row in visits.itertuples())), visits


MONDAY, TUESDAY = day(0), day(1)


def first(visits, **names):
    chosen = visits[visits.label.isin(names)].groupby("label").head(1)
    return chosen.assign(label=chosen.label.map(names))


def outcome(scene, counts, visits):
    segments = vs.video.activity(counts, scene=scene).recordings[0].segments
    return visits.assign(name=names_of(visits, segments)).groupby("label")["name"].agg(set).to_dict()


@pytest.fixture(scope="module")
def untaught():
    return vs.video.activity(MONDAY[0]).scene


@pytest.fixture(scope="module")
def taught(untaught):
    labels = first(MONDAY[1], caller="Caller", waiting="Waiting", draught="idle")
    return vs.video.activity(MONDAY[0], scene=untaught, labels=labels).scene


def test_one_example_names_its_like_on_a_later_day_and_nothing_else(taught, tmp_path):
    vs.save(taught, tmp_path / "scene.vidstate")
    found = outcome(vs.load(tmp_path / "scene.vidstate"), *TUESDAY)
    assert found == {"caller": {"Caller"}, "waiting": {"Waiting"}, "draught": {"idle"}, "cleaner": {""}}


def test_a_name_takes_only_its_own_part_of_a_kind(untaught):
    scene = vs.video.activity(MONDAY[0], scene=untaught, labels=first(MONDAY[1], caller="idle")).scene
    assert outcome(scene, *TUESDAY) == {"caller": {"idle"}, "waiting": {""}, "draught": {""}, "cleaner": {""}}


def test_later_labels_add_to_what_a_scene_knows(taught):
    scene = vs.video.activity(TUESDAY[0], scene=taught, labels=first(TUESDAY[1], cleaner="Ann", caller="CALLER")).scene
    assert scene.names == (*taught.names, "Ann")
    assert outcome(scene, *day(2)) == {
        "caller": {"Caller"},
        "waiting": {"Waiting"},
        "draught": {"idle"},
        "cleaner": {"Ann"},
    }


def test_a_lone_oddity_marked_false_takes_no_others_with_it():
    counts = tally(12_000, *((100 + 300 * visit, 160 + 300 * visit, 0) for visit in range(38)), (11_500, 11_850, 0))
    labels = pd.DataFrame({"start": [11_500], "end": [11_850], "label": ["idle"]})
    assert vs.video.activity(counts, labels=labels).recordings[0].active_seconds == 38 * 60


def test_a_visit_of_quite_another_length_is_neither_false_nor_named(taught):
    later = tally(9000, (100, 160, 1), (1000, 1600, 1), (3000, 6000, 0))
    segments = vs.video.activity(later, scene=taught).recordings[0].segments.query("active == 1")
    assert (list(segments.start), list(segments.label)) == ([1000, 3000], ["", ""])


@pytest.mark.parametrize("kept", [[""], []], ids=["by a split", "by saying nothing"])
def test_trimming_a_visit_leaves_its_like_alone(untaught, kept):
    counts = tally(3000, *((100 + 600 * visit, 220 + 600 * visit, 2) for visit in range(4)))
    rows = [(100, 130, ""), (130, 220, "idle")] if kept else [(190, 220, "idle")]
    labels = pd.DataFrame(rows, columns=["start", "end", "label"])
    (recording,) = vs.video.activity(counts, scene=untaught, labels=labels).recordings
    assert recording.active_seconds == 3 * 120 + (30 if kept else 90)


def test_a_visit_of_no_stated_kind_stays_unnamed(untaught):
    labels = MONDAY[1].query("label == 'cleaner'").head(2).assign(label=["Ann", ""])
    segments = vs.video.activity(MONDAY[0], scene=untaught, labels=labels).recordings[0].segments
    assert list(names_of(MONDAY[1].query("label == 'cleaner'"), segments)) == ["Ann", "", *["Ann"] * 6]


def test_new_labels_of_a_recording_replace_its_old_ones_whatever_part_is_read(taught):
    labels = first(MONDAY[1], draught="post")
    scene = vs.video.activity(MONDAY[0], scene=taught, labels=labels, start=100).scene
    assert outcome(scene, *TUESDAY) == {"caller": {""}, "waiting": {""}, "draught": {"post"}, "cleaner": {""}}


def test_unfamiliar_activity_takes_no_name():
    known = tally(3000, *((100 + 300 * visit, 160 + 300 * visit, 0) for visit in range(9)))
    scene = vs.video.activity(known, labels=pd.DataFrame({"start": [100], "end": [160], "label": ["post"]})).scene
    (later,) = vs.video.activity(tally(3000, (100, 160, 0), (900, 960, 2)), scene=scene).recordings
    active = later.segments[later.segments.active == 1]
    assert (list(active.label), list(active.state)) == (["post", ""], [1, later.novel_state])


def test_watching_gives_the_same_names_and_withholds_what_is_false(taught):
    (counts, visits), follower = TUESDAY, taught.segmenter.follower()
    spans = (span_of(time, time + 1, row) for time, row in zip(counts.times[:7200], counts.values, strict=False))
    messages = pd.DataFrame([message for span in spans for message in follower.update(span)])
    assert (messages[messages.type == "breakpoint"].active.diff().dropna() != 0).all()
    final = messages.groupby("time").state.last()
    cut = taught.segmenter.cut(counts).segments.query("start < 7200")
    assert (list(final.index), list(final)) == (list(cut.start), list(cut.state))
    assert "draught" in set(visits.label[:12])


def test_splits_merges_and_missed_visits_stand_as_the_reviewer_left_them(untaught):
    counts = tally(2000, (100, 220, 2), (500, 560, 1), (700, 760, 1), (1200, 1202, 0))
    rows = [(100, 150, ""), (150, 220, ""), (500, 760, "wind"), (1200, 1202, "idle"), (1500, 1550, "cat")]
    labels = pd.DataFrame(rows, columns=["start", "end", "label"])
    (recording,) = vs.video.activity(counts, scene=untaught, labels=labels, start=50).recordings
    active = recording.segments[recording.segments.active == 1]
    assert list(active[["start", "end", "label"]].itertuples(index=False, name=None)) == [*rows[:3], rows[4]]
    assert len(recording.segments) == 8 and recording.bursts.empty


@given(st.data())
def test_corrected_segments_tile_the_time_and_obey_every_label(data):
    def edges():
        return sorted(data.draw(st.sets(st.integers(1, 39), min_size=2, max_size=10)))

    own, said = np.array([0.0, *edges(), 40]), edges()
    states = np.array([data.draw(st.integers(-1, 2)) for _ in own[1:]])
    segments = pd.DataFrame(
        {"start": own[:-1], "end": own[1:], "state": states, "active": states > 0, "confidence": 0.5}
    )
    labels = pd.DataFrame({"start": said[:-1], "end": said[1:]}, dtype=float)[:: data.draw(st.integers(1, 2))]
    labels["state"] = [data.draw(st.integers(0, 3)) for _ in labels.index]
    found = corrected(Cut(segments, segments[["start", "end"]][:0]), labels, least=0).segments
    expected = np.repeat(states, np.diff(own).astype(int))
    for row in labels.itertuples():
        within = slice(int(row.start), int(row.end))
        expected[within] = np.where(expected[within] < 0, -1, row.state)
    assert [*found.start, 40] == [0, *found.end]
    assert list(np.repeat(found.state, (found.end - found.start).astype(int))) == list(expected)


CLEAN = [
    ("007", 5.0, 90.5, "=post"),
    ("007", 100.0, 110.0, "idle"),
    ("Gate", 1.0, 2.0, "=post"),
    ("Gate", 2.0, 3.0, ""),
]


@pytest.mark.parametrize(
    "text",
    [
        "recording,start,end,label\n007,5,90.5,'=post\n007,100,110,idle\nGate,1,2,'=post\nGate,2,3,\n",
        "\ufeffMy labels\r\n\r\nLabel;Recording;Start;End\r\n=post;gate.MP4;1;2\r\n"
        ";GATE;2;3\r\nIdle;007;100;110\r\n=Post;007;5;90,5\r\n",
        "recording\tstart\tend\tlabel\n007\t0:05\t1:30.5\t=post\n007\t1:40\t1:50\tIDLE \n"
        "Gate\t1\t2\t=post\nGate\t2\t3\t\n",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert (
        list(read_labels(tmp_path / "labels.csv", [["007"], ["Gate", "Gate.mp4"]]).itertuples(index=False, name=None))
        == CLEAN
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,5,4,x", "line 2.*not after its start"),
        ("a,-1,4,x", "line 2.*not a time"),
        ("a,1,4,x\na,3,6,y", "line 3.*within another label"),
        ("a,1,4,x\na,1,4,y", "line 3.*within another label"),
        ("a.tue,1,4,x", "labels are of `a.tue`.*`a`, `b`"),
    ],
)
def test_bad_labels_are_refused_with_their_place(tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"recording,start,end,label\n{rows}\n")
    with pytest.raises(ValueError, match=message):
        read_labels(tmp_path / "labels.csv", [["a", "a.mp4"], ["b", "b.mp4"]])
