"""The report of `vidstate activity`, in a browser."""

import re

import numpy as np
import pandas as pd
import pytest

from experiments.activities.generated_counts import write
from tests.shell.activity_runs import complaints, run
from tests.video.activities import yard
from tests.video.activities.tallies import tally

pytestmark = pytest.mark.slow

NAME = '<b>gate & "yard" #1 100%é'
VISITS = [(4, 10), (16, 22), (28, 34), (40, 58)]
PASSER = (64, 65)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    things = [*(yard.walker(*visit) for visit in VISITS[:3]), yard.stander(*VISITS[3]), yard.walker(*PASSER, y=10)]
    return yard.film(tmp_path_factory.mktemp("input") / f"{NAME}.mp4", 70, *things)


@pytest.fixture(scope="module")
def output(video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    code, lines = run(video, "-o", folder, "--clock", "2025-03-01 23:59:30", "--time-scale", "3s")
    assert (code, complaints(lines)) == (0, [])
    return folder


def test_the_report(output, open_page):
    page = open_page(output / "report.html")
    assert page.inner_text("h1") == NAME
    assert page.inner_text("#active-minutes") == "0.6 min"
    assert [page.locator(part).count() for part in (".block", ".burst", "#bursts img", ".bic")] == [4, 1, 1, 2]
    assert page.locator("#segments article img").count() == 9
    assert page.locator(".classes figure").count() == pd.read_csv(output / NAME / "events.csv")["class"].nunique()
    assert re.search(r"00:00:10.*longer than usual", page.locator("#unusual li").first.inner_text(), re.DOTALL)
    page.locator(".block").first.hover()
    assert "23:59:34" in page.inner_text("#peek")
    page.uncheck("#kinds input[value='0']")
    assert page.locator("#segments article:visible").count() == 4
    page.click("#play-all")
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    page.click("#next")
    assert "23:59:46" in page.inner_text("#playing")


def test_a_report_of_tables_keeps_their_names_as_text(tmp_path, open_page):
    column = "=1+<img src=x onerror=alert(1)>"
    busy = (np.arange(4320) // 200 % 2).astype(int)
    times = pd.date_range("2025-03-01 19:20", periods=len(busy), freq="10s")
    pd.DataFrame({"time": times, column: busy}).to_csv(tmp_path / "night.csv.gz", index=False)
    assert run(tmp_path / "night.csv.gz", "-o", tmp_path / "out")[0] == 0
    assert (tmp_path / "out" / "night" / "counts.csv").read_text().startswith("time,'=1+")
    page = open_page(tmp_path / "out" / "report.html")
    assert page.locator(".share").first.text_content() == f"{column} 100%"
    assert page.locator(".lane .tick:first-of-type").all_inner_texts()[:3] == ["19:00", "21:00", "23:00"]


def test_missing_footage_and_unfamiliar_activity_are_shown_as_such(output, tmp_path, open_page):
    for name in ("220000", "221020"):
        yard.film(tmp_path / "card" / f"gate_20250301_{name}.mp4", 20, yard.walker(4, 10))
    assert run(tmp_path / "card", "--join", "--scene", output / "scene.vidstate", "-o", tmp_path / "gap")[0] == 0
    page = open_page(tmp_path / "gap" / "report.html")
    assert page.locator("#missing").inner_text() == "10 min 00 s"
    assert page.locator("#timeline .no-data").count() == 1
    assert "No data" in page.locator('#segments [data-state="-1"]').text_content()

    for name, column in (("known", 0), ("new", 1)):
        write(tally(1000, (300, 600, column)), tmp_path / f"{name}.csv")
    assert run(tmp_path / "known.csv", "-o", tmp_path / "known")[0] == 0
    assert run(tmp_path / "new.csv", "--scene", tmp_path / "known" / "scene.vidstate", "-o", tmp_path / "new")[0] == 0
    first = open_page(tmp_path / "new" / "report.html").locator("#unusual li").first.inner_text()
    assert "Unfamiliar activity" in first and "unlike any activity" in first
