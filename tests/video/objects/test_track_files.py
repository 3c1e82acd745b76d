import numpy as np
import pandas as pd
import pytest

import vidstate as vs

PLAIN = "track,frame,x,y\n7,100,1.5,2.25\n7,101,2.5,3.25\n900000,101,8.5,9.25\n"
BROX = "102\n2\n0 2\n1.5 2.25 100\n2.5 3.25 101\n0 1\n8.5 9.25 101\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="tracks.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return vs.video.read_tracks(tmp_path / name).table()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy tracks\r\n" + PLAIN.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;;\r\n",
        "Y,X,Frame,note,Track\n9.25,8.5,101,a,900000\n3.25,2.5,101,b,7\n\n2.25,1.5,100,c,7",
        PLAIN + "7,102,,\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    pd.testing.assert_frame_equal(read(text), read(PLAIN))
    assert read(text).to_numpy().tolist() == [[7, 100, 1.5, 2.25], [7, 101, 2.5, 3.25], [900000, 101, 8.5, 9.25]]


def test_tracks_may_have_names(read):
    assert read("track,frame,x,y\nnose,0,1,1\near,0,2,2\n")["track"].tolist() == ["ear", "nose"]


def test_brox_format(read):
    pd.testing.assert_frame_equal(read(BROX.replace("\n", "\r\n"), "a.DAT"), read(PLAIN).assign(track=[0, 0, 1]))


def test_a_real_file_in_brox_format(shared_data):
    tracks = vs.video.read_tracks(shared_data / "tracks" / "bmx-bumps.dat")
    assert (len(tracks), len(tracks.frames)) == (901, 31)
    np.testing.assert_array_equal(tracks.xy[:2], [[12, 4], [43.949, 3.4984]])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (PLAIN + "7,100,0,0\n", "a.csv", "line 5.*duplicate: line 2 has it for track 7"),
        (PLAIN.replace("frame", "time"), "a.csv", "frame"),
        (PLAIN.replace("2.5", "2x"), "a.csv", "line 3"),
        (PLAIN.replace("101,2", "100.5,2"), "a.csv", "whole number"),
        (PLAIN.replace("8.5", "1e30"), "a.csv", "too far"),
        ("track,frame,x,y\n1,1,,\n", "a.csv", "no row with both"),
        (BROX.replace("\n2\n", "\n3\n"), "a.dat", "ends early: it declares 3 tracks and holds 2"),
        (BROX.replace("\n2\n", "\n99999999999\n"), "a.dat", "ends early"),
        (BROX[:-5], "a.dat", "ends early"),
        (BROX.replace("\n2\n", "\n1\n"), "a.dat", "goes on after"),
        (BROX.replace("3.25 101", "3.25 100"), "a.dat", "duplicate point: track 0 is in frame 100"),
        (BROX.replace("8.5", "oops"), "a.dat", "line 7"),
        ("", "a.dat", "empty"),
    ],
)
def test_bad_files_are_refused(read, text, name, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(text, name)
