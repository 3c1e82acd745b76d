"""The report of `vidstate activity`, used in a browser as a reviewer would use it."""

import csv
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.video.activities import yard
from tests.video.activities.tallies import COLUMNS, tally
from vidstate.io.activity_files import write_results
from vidstate.io.files import write_text
from vidstate.reports import activity_search
from vidstate.reports.activity import activity_report
from vidstate.video.activities.review.clip_index import Clip, write_clips
from vidstate.video.activities.review.clip_options import ClipOptions
from vidstate.video.activities.review.entries import list_entries
from vidstate.video.activities.review.moments import Moment
from vidstate.video.activities.review.stills import still_times
from vidstate.video.activities.teaching.labels import read_labels
from vidstate.video.activities.workers.dispatch import Workers

pytestmark = pytest.mark.slow

NAME = '=<b>gate & "yard", #1 100%é'
HOSTILE = "=1+</script><img src=x onerror=alert(1)>"
VISITS = [(4, 10), (16, 22), (28, 34), (40, 58)]
PASSER = (64, 65)
END = 110
LOG_SEEKS = """window.seeks = [];
addEventListener("seeking", ({ target }) => seeks.push({ clip: target.currentSrc, time: target.currentTime }), true)"""
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Three walkers, someone who stands, a passer along the top, and a rest. Second 30 is midnight."""
    things = [*(yard.walker(*visit) for visit in VISITS[:3]), yard.stander(*VISITS[3]), yard.walker(*PASSER, y=10)]
    things.append(yard.walker(29, 30, y=35, colour=yard.BLUE))
    images = (frame.image for frame in yard.frames(END, *things))
    video = yard.record(tmp_path_factory.mktemp("input") / f"{NAME}.mp4", images, 5, "keyint=25")
    found = vs.video.activity(video, clock="2025-03-01 23:59:30", time_scale=3)
    (recording,) = found.recordings
    segments = recording.segments
    yard.assert_spans(segments[segments.active == 1][["start", "end"]].to_numpy(), VISITS)
    states = segments.active * np.where(segments.start < 38, 1, 2)  # whatever the fit makes of so little
    return replace(found, recordings=(replace(recording, segments=segments.assign(state=states), novel_state=None),))


@pytest.fixture(scope="module")
def output(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    assert write_results(result, folder, ClipOptions(), Workers(1, None)) == []
    return folder


@pytest.fixture(scope="module")
def visits(result):
    segments = result.recordings[0].segments
    return segments[segments.active == 1][["start", "end"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser):
    """show(folder) opens its report in a new profile. A script error or a network request fails the test."""
    faults = []

    def show(folder, **device):
        page = browser.new_context(offline=True, **device).new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        page.add_init_script(LOG_SEEKS)
        page.goto((folder / "report.html").as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert not faults


def report(result, folder, moments=(), **changes):
    """The page alone, without making its clips again."""
    folder.mkdir(exist_ok=True)
    write_text(folder / "report.html", activity_report(replace(result, **changes), folder, [], moments))
    return folder


def saved(page, names=(NAME,)):
    """The rows of the saved file, as vidstate reads them."""
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    assert download.value.suggested_filename == "labels.csv"
    page.saved_file = download.value.path()
    assert page.saved_file.read_text("utf-8").startswith("recording,start,end,label\n")
    table = read_labels(shutil.copy(page.saved_file, page.saved_file.with_suffix(".csv")), [[name] for name in names])
    return table.to_numpy().tolist()


def load(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": content})


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def kinds(page):
    """Each kind's name and its seconds."""
    rows = page.locator(".kind").evaluate_all(
        "rows => rows.map(row => [row.querySelector('.name'), row.querySelector('.spent b')])"
        ".map(([name, spent]) => [name.value || name.placeholder || name.textContent, spent.textContent])"
    )
    units = {"h": 3600, "min": 60, "s": 1}
    return {name: sum(float(n) * units[unit] for n, unit in re.findall(r"(\S+) (\w+)", spent)) for name, spent in rows}


def click_timeline(page, second, end=END):
    lane = page.locator(".lane").first
    lane.click(position={"x": lane.bounding_box()["width"] * second / end, "y": 25})


def played_from(page, file):
    """The second of a clip at which it began to play, however long ago that was."""
    began = """file => {
        const seek = seeks.findLast(({ clip }) => clip.endsWith(file));
        return seek && (video.currentTime > seek.time || video.currentSrc != seek.clip) && seek;
    }"""
    return page.wait_for_function(began, arg=file).json_value()["time"]


