"""Layers on twelve rendered clips, beside the published energy and Brox and Malik's spectral clustering.

./run python -m experiments.objects.layers_baselines
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import vidstate as vs

SCENES = [vs.video.PassingScene(100 + index, ("still", "pan")[index % 2]) for index in range(12)]
OTHER_CAMERAS = [vs.video.PassingScene(200 + index, ("roll", "zoom")[index % 2]) for index in range(4)]
METHODS: dict[str, dict[str, Any]] = {
    "no occlusion term": {"occlusion": False},
    "published energy, given 3": {"paper": True, "count": 3},
    "spectral, given 3": {"method": "spectral", "count": 3},
}


def filmed(scene: vs.video.PassingScene, work: Callable[[Path], Any]) -> Any:
    """What `work` makes of the scene as an encoded file."""
    with tempfile.TemporaryDirectory() as folder:
        scene.write(Path(folder) / "scene.mp4")
        return work(Path(folder) / "scene.mp4")


def scores(scene: vs.video.PassingScene, methods: list[str]) -> pd.DataFrame:
    results = {"default": filmed(scene, vs.video.layers)}
    results |= {name: vs.video.layers(results["default"].tracks, **METHODS[name]) for name in methods}
    return pd.concat({name: vs.video.score(found, scene.masks, kind="layers") for name, found in results.items()})


def main() -> None:
    for title, scenes, methods in (("Still, pan", SCENES, list(METHODS)), ("Roll, zoom", OTHER_CAMERAS, [])):
        table = pd.concat([scores(scene, methods) for scene in scenes]).groupby(level=0, sort=False)
        summary = table.agg(right=("order_right", "sum"), mean_iou=("iou", "mean"), worst_iou=("iou", "min"))
        print(f"{title}: {len(scenes)} clips", summary.round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main()
