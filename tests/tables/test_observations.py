from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.tables.plain_table import FORMS, PLAIN, VALUES, save
from vidstate.inference.data.reading import FIT, Source, read
from vidstate.tables.observations import read_observations
from vidstate.tables.reader import read_table

ROWS = np.arange(48)
NOISE = np.random.default_rng(0).normal(size=48)
UNEVEN = np.random.default_rng(1).exponential(size=48).cumsum()
DATES = pd.date_range("2025-03-14", periods=48, freq="h")


def choose(folder, content, columns=()):
    text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
    observations = read_observations(read_table(save(folder, text)), columns, others=not columns)
    with observations.locating_errors():
        data = read(vs.mohmm(), Source(observations.frame, columns=columns or None), FIT)
    notes = (*observations.notes, *(note.text for note in data.notes))
    return SimpleNamespace(frame=pd.DataFrame(data.x, columns=data.names), notes=notes)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_observations(tmp_path, form):
    np.testing.assert_array_equal(choose(tmp_path, FORMS[form]).frame, VALUES)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time", NOISE),
        ("Timestamp (ms)", UNEVEN),
        ("DATE", pd.date_range("2025-03-14", periods=48).strftime("%d.%m.%Y")),
        ("when", DATES),
        ("year", 1900 + ROWS),
        ("Year", 1900 + ROWS // 12),
        ("month", ROWS % 12),
        ("t", UNEVEN),
        ("elapsed_s", np.tile(UNEVEN[:24], 2)),
        ("frame_no", 5 * ROWS),
        ("Zeit", UNEVEN),
        ("", ROWS[::-1]),
        ("Unnamed: 0", UNEVEN),
        ("n", ROWS),
        ("aika", ROWS + NOISE / 100),
    ],
)
def test_clocks_and_indexes_are_left_out_and_named(tmp_path, name, values):
    chosen = choose(tmp_path, {name: values, "x": NOISE})
    np.testing.assert_array_equal(chosen.frame, NOISE[:, None])
    assert chosen.notes[0] == f"Left out `{name or 'Unnamed: 0'}`: a time or an index is not an observation."


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("t", NOISE),
        ("reaction_time", np.exp(NOISE)),
        ("hours slept", np.round(7 + NOISE)),
        ("cases per day", UNEVEN),
        ("height", np.sort(NOISE)),
        ("level", np.full(48, 7)),
    ],
)
def test_observations_that_resemble_clocks_are_kept(tmp_path, name, values):
    chosen = choose(tmp_path, {name: values, "x": NOISE})
    assert (list(chosen.frame), chosen.notes) == ([name, "x"], ())


def test_text_and_empty_columns_are_left_out_and_named(tmp_path):
    chosen = choose(tmp_path, {"camera": "north", "x": NOISE, "spare": None})
    assert chosen.notes == ("Left out `camera`: not numbers.", "Left out `spare`: no values.")


def test_named_columns_are_taken_as_asked(tmp_path):
    chosen = choose(tmp_path, {"time": ROWS, "x": NOISE, "faulty": ["12x", *ROWS[1:]]}, ["X", "time"])
    assert (list(chosen.frame), chosen.notes) == (["x", "time"], ())


def test_newest_first_is_turned_round(tmp_path):
    chosen = choose(tmp_path, {"date": DATES.date[::-1], "time": DATES.time[::-1], "x": NOISE})
    np.testing.assert_array_equal(chosen.frame["x"], NOISE[::-1])
    assert "backwards" in chosen.notes[-1]


def test_a_table_without_a_header_keeps_its_first_row(tmp_path):
    chosen = choose(tmp_path, PLAIN.partition("\n")[2])
    np.testing.assert_array_equal(chosen.frame, VALUES)
    assert "no header" in chosen.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,camera\n0,north\n1,south\n", "no column of observations"),
        (PLAIN + "199,1,2\n", r"line 202, column `time`: the time 199 is repeated"),
        (PLAIN + "12x,1,2\n", r"line 202, column 1 \(time\)"),
        (PLAIN + ",{:.3f},{:.3f}\n".format(*VALUES.sum(0)), "line 202, .* the sum of the cells above"),
    ],
    ids=["nothing left", "repeated time", "faulty time", "unlabelled totals"],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        choose(tmp_path, text)