def drag(page, *corners):
    """From one corner to the other, in the video's pixels."""
    box = page.locator("#picker").bounding_box()
    for (x, y), then in zip(corners, (page.mouse.down, page.mouse.up), strict=True):
        page.mouse.move(box["x"] + box["width"] * x / yard.WIDTH, box["y"] + box["height"] * y / yard.HEIGHT)
        then()


def test_stills_are_the_fullest_frames_and_a_long_rest_has_more_of_them(result):
    (recording,) = result.recordings
    stills = {entry.name: still_times(recording, entry) for entry in list_entries(recording)}
    assert 29 <= stills["segment-006"][0] < 30  # when two are in view
    assert [len(stills[f"segment-00{row}"]) for row in (1, 2, 9)] == [1, 3, 3]
    assert list(stills["segment-009"] % 5) == [0, 0, 0]  # key frames


def test_the_timeline_and_each_still_play_from_their_own_moment(result, output, visits, show):
    page = show(output)
    assert page.inner_text("h1") == NAME
    assert [page.locator(part).count() for part in (".block", ".burst", "#bursts img")] == [4, 1, 1]
    assert re.search(r"00:00:10.*longer than usual", page.locator("#unusual article").first.inner_text(), re.DOTALL)
    assert not re.search(r"class_\d", page.inner_text("body") + page.text_content("#method"))
    assert not page.locator("#trajectory").is_visible()

    click_timeline(page, 50)
    assert played_from(page, "segment-008.mp4") == pytest.approx(50 - (visits[3][0] - 2), abs=0.3)
    page.wait_for_function("/^00:00:2[1-9]|^00:00:30/.test(document.querySelector('#clock').value)")

    entry = next(entry for entry in list_entries(result.recordings[0]) if entry.name == "segment-004")
    page.locator("#segments .found").nth(1).locator(".shot").last.click()
    still = still_times(result.recordings[0], entry)[-1]
    assert played_from(page, "segment-004.mp4") == pytest.approx(still - (entry.start - 2), abs=0.1)

    click_timeline(page, 99.5)
    assert [page.inner_text("#clock"), page.inner_text("#still")] == ["00:01:09", "Still from 00:01:10"]
    page.locator("#strip .shot").nth(1).click()
    assert page.inner_text("#still") == f"Still from {page.inner_text('#clock')}" != "Still from 00:01:10"

    page.select_option("#speed", "16")
    page.click("#play-all")
    played_from(page, "burst-001.mp4")


def test_dragging_over_the_picture_finds_what_moved_there(output, show):
    page = show(output)
    drag(page, (150, 25), (10, 5))
    page.wait_for_selector("text=Something moved there once")
    assert page.input_value("#region") == "10,5,140,20"
    assert page.locator(".hit").count() == 1
    page.click("#hits .when")
    played_from(page, "burst-001.mp4")

    page.fill("#region", "130,85,30,10")  # which the walkers reach in their last second, and the stander never
    page.wait_for_function("document.querySelectorAll('.hit').length == 3")
    assert page.locator("#hits .when").all_inner_texts() == ["23:59:39", "23:59:51", "00:00:03"]
    page.fill("#region", "100,110,60,10")
    page.wait_for_selector("text=Nothing moved there")
    for typed, answer in ("0,0,100%,20%", "there once"), ("0,0,wide,9", "not a region"), ("900 0 9 9", "covers none"):
        page.fill("#region", typed)
        page.wait_for_selector(f"#found:has-text('{answer}')")


def test_a_busy_index_is_kept_small_by_longer_ticks(result, monkeypatch):
    fine = activity_search.motion_index(result.recordings)
    monkeypatch.setattr(activity_search, "MOST_RECORDS", 30)
    coarse = activity_search.motion_index(result.recordings)
    assert 15 <= sum(coarse["counts"]) <= 30 < sum(fine["counts"])


