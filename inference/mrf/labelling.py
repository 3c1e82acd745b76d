"""Compiled loops over one problem's edges: the cost of a labelling, and reading one off a solver's messages."""

import numba
import numpy as np

from vidstate.inference.mrf.problem import Problem


@numba.njit(cache=True, forceinline=True)
def pair_cost(problem: Problem, edge: int, earlier: int, later: int) -> float:
    cost = problem.own[edge, earlier, later] if len(problem.own) else 0.0
    for k in range(len(problem.shared)):
        cost += problem.weights[edge, k] * problem.shared[k, earlier, later]
    return cost


@numba.njit(cache=True)
def energy(problem: Problem, labels: np.ndarray) -> float:
    total = 0.0
    for node in range(len(labels)):
        total += problem.unary[node, labels[node]]
    for edge in range(len(problem.first)):
        total += pair_cost(problem, edge, labels[problem.first[edge]], labels[problem.second[edge]])
    return total


@numba.njit(cache=True)
def decode(problem: Problem, outlook: np.ndarray) -> np.ndarray:
    """Each node chooses in turn, knowing its earlier neighbours' labels, so that ties are broken consistently.

    `outlook` holds each node's unary costs plus the messages from its later neighbours, and is used up.
    """
    labels = np.empty(len(outlook), np.int64)
    edge = 0
    for node in range(len(labels)):
        labels[node] = outlook[node].argmin()
        while edge < len(problem.first) and problem.first[edge] == node:
            for label in range(outlook.shape[1]):
                outlook[problem.second[edge], label] += pair_cost(problem, edge, labels[node], label)
            edge += 1
    return labels


def lowest_entries(problem: Problem) -> np.ndarray:
    """For each edge, a cost that no entry of its table is below."""
    if len(problem.own):
        return problem.own.min(axis=(1, 2))
    weights, shared = problem.weights, problem.shared
    return np.minimum(weights * shared.min(axis=(1, 2)), weights * shared.max(axis=(1, 2))).sum(axis=1)
