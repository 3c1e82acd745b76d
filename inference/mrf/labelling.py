"""Compiled loops over one problem's edges: the cost of a labelling, and reading one off a solver's messages."""

import numpy as np

from vidstate.inference.mrf import simd
from vidstate.inference.mrf.min_sum_kernels import Direction, add_row
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.runtime.numba_kernels import compiled


@compiled(forceinline=True)
def pair_cost(problem: Problem, edge: int, earlier: int, later: int) -> float:
    cost = problem.own[edge, earlier, later] if len(problem.own) else 0.0
    for k in range(len(problem.shared)):
        cost += problem.weights[edge, k] * problem.shared[k, earlier, later]
    return cost


@compiled(nogil=True)
def energy(problem: Problem, labels: np.ndarray) -> float:
    total = 0.0
    for node in range(len(labels)):
        total += problem.unary[node, labels[node]]
    for edge in range(len(problem.first)):
        total += pair_cost(problem, edge, labels[problem.first[edge]], labels[problem.second[edge]])
    return total


def decode(problem: Problem, forward: Direction, outlook: np.ndarray) -> tuple[np.ndarray, float]:
    """A labelling and its energy, from each node's unary costs plus the messages from its later neighbours."""
    labels, from_earlier = np.empty(len(outlook), np.int64), simd.zeros(len(outlook), forward.width)
    return labels, _choose_in_turn(forward, problem.unary, outlook, from_earlier, labels)


@simd.kernel
def _choose_in_turn(
    way: Direction, unary: np.ndarray, outlook: np.ndarray, from_earlier: np.ndarray, labels: np.ndarray
) -> float:
    """Each node knows its earlier neighbours' labels, so that ties are broken consistently."""
    edge, total = 0, 0.0
    for node in range(len(labels)):
        least = np.inf
        label = 0
        for option in range(unary.shape[1]):
            cost = outlook[node, option] + from_earlier[node, option]
            if cost < least:
                label, least = option, cost
        labels[node] = label
        total += unary[node, label] + from_earlier[node, label]
        while edge < len(way.source) and way.source[np.uintp(edge)] == node:
            add_row(way, edge, label, from_earlier)
            edge += 1
    return total


def separate_minima(problem: Problem) -> float:
    """A bound on the energy, from minimising each of its terms alone."""
    attracting, repelling = np.maximum(problem.weights, 0), np.minimum(problem.weights, 0)
    shared = attracting @ problem.shared.min(axis=(1, 2)) + repelling @ problem.shared.max(axis=(1, 2))
    return problem.unary.min(axis=1).sum() + problem.own.min(axis=(1, 2)).sum() + shared.sum()