def test_a_review_by_mouse_is_saved_and_survives_a_reload(output, visits, show):
    page = show(output)
    page.locator("input.name").first.fill(HOSTILE)
    page.locator("#segments .found .when").nth(1).click()  # which also leaves the box
    page.fill("#name", 'post, "late"')
    page.click("#name-one")
    page.click("#next")
    page.click("#false")
    page.click("#bursts .shot")
    page.click("#false")
    page.click("#undo")
    page.click("#redo")
    spent = {HOSTILE: 6, 'post, "late"': 6, "Activity 2": 18, "Marked false": 7, "Idle": END - 37}
    assert kinds(page) == pytest.approx(spent, abs=1.5)

    page.reload()
    assert kinds(page) == pytest.approx(spent, abs=1.5)
    assert "not saved" in page.inner_text("#status")
    *rows, passer = saved(page)
    assert rows == [[NAME, *visits[0], HOSTILE], [NAME, *visits[1], 'post, "late"'], [NAME, *visits[2], "idle"]]
    assert passer[1:] == [pytest.approx(PASSER[0], abs=0.5), pytest.approx(PASSER[1], abs=0.5), "idle"]
    first = list(csv.reader(page.saved_file.read_text("utf-8").splitlines()))[1]
    assert first[::3] == [f"'{NAME}", f"'{HOSTILE}"]
    assert "--labels labels.csv" in page.inner_text("#message")
    assert "not saved" not in page.inner_text("#status")

    with page.expect_download() as download:
        page.click("#save-kinds")
    times = pd.read_csv(download.value.path(), index_col="kind")
    assert times.loc[[f"'{HOSTILE}", 'post, "late"', "Marked false"], "segments"].tolist() == [1, 1, 2]
    assert times["seconds"].sum() == pytest.approx(END, abs=0.3)

    other = show(output)
    other.set_input_files("#file", page.saved_file)
    other.wait_for_selector("text=Loaded 4 rows")
    head = "recording,start,end,label\n"
    for name, text in {
        "semicolons.csv": f"{head}a,1,2,cat".replace(",", ";").encode(),
        "clock.csv": f"{head}a,1,2,cat\na,1:30,1:40,cat".encode(),
        "latin.csv": f"{head}a,1,2,café".encode("latin-1"),
    }.items():
        load(other, name, text)
        other.wait_for_selector(f"text=/{name} was not loaded.*--labels {name}/")
    assert saved(other) == [*rows, passer]
    called = f"{NAME}.mp4".upper().replace('"', '""')
    load(other, "alias.csv", f'\ufeff{head.title()}"{called}",80,90,fox'.encode())
    other.wait_for_selector("text=Loaded 1 row")
    assert kinds(other)["fox"] == 10


def test_a_review_by_keyboard_with_no_clips(result, visits, tmp_path, show):
    page = show(report(result, tmp_path))
    press(page, "j", "m", "j", "n", *"cat", "Enter", "j", "Shift+ArrowRight", "ArrowLeft", "s", "1")
    cut = round(visits[3][0] + 9, 3)
    merged, named = [NAME, visits[0][0], visits[1][1], ""], [NAME, *visits[2], "cat"]
    halves = [[NAME, visits[3][0], cut, ""], [NAME, cut, visits[3][1], "cat"]]
    assert saved(page) == [merged, named, *halves]
    assert kinds(page)["cat"] == pytest.approx(6 + 9, abs=1)
    press(page, "z", "Control+z")
    assert saved(page) == [merged, named]
    press(page, "Shift+Z", "x", "k", "k", "r", "n", *"Dog", "Shift+Enter")
    assert saved(page) == [[*merged[:3], "Dog"], [*named[:3], "Dog"], halves[0], [*halves[1][:3], "idle"]]
    press(page, "x", "x", "k", "n", *"fox")  # still in its box
    assert [row[3] for row in saved(page)] == ["fox", "Dog", "", "idle"]
    press(page, "m")
    assert re.search("Merged as “fox”.*“Dog”", page.inner_text("#message"))


def test_a_visit_that_a_quick_pass_of_two_files_missed_is_cut_out_of_idle_time(result, tmp_path, show):
    (recording,) = result.recordings
    reading, (video,) = recording.reading, recording.reading.job.videos
    reading = replace(
        reading,
        source=replace(reading.source, videos=(video, replace(video, path=tmp_path / "later.mp4"))),
        job=replace(reading.job, quick=True),
        extraction=replace(reading.extraction, starts=np.array([0, 60]), skipped=np.array([[70, 75], [75, 95.0]])),
    )
    page = show(report(result, tmp_path, recordings=(replace(recording, reading=reading),)))
    assert page.locator(".skipped").count() == 1
    click_timeline(page, 80.5)
    assert page.inner_text("#place") == "Sun 02 Mar 2025 · 0:20 into later.mp4"
    press(page, "s", "Shift+ArrowRight", "s")
    click_timeline(page, 85)
    press(page, "n", *"fox", "Enter")
    assert saved(page) == [[NAME, pytest.approx(80.5, abs=0.3), pytest.approx(90.5, abs=0.3), "fox"]]


