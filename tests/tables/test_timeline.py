"""Where each row of a table falls, for clocks of every kind."""

import numpy as np
import pandas as pd
import pytest

from vidstate.tables.clock import clocks
from vidstate.tables.columns import Columns
from vidstate.tables.timeline import UNEVEN, lay_out

ROWS = np.arange(60)
KEPT = np.delete(np.arange(70), [5, *range(20, 29)])
TRADING = pd.bdate_range("2024-11-01", periods=63).drop(pd.to_datetime(["2024-11-28", "2024-12-25", "2024-12-26"]))


def timeline(times, name="time", groups=None, known=None):
    frame = pd.DataFrame({name: times}) if name else pd.DataFrame(index=times)
    return lay_out(np.zeros(len(frame), int) if groups is None else groups, clocks(Columns(frame), (), None), known)


def every(step, start="2024-01-31", **options):
    return pd.date_range(start, periods=70, freq=step, **options)


CLOCKS = {
    "hours": every("h"),
    "days across a change of clocks": every("D", "2024-03-01", tz="Europe/Paris"),
    "hours across it": every("h", "2024-10-26", tz="Europe/Paris"),
    "month ends": every("ME"),
    "quarters": every("QS"),
    "years": every("YS"),
    "thirty days": every("30D"),
    "weeks": every("W"),
    "working days": every("B"),
    "periods": pd.period_range("2024-01", periods=70, freq="M"),
    "elapsed": pd.timedelta_range(0, periods=70, freq="250ms"),
    "jittered seconds": np.arange(70) + np.random.default_rng(0).normal(size=70) / 50,
    "ISO text": every("h").astype(str),
    "day first": every("D").strftime("%d/%m/%Y"),
    "months as text": every("MS").strftime("%Y-%m"),
    "quarters as text": every("QS").to_period("Q").astype(str),
    "dates as numbers": every("D").strftime("%Y%m%d").astype(int),
    "times of day past midnight": every("min", "2024-01-01 23:30").strftime("%H:%M:%S"),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_regular_steps_are_even_and_gaps_are_missing_rows(name):
    times = CLOCKS[name]
    assert timeline(times).places.tolist() == list(range(70)) and not timeline(times).notes
    kept = KEPT if name != "working days" else np.delete(np.arange(70), range(20, 29))
    assert timeline(times[kept]).places.tolist() == kept.tolist()


def test_holidays_among_trading_days_are_no_gaps():
    assert timeline(TRADING, None).places.tolist() == ROWS.tolist()


def test_three_centuries_newest_first_are_turned_round():
    found = timeline([f"{year}-01-01" for year in range(2019, 1699, -1)], "date")
    assert found.places.tolist() == list(range(319, -1, -1)) and "backwards" in found.notes[0].text


def test_a_date_and_a_time_of_day_make_one_clock():
    times = every("5h")[KEPT]
    frame = pd.DataFrame({"Date": times.strftime("%d.%m.%Y"), "Time": times.strftime("%H:%M")})
    assert lay_out(np.zeros(60, int), clocks(Columns(frame), (), None), None).places.tolist() == KEPT.tolist()


def test_what_is_no_clock_leaves_the_rows_as_they_stand():
    noise = np.random.default_rng(0).normal(size=60)
    for found in (timeline(KEPT[::-1], None), timeline(KEPT, "frame"), timeline(ROWS // 12, "year"), timeline(noise)):
        assert found.places.tolist() == ROWS.tolist() and found.clock is None
    assert timeline(abs(noise).cumsum()).step == UNEVEN


def test_a_very_long_gap_starts_a_new_sequence_and_too_many_gaps_are_refused():
    assert timeline(ROWS + 10**9 * (ROWS >= 20)).lengths == (20, 40)
    with pytest.raises(ValueError, match="missing rows, above the limit"):
        timeline(np.arange(4000) + 9000 * (np.arange(4000) // 10))


def test_interleaved_groups_are_each_put_in_order():
    found = timeline([3, 1, 1, 2, 4, 5], groups=np.array([0, 1, 0, 1, 0, 0]))
    assert (found.places.tolist(), found.lengths) == ([2, 5, 0, 6, 3, 4], (5, 2))


def test_dates_that_could_be_read_in_two_ways_are_refused():
    with pytest.raises(ValueError, match=r"row 1, column `date`: '01/03/2024' is ambiguous"):
        timeline(every("MS").strftime("%d/%m/%Y"), "date")
