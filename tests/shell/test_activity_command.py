"""The files and the report of `vidstate activity`."""

import errno
import json
import re
import shutil

import av
import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.shell.activity_runs import complaints, run
from tests.video.activities import yard
from vidstate.video.activities import sources
from vidstate.video.activities.review import clips as review
from vidstate.video.activities.review.clips import Review
from vidstate.video.activities.review.overlays import BOX_COLOUR
from vidstate.video.activities.workers import extractor
from vidstate.video.media import proxy
from vidstate.video.media.frames import open_video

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


def test_the_tables(output):
    segments, summary = pd.read_csv(output / NAME / "segments.csv"), (output / NAME / "segments.json").read_bytes()
    assert list(segments) == ["start", "end", "state", "active", "confidence"]
    yard.assert_spans(yard.active_spans(segments), VISITS)
    yard.assert_spans(pd.read_csv(output / NAME / "bursts.csv")[["start", "end"]].to_numpy(), [PASSER])
    listed = pd.DataFrame(json.loads(summary)["segments"])
    pd.testing.assert_frame_equal(listed[list(segments)], segments)
    assert listed.end_clock.iloc[-1] == "2025-03-02T00:00:40.000"
    events = pd.read_csv(output / NAME / "events.csv")
    assert events[events.time == 7][["x", "y"]].to_numpy() == pytest.approx(np.array([[80.5, 85.5]]), abs=2)


def test_counts_go_back_in_and_give_the_same_segments(output, tmp_path):
    assert run(output / NAME / "counts.csv", "-o", tmp_path, "--scene", output / "scene.vidstate")[0] == 0
    assert (tmp_path / "counts" / "segments.csv").read_bytes() == (output / NAME / "segments.csv").read_bytes()


def test_clips_are_padded_and_box_what_moved(output):
    clips = sorted((output / NAME / "clips").glob("*.mp4"))
    assert [clip.stem for clip in clips] == ["burst-001", *(f"segment-{row:03}" for row in (2, 4, 6, 8))]
    frames = list(open_video(clips[1]).frames())
    assert len(frames) == (2 + 6 + 2) * 5
    boxed = [np.argwhere(np.abs(frame.image - np.array(BOX_COLOUR)).sum(axis=2) < 190) for frame in frames]
    assert [len(pixels) > 20 for pixels in boxed[2::5]] == [False] * 2 + [True] * 6 + [False] * 2
    assert np.median(boxed[25], axis=0) == pytest.approx([85, 80], abs=9)


def test_copied_clips_and_clips_with_a_stamp_in_place_of_boxes(video, output, tmp_path):
    again = shutil.copytree(output, tmp_path / "again")
    source = np.array([frame.image for frame in open_video(video).frames()], int)

    def changes(*options):
        assert run(video, "-o", again, "--scene", again / "scene.vidstate", *options)[0] == 0
        clip = pd.read_csv(again / NAME / "clips" / "index.csv").set_index("entry").loc["segment-004"]
        images = [frame.image for frame in open_video(again / NAME / "clips" / clip.file).frames()]
        assert clip.start <= 14.1 and clip.end >= 23.7
        return np.abs(images - source[round(clip.start * 5) :][: len(images)]).max(axis=(0, 3))

    assert not changes("--clips", "copy").any()
    drawn = changes("--clips", "full", "--no-boxes", "--stamp") > 80
    assert drawn[-12:, :20].mean() > 0.5 and not drawn[:-20].any()
    assert run(video, "-o", again, "--clips", "copy", "--stamp")[0] == 1


def test_labels_name_the_segments_and_replace_the_folders_scene(video, output, tmp_path):
    again = shutil.copytree(output, tmp_path / "again")
    labels = pd.DataFrame({"recording": NAME, "start": [4, 40], "end": [10, 58], "label": ["idle", "=waits"]})
    labels.to_csv(again / "labels.csv", index=False)
    code, lines = run(video, "-o", again, "--scene", again / "scene.vidstate", "--labels", again / "labels.csv")
    assert (code, complaints(lines)) == (0, [])
    assert pd.read_csv(again / NAME / "segments.csv").label.tolist() == ["idle", "'=waits", "idle"]
    assert any(line.startswith("Left idle") and "3 segments" in line for line in lines), lines
    assert vs.load(again / "scene.vidstate").names == ("idle", "=waits")
    assert len(json.loads((again / NAME / "segments.json").read_bytes())["dismissed"]) == 3
    assert (again / NAME / "clips" / "dismissed-003.mp4").is_file()
    code, (line,) = run(video, "-o", again)
    assert code == 1 and "would forget" in line


