"""Discrete Curve Evolution: drop the least relevant vertex of a polyline, again and again."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

Point = Sequence[float]


def relevance(before: Point, vertex: Point, after: Point) -> float:
    """How much longer the way is through `vertex`."""
    return math.dist(before, vertex) + math.dist(vertex, after) - math.dist(before, after)


def survival(trajectory: np.ndarray) -> np.ndarray:
    """For each vertex, the threshold on relevance at which it goes. The two ends never do."""
    points, last = trajectory.tolist(), len(trajectory) - 1
    before, after = list(range(-1, last)), list(range(1, last + 2))
    thresholds, reached = np.full(last + 1, np.inf), 0.0

    def entry(vertex: int) -> tuple[float, int, int, int]:
        ends = before[vertex], after[vertex]
        return relevance(points[ends[0]], points[vertex], points[ends[1]]), vertex, *ends

    heap = [entry(vertex) for vertex in range(1, last)]
    heapq.heapify(heap)
    while heap:
        lowest, vertex, left, right = heapq.heappop(heap)
        if (left, right) != (before[vertex], after[vertex]):
            continue
        thresholds[vertex] = reached = max(reached, lowest)
        after[left], before[right] = right, left
        for neighbour in {left, right} - {0, last}:
            heapq.heappush(heap, entry(neighbour))
    return thresholds
