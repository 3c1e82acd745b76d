"""Figure 6 of Lezama et al.: equation 7 after 20 and 40 frames against coverage in the first, and its table.

./run python -m experiments.objects.regions_figure6 FOLDER figure6.png
"""

import sys
from pathlib import Path

import pandas as pd

import vidstate as vs
from experiments.objects.masked_clips import Clip, clips
from vidstate.reports.page import figure
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.stitching import stitch
from vidstate.video.objects.regions.windows import windows

FRAMES = 41
COUNTS = (5, 10, 20, 30, 50, 100, 200, 500)  # of regions in the first frame
RECIPES = {
    "no tracks": RegionRecipe(tracks=False),
    "tracks (default)": RegionRecipe(),
    "Brox-Malik groups": RegionRecipe(constraint=True, grouping="spectral"),
    "depth-ordered layers": RegionRecipe(constraint=True),
    "published": RegionRecipe(constraint=True, paper=True),
}


def scores(clip: Clip) -> pd.DataFrame:
    """The recipes share the clip's flow and tracks."""
    parts, masks, rows = list(windows(clip.images()[:FRAMES])), clip.masks(), []
    for name, recipe in RECIPES.items():
        found = stitch(parts, recipe)
        for count in COUNTS:
            row = vs.video.score(found, masks, kind="regions", count=count)
            rows.append(row.assign(clip=clip.name, recipe=name, count=count))
    return pd.concat(rows)


def draw(table: pd.DataFrame, path: str) -> None:
    with figure(9, 3.6) as drawing:
        for axes, frame in zip(drawing.subplots(1, 2, sharey=True), (20, 40), strict=True):
            for name, rows in table.groupby("recipe", sort=False):
                means = rows.groupby("count").mean(numeric_only=True)
                axes.plot(means["coverage"], means[f"frame_{frame}"], ".-", label=name)
            axes.set(xlabel="coverage in the first frame", ylabel=f"equation 7 after {frame} frames")
        axes.legend()
        drawing.savefig(path, dpi=144)


def main(folder: Path, path: str) -> None:
    table = pd.concat(map(scores, clips(folder)))
    draw(table, path)
    near_30 = table[table["count"] == 30]
    print(near_30.pivot(index="clip", columns="recipe", values="score")[list(RECIPES)].round(2).to_string(), end="\n\n")
    print(near_30.groupby("recipe", sort=False).mean(numeric_only=True).round(3).to_string(), end="\n\n")
    print(table.pivot_table("score", "recipe", "count", "mean", sort=False).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
