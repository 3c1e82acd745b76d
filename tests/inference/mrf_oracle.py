"""Random small MRFs, and their exact answers by enumeration."""

import itertools

import numpy as np
from scipy.special import logsumexp

from vidstate.models.mrf import MRF, Pairwise


def all_energies(mrf):
    """The energy of every labelling, with one axis for each node."""
    energies = np.zeros((mrf.n_labels,) * mrf.n_nodes)
    for labels in itertools.product(range(mrf.n_labels), repeat=mrf.n_nodes):
        energies[labels] = sum(mrf.unary[node, label] for node, label in enumerate(labels))
        for term in mrf.pairwise:
            for index, ((i, j), weight) in enumerate(zip(term.edges, term.weights, strict=True)):
                table = term.table if term.table.ndim == 2 else term.table[index]
                energies[labels] += weight * table[labels[i], labels[j]] if weight else 0
    return energies


def exact_marginals(energies):
    """The marginals and ln Z."""
    log_z = logsumexp(-energies)
    joint, axes = np.exp(-energies - log_z), range(energies.ndim)
    return np.array([joint.sum(axis=tuple(set(axes) - {node})) for node in axes]), log_z


def tree_edges(random, n_nodes):
    names = random.permutation(n_nodes)
    return random.permuted(names[[[node, random.integers(node)] for node in range(1, n_nodes)]], axis=1)


def loopy_edges(random, n_nodes):
    """Repeats, reversals and self-loops included."""
    return random.integers(n_nodes, size=(3 * n_nodes, 2))


def random_mrf(seed, make_edges, per_edge=False, n_nodes=6, n_labels=3):
    """Two asymmetric terms on the same edges, one of them reversed. Label 0 is never forbidden."""
    random = np.random.default_rng(seed)
    edges = make_edges(random, n_nodes)
    unary = random.normal(size=(n_nodes, n_labels))
    unary[:, 1:][random.random((n_nodes, n_labels - 1)) < 0.15] = np.inf
    table = random.normal(size=(len(edges), n_labels, n_labels) if per_edge else (n_labels, n_labels))
    if per_edge:
        table[:, 1:][random.random(table[:, 1:].shape) < 0.15] = np.inf
    shared = Pairwise(edges[:, ::-1], random.normal(size=len(edges)), random.normal(size=(n_labels, n_labels)))
    return MRF(unary, [Pairwise(edges, random.random(len(edges)), table), shared])