def test_the_summary_has_a_row_for_each_recording_in_the_folder(video, output, tmp_path):
    again = shutil.copytree(output, tmp_path / "again")
    empty = [yard.film(tmp_path / "card" / "DCIM" / name, 2) for name in ("007.mp4", "100/a.mp4", "101/A.mp4")]
    assert run(tmp_path / "card", "-o", again, "--scene", again / "scene.vidstate")[0] == 0
    summary = pd.read_csv(again / "summary.csv")
    assert list(summary) == ["name", "input", "seconds", "active_seconds", "segments", "bursts"]
    assert summary.to_numpy().tolist() == [
        [NAME, str(video), 70, pytest.approx(36, abs=1), 4, 1],
        *([name, str(path), 2, 0, 0, 0] for name, path in zip(("007", "100_a", "101_A"), empty, strict=True)),
    ]


def test_ffmpeg_reads_the_chapters(output):
    segments = pd.read_csv(output / NAME / "segments.csv")
    with av.open(str(output / NAME / "chapters.txt"), format="ffmetadata") as container:
        chapters = container.chapters()
    assert [float(chapter["start"] * chapter["time_base"]) for chapter in chapters] == list(segments.start)
    assert [chapter["metadata"]["title"] != "Idle" for chapter in chapters] == list(segments.active)


def edits(path):
    """Source in and out, then record in and out, in seconds."""
    codes = re.findall(r"(\d\d):(\d\d):(\d\d):(\d\d)", path.read_text("utf-8"))
    return (np.array(codes, float) @ [3600, 60, 1, 1 / 24]).reshape(-1, 4)


def test_the_edit_list_plays_what_moved_back_to_back(output):
    table = edits(output / NAME / "segments.edl")
    yard.assert_spans(table[:, :2], [*VISITS, PASSER])
    np.testing.assert_allclose(table[:, 3], np.cumsum(table[:, 1] - table[:, 0]))
    np.testing.assert_allclose(table[:, 2], [0, *table[:-1, 3]])


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    return [yard.film(folder / f"{end}.mp4", end, yard.walker(5, 15), first=end - 10) for end in (10, 20)]


def test_a_visit_across_joined_files_is_one_clip_and_two_edits(parts, output, tmp_path):
    options = "--join", "--clips", "full", "--padding", 1, "--scene", output / "scene.vidstate"
    assert run(*parts, "-o", tmp_path, *options)[0] == 0
    yard.assert_spans(edits(tmp_path / "10" / "segments.edl")[:, :2], [(5, 10), (0, 5)])
    assert open_video(tmp_path / "10" / "clips" / "segment-002.mp4").duration == pytest.approx(12, abs=0.3)


def test_clips_from_a_proxy_are_those_from_the_video_and_the_proxy_goes(parts, output, tmp_path, monkeypatch):
    def clip():
        assert run(*parts, "-o", tmp_path, "--join", "--scene", output / "scene.vidstate")[0] == 0
        assert [path.suffix for path in (tmp_path / ".cache").iterdir()] == [".gz"]
        times, images = zip(*open_video(tmp_path / "10" / "clips" / "segment-002.mp4").frames(), strict=True)
        return times, np.array(images, float)

    monkeypatch.setattr(proxy, "LEAST_PIXEL_RATE", 0)
    with monkeypatch.context() as patch:
        patch.setattr(review, "joined_pictures", None)
        times, images = clip()
    shutil.rmtree(tmp_path / "10")
    true_times, true_images = clip()  # the events are now in the cache, so no proxy is made
    assert times == true_times
    assert np.abs(images - true_images).max(axis=3).mean(axis=(1, 2)).max() < 5
    assert np.mean(np.abs(images - true_images) > 60) < 1e-3


