import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import vidstate as vs
from tests.video.objects.sprites import as_tracks, rigid_bodies
from vidstate.cli import app
from vidstate.io.result_folder import result_folder
from vidstate.video.media.encoding import write_video


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_video_gives_three_layers_in_order_and_a_report_that_plays(tmp_path, open_page):
    scene, video = vs.video.PassingScene(seed=1, camera="pan"), tmp_path / "<b>walk & sit.mp4"
    write_video(video, [image[::2, ::2].copy() for image in scene.images()][::2], 7.5, crf=14)
    assert "in 3 layers" in run("layers", video, "-o", tmp_path).stderr
    points = pd.read_csv(tmp_path / "tracks.csv")
    assert points.columns.tolist() == ["track", "frame", "x", "y", "layer"]
    scores = vs.video.score(points, scene.masks[::2, ::2, ::2], kind="layers").iloc[0]
    assert scores["order_right"] == 1
    assert scores["iou"] >= 0.9
    summary = json.loads((tmp_path / "layers.json").read_text())
    assert (summary["unordered"], summary["background"]) == ([], [0, 2])
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == [f"{frame:05d}.png" for frame in range(30)]
    with Image.open(tmp_path / "masks" / "00007.png") as mask:
        assert (mask.mode, mask.size) == ("P", (160, 120))
        assert np.mean(np.asarray(mask) == scene.masks[14, ::2, ::2]) > 0.97
    assert run("score", tmp_path, tmp_path / "masks").stdout.split()[-4:] == ["3", "3", "1.000", "1.000"]
    assert summary["lower_bound"] <= summary["energy"]

    page = open_page(tmp_path / "report.html")
    assert page.inner_text("h1") == "Layers of <b>walk & sit.mp4"
    assert page.locator("#layers span").all_inner_texts() == [
        "In front of 0, 1",
        "In front of 0",
        "Not seen to hide any",
    ]
    page.locator("video").scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert not page.is_visible("#energy")
    page.click("summary")
    assert f"{summary['energy']:,.1f}" in page.inner_text("#energy")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5


def test_an_untidy_track_file_gives_the_tidy_layers_and_keeps_its_ids(tmp_path):
    xy, labels = rigid_bodies()
    tidy = as_tracks(xy).table()
    names = np.random.default_rng(0).permutation([7, *range(900_000, 900_000 + len(xy) - 1)])
    lone = pd.DataFrame({"track": [3], "frame": 104, "x": 1.0, "y": 2.0})
    untidy = pd.concat([tidy.assign(track=names[tidy["track"]], frame=tidy["frame"] + 100), lone])
    untidy.sample(frac=1, random_state=0).to_csv(tmp_path / "in.csv", index=False)
    pd.DataFrame({"track": names, "label": labels}).to_csv(tmp_path / "truth.csv", index=False)

    assert (
        "No occlusion orders layers" in run("layers", tmp_path / "in.csv", "--count", 3, "-o", tmp_path / "out").stderr
    )
    points = pd.read_csv(tmp_path / "out" / "tracks.csv")
    pd.testing.assert_frame_equal(points.iloc[:, :4], untidy.sort_values(["track", "frame"], ignore_index=True))
    layer = points.groupby("track")["layer"].first()[names]
    np.testing.assert_array_equal(layer, vs.video.layers(as_tracks(xy), count=3).layer)
    assert pd.read_csv(tmp_path / "out" / "confidence.csv")["confidence"].between(0, 1).all()
    for result in (tmp_path / "out", tmp_path / "out" / "tracks.csv"):
        assert run("score", result, tmp_path / "truth.csv").stdout.split()[-3:] == ["3", "3", "0.000"]


def test_the_spectral_option_has_no_energy_to_report(tmp_path):
    as_tracks(rigid_bodies()[0]).table().to_csv(tmp_path / "in.csv", index=False)
    run("layers", tmp_path / "in.csv", "--method", "spectral", "--count", 2, "-o", tmp_path)
    assert json.loads((tmp_path / "layers.json").read_text())["energy"] is None
    assert not (tmp_path / "masks").exists()
    assert "Energy" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def write_result(folder, files):
    with result_folder(folder, files, [], overwrite=False) as out:
        for name, text in files.items():
            (out.draft / name).parent.mkdir(exist_ok=True)
            (out.draft / name).write_text(text)


@pytest.mark.parametrize("owner", ["user", "layers", "propagate"])
def test_a_track_file_s_run_removes_only_the_masks_of_the_layers_that_it_replaces(tmp_path, owner):
    as_tracks(rigid_bodies((30, 20), 6)[0]).table().to_csv(tmp_path / "in.csv", index=False)
    if owner == "user":
        (tmp_path / "masks").mkdir()
        (tmp_path / "masks/00000.png").write_text(owner)
    else:
        write_result(tmp_path, {"masks/00000.png": "layers", "layers.json": '{"background": [0]}'})
    if owner == "propagate":
        write_result(tmp_path, {"masks/00000.png": owner, "masks.json": "{}"})
    run("layers", tmp_path / "in.csv", "--method", "spectral", "--count", 2, "-o", tmp_path)
    assert (tmp_path / "masks").exists() == (tmp_path / "masks/00000.png").exists() == (owner != "layers")


def test_an_obsolete_result_goes_though_nothing_takes_its_place(tmp_path):
    write_result(tmp_path, {"summary.html": "old", "failed/segments.csv": "old"})
    with result_folder(tmp_path, [], [], overwrite=False) as out:
        out.claim((), obsolete=["summary.html", "failed/segments.csv"])
    assert [path.name for path in tmp_path.rglob("[!.]*.*")] == ["segments.csv"]


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "tracks.csv").write_text("track,frame,x,y\n0,0,1,1\n0,1,2,2\n")
    with pytest.raises(ValueError, match="would replace the input"):
        run("layers", tmp_path / "tracks.csv", "-o", tmp_path)
