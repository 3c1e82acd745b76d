"""The problems of a batch, shared among the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from vidstate.inference.mrf.problem import Problem
from vidstate.inference.runtime.cores import spare_threads

LEAST_FOR_A_THREAD = 2000  # unary costs: with fewer, the time goes in Python, which threads cannot share


def for_each(work: Callable[[Problem], Any], problem: Problem, batch_shape: tuple[int, ...]) -> list[Any]:
    indexes = list(np.ndindex(batch_shape))
    if min(len(indexes), spare_threads()) < 2 or problem.member(indexes[0]).unary.size < LEAST_FOR_A_THREAD:
        return [work(problem.member(index)) for index in indexes]
    pool = ThreadPoolExecutor(spare_threads())
    try:
        return list(pool.map(lambda index: work(problem.member(index)), indexes))
    finally:  # Ctrl-C waits only for those under way
        pool.shutdown(cancel_futures=True)