def test_edits_belong_to_their_recording_and_given_labels_are_the_reviewers(result, output, visits, tmp_path, show):
    (recording,) = result.recordings
    page = show(output)
    press(page, "j", "x")
    saved(page)
    press(page, "j", "j", "j", "x")  # never saved

    namesake = yard.film(tmp_path / f"{NAME}.mp4", 1)
    reading = replace(recording.reading, source=replace(recording.reading.source, paths=(namesake,)))
    elsewhere = report(result, tmp_path / "other", recordings=(replace(recording, reading=reading),))
    page.goto((elsewhere / "report.html").as_uri())
    assert "Marked false" not in kinds(page)

    given = [[NAME, visits[0][0] + 0.2, visits[0][1], "cat"], ["last week", 1, 2, "owl"]]
    labels = pd.DataFrame(given, columns=["recording", "start", "end", "label"])
    segments = recording.segments
    taught = replace(recording, segments=segments.assign(label=np.where(segments.state == 1, "cat", "")))
    page.goto((report(result, tmp_path / "rerun", recordings=(taught,), labels=labels) / "report.html").as_uri())
    assert kinds(page)["cat"] == pytest.approx(18, abs=1)
    names = NAME, "last week"
    assert saved(page, names) == [given[0], [NAME, *visits[3], "idle"], given[1]]
    press(page, "j", "j", "c")
    assert [row[3] for row in saved(page, names)] == ["cat", "cat", "idle", "owl"]
    page.click("text=Confirm 1 predicted")
    assert saved(page, names)[2] == [NAME, *visits[2], "cat"]
    press(page, "r", "r", "j", "r", "n", "Backspace", "Enter")  # each is predicted again, and then loses that name
    assert [row[3] for row in saved(page, names)] == ["cat", "", "", "idle", "owl"]
    assert [kinds(page)[name] for name in ("cat", "Unnamed visit")] == pytest.approx([6, 12], abs=1)
    press(page, "r", "ArrowRight", "s")  # the parts keep a predicted name
    assert kinds(page)["cat"] == pytest.approx(12, abs=1)


def test_what_labels_made_idle_is_played_and_confirmed_named_or_restored(result, output, visits, tmp_path, show):
    (recording,) = result.recordings
    segments = recording.segments[6:].assign(label="").reset_index(drop=True)
    segments.loc[0, "start"] = 0
    taught = replace(recording, segments=segments, dismissed=pd.DataFrame(visits[:3], columns=["start", "end"]))
    own, clips = output / NAME / "clips", tmp_path / NAME / "clips"
    clips.mkdir(parents=True)
    for number in (1, 2, 3):
        for suffix in ("jpg", "mp4"):
            shutil.copy(own / f"segment-00{2 * number}.{suffix}", clips / f"dismissed-00{number}.{suffix}")
    names = [f"dismissed-00{number}" for number in (1, 2, 3)]
    write_clips(clips, [Clip(name, f"{name}.mp4", a - 2, b + 2) for name, (a, b) in zip(names, visits, strict=False)])
    labels = pd.DataFrame([[NAME, *visits[0], "idle"]], columns=["recording", "start", "end", "label"])
    page = show(report(result, tmp_path, recordings=(taught,), labels=labels))
    spent = {"Activity 2": 18, "Brief passer": 1, "Taken as false": 12, "Marked false": 6, "Idle": END - 37}
    assert kinds(page) == pytest.approx(spent, abs=1.5)
    assert [page.inner_text("#segment-count"), page.locator(".lane .dismissed").count()] == ["1", 2]
    assert page.locator("#segments .found .shot").count() == 3 * 3

    press(page, "j")
    played_from(page, "dismissed-001.mp4")
    press(page, "x", "j")
    played_from(page, "dismissed-002.mp4")
    press(page, "c", "j", "x")
    assert saved(page) == [[NAME, *visit, label] for visit, label in zip(visits, ["", "idle", ""], strict=False)]
    assert page.inner_text("#segment-count") == "3"
    press(page, "r", "n", *"fox", "Enter")
    assert kinds(page)["fox"] == pytest.approx(6, abs=1)


