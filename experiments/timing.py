"""Timing shared by the benchmarks. Machines are noisy, so only ratios from one run mean anything."""

import time
from collections.abc import Callable, Mapping


def best_times(contenders: Mapping[str, Callable[[], float]], repeats: int = 5) -> dict[str, tuple[float, float]]:
    """Each contender's best wall-clock seconds and its answer. They take turns, after one untimed call each."""
    answers = {name: run() for name, run in contenders.items()}
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, run in contenders.items():
            began = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - began)
    return {name: (min(seconds[name]), answers[name]) for name in contenders}
