"""Measure every benchmark and rewrite the performance page. Linux and macOS.

    ./run --benchmark python -m experiments.benchmarks DATA [NAME...]

DATA is the folder of evaluation data. Given names, only those are measured again; the rest come from build/benchmarks.
"""

import json
import os
import sys
from pathlib import Path

from experiments.benchmarks.isolation import benchmark, compare, cost, in_new_process
from experiments.benchmarks.measuring import Cost, Row
from experiments.benchmarks.page import Measured, write_page

NAMES = ("em", "chains", "structures", "cold_start", "mrf", "activity", "merging", "tables")
ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "build" / "benchmarks"


def measure(name: str, data: Path) -> None:
    rows = in_new_process(compare, name, data)
    growth = {work: [in_new_process(cost, name, work, data, size) for size in (1, 10)] for work in benchmark(name).JOBS}
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps([rows, growth]))


def measured(name: str) -> Measured:
    rows, growth = json.loads((RESULTS / f"{name}.json").read_text())
    costs = {work: (Cost(*small), Cost(*large)) for work, (small, large) in growth.items()}
    return Measured(benchmark(name).__doc__ or "", [Row(*row) for row in rows], costs)


def main(data: Path, names: list[str]) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # imports are timed as an ordinary install has them
    for name in NAMES:
        if name in (names or NAMES) or not (RESULTS / f"{name}.json").exists():
            measure(name, data)
    write_page(ROOT / "docs", [measured(name) for name in NAMES])


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(NAMES):
        sys.exit(f"{__doc__}The names are {', '.join(NAMES)}.")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
