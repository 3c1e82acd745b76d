"""The demo of `vidstate activity`."""

from pathlib import Path

import vidstate as vs
from vidstate.cli.activity import sum_up
from vidstate.cli.terminal import say
from vidstate.io.activity_files import write_results
from vidstate.io.files import write_csv
from vidstate.video.activities.review.clip_options import ClipOptions
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.synthetic.demonstration import TOLERANCE, VIDEO_NAME


def show(folder: Path) -> None:
    video = folder / VIDEO_NAME
    say(f"Rendering five minutes of an aircraft stand: {video}")
    truth, result, table = vs.video.demo(folder)
    write_csv(video.with_suffix(".truth.csv"), truth.segments)
    for error in write_results(result, folder, ClipOptions(), Workers()):
        raise error
    sum_up(result, folder)
    scores = table.to_dict("records")[0]
    print(
        f"Against the truth: {scores['found']} of {scores['true']} breakpoints found within {TOLERANCE:g} s, "
        f"{scores['false']} false; active or idle is right {scores['active_right']:.1%} of the time."
    )
