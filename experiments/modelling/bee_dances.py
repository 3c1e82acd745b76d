"""How well Gaussian and autoregressive HMMs find the changes of phase in six honey bees' dances.

The dances were tracked and labelled by Oh, Rehg, Balch and Dellaert. FOLDER holds `bee-dance-N.csv` with the columns
x, y and angle, and `bee-dance-N.truth.csv` with the rows at which the phase changes.

./run python -m experiments.modelling.bee_dances FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs

PHASES = 3  # waggle, left turn, right turn
TOLERANCE = 10  # rows
VARIANTS = {
    "Gaussian": vs.HMM(vs.Gaussian()),
    "autoregressive": vs.HMM(vs.Autoregression()),
    "autoregressive, visits of 10 rows or more": vs.HMM(vs.Autoregression(), least_duration=10),
}


def f1(path: np.ndarray, changes: np.ndarray) -> float:
    def segments(starts: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"start": [0, *starts], "end": [*starts, len(path)]})

    return vs.video.score(segments(np.flatnonzero(np.diff(path)) + 1), segments(changes), tolerance=TOLERANCE).f1[0]


def main(folder: Path) -> None:
    dances = [pd.read_csv(folder / f"bee-dance-{number}.csv") for number in range(1, 7)]
    truths = [pd.read_csv(folder / f"bee-dance-{number}.truth.csv").row.to_numpy() for number in range(1, 7)]
    print("| variant | total BIC | F1 of each dance | mean F1 |\n|---|---|---|---|")
    for name, model in VARIANTS.items():
        fits = vs.fit_many(model, dances, PHASES)
        scores = [f1(vs.decode(fit.model, x), truth) for fit, x, truth in zip(fits, dances, truths, strict=True)]
        each = " ".join(f"{score:.2f}" for score in scores)
        print(f"| {name} | {sum(fit.bic for fit in fits):,.0f} | {each} | {np.mean(scores):.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