def test_an_unusual_moment_plays_and_a_clip_that_cannot_is_linked(result, output, visits, tmp_path, show):
    clips = shutil.copytree(output / NAME / "clips", tmp_path / NAME / "clips")
    shutil.copy(clips / "burst-001.jpg", clips / "moment-001.jpg")
    (clips / "odd.mkv").write_bytes(b"no browser plays this")
    parts = [Clip("segment-008", "segment-002.mp4", 38, 48), Clip("segment-008", "segment-004.mp4", 48, 58)]
    write_clips(clips, [Clip("segment-002", "odd.mkv", 2, 12), *parts])
    page = show(report(result, tmp_path, [Moment(NAME, "moment-001", 47.4, 47.9, 47.6, (60, 60, 75, 90))]))
    page.wait_for_function("document.querySelector('#moments img').naturalWidth")
    assert page.inner_text("#moments .when") == "1. 00:00:17"
    page.click(".lane .moment")
    assert page.inner_text("#clock") in ("00:00:17", "00:00:18")
    page.click("#moments .shot")
    assert played_from(page, "segment-002.mp4") == pytest.approx(47.4 - 38, abs=0.3)
    assert played_from(page, "segment-004.mp4") < 0.3  # the second part follows the first
    click_timeline(page, 7)
    page.wait_for_selector("text=cannot play")
    assert page.locator("#note a").get_attribute("href").endswith("%C3%A9/clips/odd.mkv")
    assert "Still from" in page.inner_text("#still")


def test_five_hundred_recordings_on_a_phone(result, output, tmp_path, show):
    (busy,) = result.recordings
    rest = busy.segments[:1].assign(end=busy.end)
    empty = replace(busy, segments=rest, bursts=busy.bursts[:0], events=busy.events[:0])
    many = [replace(empty if number % 10 else busy, name=f"IMG_{number:04}") for number in range(500)]
    shutil.copytree(output / NAME, tmp_path / "IMG_0490")
    page = show(report(result, tmp_path, recordings=tuple(many)), **PHONE)
    assert (tmp_path / "report.html").stat().st_size < 1_500_000
    assert page.inner_text("#empty") == "Nothing moved in 450 recordings"
    assert page.inner_text("#timeline + * + .pager span") == "1–10 of 50"

    page.locator("#picker").scroll_into_view_if_needed()
    box, fingers = page.locator("#picker").bounding_box(), page.context.new_cdp_session(page)
    for kind, across, down in ("touchStart", 0.1, 0.05), ("touchMove", 0.9, 0.2):
        finger = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_selector("text=50 times in 50 recordings")

    press(page, "k")
    played_from(page, "IMG_0490/clips/burst-001.mp4")
    page.tap("#false")
    assert "IMG_0490" in page.inner_text("#bursts .false")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [row[::3] for row in saved(page, ["IMG_0490"])] == [["IMG_0490", "idle"]]


def test_a_count_table_with_a_gap_and_unfamiliar_activity(tmp_path, show):
    def table(*spells, **options):
        counts = tally(12 * 3600, *spells, step=10, **options)
        return replace(counts, columns=(HOSTILE, *COLUMNS[1:]), start=pd.Timestamp("2025-03-01 19:20").to_pydatetime())

    scene = vs.video.activity(table((2000, 4000, 0), (8000, 10_000, 0))).scene
    times = np.r_[0:20_000:10, 30_000:43_200:10]
    result = vs.video.activity(table((2000, 4000, 0), (35_000, 38_000, 1), times=times), scene=scene)
    page = show(report(result, tmp_path))
    assert page.locator(".share").first.text_content() == f"{HOSTILE} 100%"
    assert page.locator(".lane .tick:first-of-type").all_inner_texts()[:3] == ["19:00", "21:00", "23:00"]
    assert page.inner_text("#missing") == "2 h 46 min"
    assert re.search("Unfamiliar activity.*unlike any activity", page.locator("#unusual article").first.inner_text())
    press(page, "j", "m", "n", *"tea", "Enter")  # nothing merges across the gap
    name = result.recordings[0].name
    assert saved(page, [name]) == [[name, 2000, 4000, "tea"]]
    assert kinds(page)["tea"] == 2000
