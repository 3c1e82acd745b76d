"""The demo of `vidstate layers`."""

from pathlib import Path

import vidstate as vs
from vidstate.cli.layers import layers
from vidstate.cli.terminal import say
from vidstate.files import replacing


def show(folder: Path) -> None:
    scene, video = vs.video.PassingScene(seed=1, camera="pan"), folder / "passing.mp4"
    say(f"Rendering a walker who passes between a wall and a sitter: {video}")
    with replacing(video) as scratch:
        scene.write(scratch)
    layers(video, output=folder / "layers")
    scores = vs.video.score(folder / "layers", scene.masks, kind="layers").to_dict("records")[0]
    print(
        f"Against the truth: {scores['found_layers']} layers found of {scores['true_layers']}, "
        f"in {'the right' if scores['order_right'] else 'a wrong'} order; their mean IoU is {scores['iou']:.2f}."
    )
