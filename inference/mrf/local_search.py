"""Lowering a labelling's energy by local moves. Each depends on the last, so they are compiled by numba, not JAX.

One move relabels a random forest of nodes at once, exactly, with the others held; it includes every move of a single
node. The other gives a new label to a whole connected group that shares one.
"""

from typing import NamedTuple

import numpy as np

from vidstate.inference.mrf.labelling import energy, pair_cost
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.runtime.numba_kernels import compiled

PATIENCE = 3  # rounds without a gain before a descent ends
MOST_ROUNDS = 30
KICK_WORK = 5e6  # table entries to spend on escaping local minima: many kicks for a small problem, none for a large
MOST_KICKS = 200


class Arcs(NamedTuple):
    """Each edge as seen from each of its ends, sorted by that end."""

    starts: np.ndarray  # (nodes + 1,): where each node's arcs start
    neighbour: np.ndarray
    edge: np.ndarray


def polish(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """A labelling no worse than `labels`. The same input always gives the same result."""
    arcs, random = _arcs(problem), np.random.default_rng(0)
    best, least = _descend(problem, arcs, labels.copy(), random)
    entries = len(arcs.edge) * problem.unary.shape[1] ** 2 + problem.unary.size
    for _ in range(min(MOST_KICKS, int(KICK_WORK / (PATIENCE * entries)))):
        kicked, reached = _descend(problem, arcs, _kick(problem, best, random), random)
        if reached <= least:
            best, least = kicked, reached
    return best


def _arcs(problem: Problem) -> Arcs:
    nodes, neighbours = np.concatenate([problem.first, problem.second]), np.concatenate([problem.second, problem.first])
    order = np.argsort(nodes, kind="stable")
    starts = np.searchsorted(nodes[order], np.arange(len(problem.unary) + 1))
    return Arcs(starts, neighbours[order], np.tile(np.arange(len(problem.first)), 2)[order])


def _descend(problem: Problem, arcs: Arcs, labels: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, float]:
    reached, failures = energy(problem, labels), 0
    for _ in range(MOST_ROUNDS):
        _relabel_forest(problem, arcs, labels, *_grow_forest(arcs, random.permutation(len(labels))))
        _relabel_groups(problem, arcs, labels)
        before, reached = reached, energy(problem, labels)
        failures = 0 if reached < before else failures + 1
        if failures == PATIENCE:
            break
    return labels, reached


def _kick(problem: Problem, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Give random allowed labels to a random share of the nodes."""
    draws = np.where(np.isinf(problem.unary), -1, random.random(problem.unary.shape)).argmax(axis=1)
    return np.where(random.random(len(labels)) < random.random(), draws, labels)


@compiled(forceinline=True)
def _cost(problem: Problem, arcs: Arcs, arc: int, label: int, neighbours_label: int) -> float:
    is_earlier = problem.second[arcs.edge[arc]] == arcs.neighbour[arc]
    earlier, later = (label, neighbours_label) if is_earlier else (neighbours_label, label)
    return pair_cost(problem, arcs.edge[arc], earlier, later)


@compiled(nogil=True)
def _grow_forest(arcs: Arcs, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes among which no edges form a cycle, parents first; and each node's parent, -1 for roots and outsiders."""
    chosen, parent = np.zeros(len(seeds), np.bool_), np.full(len(seeds), -1)
    touches = np.zeros(len(seeds), np.int64)  # how many of a node's neighbours are chosen
    order, stack = np.empty(len(seeds), np.int64), np.empty(len(seeds), np.int64)
    count = 0
    for seed in seeds:
        stack[0], depth = seed, int(touches[seed] == 0 and not chosen[seed])
        while depth:
            pick = seeds[count] % depth  # growing at a random tip varies the tree's shape
            node, depth = stack[pick], depth - 1
            stack[pick] = stack[depth]
            if touches[node] > 1:
                parent[node] = -1
                continue
            chosen[node], order[count], count = True, node, count + 1
            for other in arcs.neighbour[arcs.starts[node] : arcs.starts[node + 1]]:
                touches[other] += 1
                if touches[other] == 1 and not chosen[other]:
                    parent[other], stack[depth], depth = node, other, depth + 1
    return order[:count], parent


@compiled(nogil=True)
def _relabel_forest(problem: Problem, arcs: Arcs, labels: np.ndarray, order: np.ndarray, parent: np.ndarray) -> None:
    """Dynamic programming from the leaves to the roots, and back."""
    n_labels = problem.unary.shape[1]
    totals, answers = problem.unary.copy(), np.zeros(problem.unary.shape, np.int64)
    for node in order[::-1]:
        upward = -1
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            other = arcs.neighbour[arc]
            if other == parent[node]:
                upward = arc
            elif parent[other] != node:
                for label in range(n_labels):
                    totals[node, label] += _cost(problem, arcs, arc, label, labels[other])
        for above in range(n_labels if upward >= 0 else 1):
            least = np.inf
            for label in range(n_labels):
                cost = totals[node, label] + (_cost(problem, arcs, upward, label, above) if upward >= 0 else 0.0)
                if cost < least:
                    least, answers[node, above] = cost, label
            if upward >= 0:
                totals[parent[node], above] += least
    for node in order:
        labels[node] = answers[node, labels[parent[node]] if parent[node] >= 0 else 0]


@compiled(nogil=True)
def _relabel_groups(problem: Problem, arcs: Arcs, labels: np.ndarray) -> None:
    group, members = np.full(len(labels), -1), np.empty(len(labels), np.int64)
    totals = np.empty(problem.unary.shape[1])
    for seed in range(len(labels)):
        if group[seed] >= 0:
            continue
        group[seed], members[0], visited, size = seed, seed, 0, 1
        totals[:] = 0
        while visited < size:
            node, visited = members[visited], visited + 1
            for label in range(len(totals)):
                totals[label] += problem.unary[node, label]
            for arc in range(arcs.starts[node], arcs.starts[node + 1]):
                other = arcs.neighbour[arc]
                if group[other] < 0 and labels[other] == labels[seed]:
                    group[other], members[size], size = seed, other, size + 1
                inside = group[other] == seed  # such an edge is met from both its ends
                for label in range(len(totals)):
                    cost = _cost(problem, arcs, arc, label, label if inside else labels[other])
                    totals[label] += cost / 2 if inside else cost
        best = totals.argmin()
        if totals[best] < totals[labels[seed]]:
            for node in members[:size]:
                labels[node] = best
