"""The demo of `vidstate regions` and `vidstate propagate`."""

from itertools import islice
from pathlib import Path

import vidstate as vs
from vidstate.cli.propagate import propagate
from vidstate.cli.regions import regions
from vidstate.cli.terminal import say
from vidstate.files import replacing

FRAMES = 21  # until the walker meets the sitter


def show(folder: Path) -> None:
    from vidstate.video.masks.files import palette_png
    from vidstate.video.media.encoding import write_video
    from vidstate.video.synthetic.passing_scene import RATE

    scene, video, mask = vs.video.PassingScene(seed=3, camera="pan"), folder / "meeting.mp4", folder / "meeting.png"
    say(f"Rendering a walker who approaches a sitter, and their masks in the first frame: {video}, {mask}")
    with replacing(video) as scratch:
        write_video(scratch, islice(scene.images(), FRAMES), RATE)
    with replacing(mask) as scratch:
        scratch.write_bytes(palette_png(scene.masks[0]))
    regions(video, output=folder / "regions")
    score = vs.video.score(folder / "regions", scene.masks, kind="regions", frames=[FRAMES - 1])["score"][0]
    print(f"Against the truth: the regions of the two people overlap them by {score:.2f} after {FRAMES - 1} frames.")
    propagate(video, mask=[mask], output=folder / "propagate")
    scores = vs.video.score(folder / "propagate", scene.masks[:FRAMES], kind="masks").iloc[0]
    print(f"Against the truth: the carried masks have a mean J of {scores['J']:.2f}, and F of {scores['F']:.2f}.")