def test_a_rerun_decodes_nothing_and_leaves_no_stale_clips(video, output, tmp_path, monkeypatch):
    again = shutil.copytree(output, tmp_path / "again")
    (again / NAME / "clips" / "notes.txt").write_text("mine")
    monkeypatch.setattr(extractor, "extract", None)
    with monkeypatch.context() as patch:
        patch.setattr(Review, "write", None)
        assert run(video, "-o", again, "--time-scale", 3)[0] == 0
    assert run(video, "-o", again, "--scene", again / "scene.vidstate", "--clips", "none")[0] == 0
    assert {path.suffix for path in (again / NAME / "clips").iterdir()} == {"", ".csv", ".jpg", ".txt"}


def test_the_output_is_checked_before_any_decoding(video, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "open_sources", None)
    (tmp_path / "file").write_text("kept")
    for folder in tmp_path / "file", tmp_path / "file" / "inside":
        code, (line,) = run(video, "-o", folder)
        assert code == 1
        assert str(folder) in line


def test_results_never_overwrite_an_input(output, tmp_path):
    (tmp_path / "counts").mkdir()
    table = shutil.copy(output / NAME / "counts.csv", tmp_path / "counts" / "counts.csv")
    code, (line,) = run(table, "-o", tmp_path, "--scene", output / "scene.vidstate", "--start", 30)
    assert code == 1
    assert "would replace the input" in line
    assert table.read_bytes() == (output / NAME / "counts.csv").read_bytes()


def test_a_damaged_scene_and_one_of_other_columns_are_refused(output, tmp_path):
    (tmp_path / "log.csv").write_text("time,door\n0,1\n1,0\n")
    code, (line,) = run(tmp_path / "log.csv", "-o", tmp_path, "--scene", output / "scene.vidstate")
    assert code == 1
    assert re.search(r"log\.csv: .*columns differ.*class_1.*door", line)
    whole = (output / "scene.vidstate").read_bytes()
    (tmp_path / "half.vidstate").write_bytes(whole[: len(whole) // 2])
    code, (line,) = run(tmp_path / "log.csv", "-o", tmp_path, "--scene", tmp_path / "half.vidstate")
    assert code == 1
    assert "damaged file" in line


def test_a_full_disk_leaves_no_half_file_and_a_rerun_succeeds(output, tmp_path, monkeypatch):
    def fill_the_disk(table, path, **options):
        path.write_text("start,e")
        raise OSError(errno.ENOSPC, "No space left on device")

    arguments = output / NAME / "counts.csv", "-o", tmp_path, "--scene", output / "scene.vidstate"
    with monkeypatch.context() as patch:
        patch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
        code, lines = run(*arguments)
    assert (code, list(tmp_path.iterdir())) == (1, [])
    assert complaints(lines) == [f"error: {tmp_path / 'counts' / 'counts.csv'}: No space left on device"]
    assert run(*arguments)[0] == 0


def test_missing_footage_is_time_with_no_data(output, tmp_path):
    for name in ("220000", "221020"):
        yard.film(tmp_path / "card" / f"gate_20250301_{name}.mp4", 20, yard.walker(4, 10))
    code, lines = run(tmp_path / "card", "--join", "--scene", output / "scene.vidstate", "-o", tmp_path / "gap")
    segments = pd.read_csv(next(tmp_path.glob("gap/*/segments.csv")))
    assert segments[segments.state == -1].to_numpy().tolist() == [[20, 620, -1, 0, 0]]
    assert code == 0 and any("10 min 00 s with no data" in line for line in lines)


def test_a_quick_pass_says_what_it_may_have_missed(output, tmp_path):
    images = (frame.image for frame in yard.frames(40, yard.walker(21, 27)))
    video, folder = yard.record(tmp_path / "a.mp4", images, 5, "keyint=10"), tmp_path / "out"
    code, lines = run(video, "-o", folder, "--quick", "--scene", output / "scene.vidstate")
    assert (code, complaints(lines)) == (0, [])
    assert "in view for under 2.0 s may have been missed" in lines[-2]
    yard.assert_spans(yard.active_spans(folder / "a" / "segments.csv"), [(21, 27)])
    assert (folder / "a" / "clips" / "segment-002.mp4").is_file()
    quick = json.loads((folder / "a" / "segments.json").read_bytes())["quick"]
    assert quick["longest_skip"] == 2
    assert 16 <= quick["skipped_seconds"] <= 40 - 8
    assert "missed anything in view for under 2.0 s" in (folder / "report.html").read_text("utf-8")
    assert 'id="quick"' not in (output / "report.html").read_text("utf-8")
