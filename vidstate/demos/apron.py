"""The demo of `vidstate activity`."""

from pathlib import Path

import vidstate as vs
from vidstate.cli.activity import activity
from vidstate.cli.terminal import say
from vidstate.files import replacing, write_csv
from vidstate.video.synthetic.demonstration import TOLERANCE, VIDEO_NAME


def show(folder: Path) -> None:
    video = folder / VIDEO_NAME
    say(f"Rendering five minutes of an aircraft stand: {video}")
    with replacing(video) as scratch:
        truth = vs.video.render(scratch)
    write_csv(video.with_suffix(".truth.csv"), truth.segments)
    activity([video], output=folder, jobs=1)
    scores = vs.video.score(folder / video.stem, truth.segments, tolerance=TOLERANCE).to_dict("records")[0]
    print(
        f"Against the truth: {scores['found']} of {scores['true']} breakpoints found within {TOLERANCE:g} s, "
        f"{scores['false']} false; active or idle is right {scores['active_right']:.1%} of the time."
    )
