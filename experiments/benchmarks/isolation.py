"""Each measurement in a process of its own, so that none inherits another's memory, threads or compiled code."""

import importlib
import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from experiments.benchmarks.measuring import Cost, Row, timed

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
