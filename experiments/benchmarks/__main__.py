"""Measure every benchmark and rewrite the performance page. Linux and macOS.

    ./run --benchmark python -m experiments.benchmarks DATA [NAME...]

DATA is the folder of evaluation data. Given names, only those are measured again; the rest come from build/benchmarks.
"""

import importlib
import json
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from experiments.benchmarks.measuring import Row, timed
from experiments.benchmarks.page import Cost, Measured, write_page

NAMES = ("em", "cold_start", "mrf", "activity", "merging")
ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "build" / "benchmarks"
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def benchmark(name: str) -> ModuleType:
    return importlib.import_module(f"experiments.benchmarks.{name}")


def compare(name: str, data: Path) -> list[Row]:
    return list(benchmark(name).compare(data))


def cost(name: str, work: str, data: Path, size: int) -> Cost:
    seconds = timed(benchmark(name).JOBS[work](data, size)).seconds
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Cost(seconds, peak * RSS_BYTES / 1e6)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(function, *arguments).result()
    print(*arguments, result, file=sys.stderr)
    return result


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
