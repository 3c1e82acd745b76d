"""The percentage of tracks in the wrong group on sequences of Hopkins155, given the true count.

./run python -m experiments.objects.layers_real_tracks DATA/tracks
"""

import sys
from pathlib import Path

import pandas as pd

import vidstate as vs


def row(truth: Path) -> dict[str, float]:
    tracks = vs.video.read_tracks(truth.with_name(truth.name.replace(".truth.csv", ".csv.gz")))
    count = pd.read_csv(truth)["label"].nunique()
    results = {
        "default": vs.video.layers(tracks, count=count),
        "spectral": vs.video.layers(tracks, count=count, method="spectral"),
        "published": vs.video.layers(tracks, count=count, paper=True),
    }
    errors = {name: vs.video.score(found, truth, kind="layers")["tracks_wrong"][0] for name, found in results.items()}
    return {"groups": count, "chosen": vs.video.layers(tracks).count} | {name: 100 * e for name, e in errors.items()}


def main(folder: Path) -> None:
    table = pd.DataFrame({path.name.split(".")[0]: row(path) for path in sorted(folder.glob("*.truth.csv"))}).T
    print(table.round(2), table.iloc[:, 2:].agg(["mean", "median", "max"]).round(2), sep="\n\n")
    print(
        f"\nWith no count given, the right one is chosen in {sum(table['groups'] == table['chosen'])} of {len(table)}."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
