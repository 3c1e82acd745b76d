"""The solvers on UAI problems with proven optima and exact marginals, and on the Tsukuba stereo energy.

./run python -m experiments.modelling.mrf_problems DATA/mrf
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs


def optimum_row(path: Path, optimum: float) -> dict[str, object]:
    mrf = vs.read_uai(path)
    solution = vs.solve(mrf, vs.TRWS())
    return {
        "problem": path.name.split(".")[0],
        "optimum": optimum,
        "default proved": vs.solve(mrf).status == "converged",
        "TRW-S": solution.energy,
        "bound": solution.lower_bound,
        "iterations": len(solution.trace),
        "unpolished": vs.solve(mrf, vs.TRWS(polish=False)).energy,
        "max-product": vs.solve(mrf, vs.LoopyBP()).energy,
    }


def read_marginals(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A `.MAR` file: a heading, the number of variables, and then each one's size and probabilities."""
    words, exact = iter(path.read_text().split()[2:]), np.zeros(shape)
    for row in exact:
        for label in range(int(next(words))):
            row[label] = float(next(words))
    return exact


def marginal_row(path: Path) -> dict[str, object]:
    """A variable's error is its total variation distance from the exact marginal."""
    mrf = vs.read_uai(path.with_suffix(".gz"))
    exact = read_marginals(path, mrf.unary.shape)
    row: dict[str, object] = {"problem": path.name.split(".")[0]}
    for name, solver in {"default": None, "loopy": vs.LoopyBP(), "reweighted": vs.TreeReweightedBP()}.items():
        with warnings.catch_warnings(record=True) as unsettled:
            warnings.simplefilter("always", UserWarning)
            errors = np.abs(vs.marginals(mrf, solver) - exact).sum(axis=1) / 2
        row |= {f"{name} mean": errors.mean(), f"{name} worst": errors.max(), f"{name} settled": not unsettled}
    return row


def tsukuba(folder: Path) -> vs.MRF:
    stereo = np.load(folder / "tsukuba.npz")
    return vs.MRF(stereo["unary"], [vs.Pairwise(stereo["edges"], stereo["weights"], stereo["table"])])


def main(folder: Path) -> None:
    optima = pd.read_csv(folder / "optima.csv")
    for rows in (
        [optimum_row(folder / name, optimum) for name, optimum in zip(optima["file"], optima["optimum"], strict=True)],
        [marginal_row(path) for path in sorted(folder.glob("*.MAR"))],
    ):
        print(pd.DataFrame(rows).round(4).to_string(index=False), end="\n\n", flush=True)
    began = time.process_time()
    solution = vs.solve(tsukuba(folder))
    print(
        f"Tsukuba: energy {solution.energy:,.0f}, bound {solution.lower_bound:,.1f}, "
        f"{len(solution.trace)} iterations, {time.process_time() - began:.0f} CPU-seconds"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
