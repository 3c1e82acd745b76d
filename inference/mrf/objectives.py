"""What a fit of an MRF's weights maximises for one example: the likelihood of its labels, or the pseudo-likelihood.

Each has a part that JAX differentiates, from the MRF to some arrays, and a part on the host that scores those.
"""

from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from vidstate.inference.mrf.elimination import Buckets
from vidstate.inference.mrf.problem import Problem, add_up, arrange, dense_tables, with_tables
from vidstate.models.mrf import MRF, weighted
from vidstate.models.parameters import safe_logsumexp

UNKNOWN = -1


class Objective(Protocol):
    n_nodes: int  # whose labels it scores

    def arrays(self, mrf: MRF) -> Any: ...

    def score(self, arrays: Any) -> tuple[float, Any]:
        """The log-likelihood, and its slopes with respect to the arrays."""


def objective_for(mrf: MRF, labels: np.ndarray) -> Objective:
    """`labels` are (labellings, nodes): one for each problem of a batch, or any number for a single problem."""
    problem, node = arrange(mrf)
    plan = Buckets.of(problem)
    return Likelihood(problem, plan, labels[:, np.argsort(node)]) if plan else PseudoLikelihood(mrf, labels)


class Likelihood:
    """Nodes with no label are summed out."""

    def __init__(self, problem: Problem, plan: Buckets, labels: np.ndarray) -> None:
        self._ends, self._plan = (problem.first, problem.second), plan
        self._labels = labels[:, None] if problem.unary.ndim == 3 else labels[None]  # by problem
        self.n_nodes = int(np.sum(labels != UNKNOWN))

    def arrays(self, mrf: MRF) -> Any:
        problem = arrange(mrf)[0]
        tables = dense_tables(problem)
        return tuple(
            jnp.broadcast_to(costs, (len(self._labels), *costs.shape[-axes:]))
            for costs, axes in ((problem.unary, 2), (tables, 3))
        )

    def score(self, arrays: Any) -> tuple[float, Any]:
        totals, nodes, edges = zip(*map(self._score, *arrays, self._labels), strict=True)
        return sum(totals), (np.stack(nodes), np.stack(edges))

    def _score(self, unary: np.ndarray, tables: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """A slope is how often the model expects a label or a pair, less how often the labels have it."""
        (first, second), is_whole = self._ends, (labels != UNKNOWN).all(axis=1)
        free = self._plan.marginals(with_tables(first, second, unary, tables), of_edges=True)
        whole = labels[is_whole]
        at_nodes, at_edges = (np.arange(len(unary)), whole), (np.arange(len(tables)), whole[:, first], whole[:, second])
        total = -unary[at_nodes].sum() - tables[at_edges].sum() - len(labels) * free.log_partition
        nodes, edges = len(labels) * free.nodes, len(labels) * free.edges
        np.subtract.at(nodes, at_nodes, 1)
        np.subtract.at(edges, at_edges, 1)
        for partial in labels[~is_whole, :, None]:
            clamped = np.where((partial == UNKNOWN) | (partial == np.arange(unary.shape[1])), unary, np.inf)
            given = self._plan.marginals(with_tables(first, second, clamped, tables), of_edges=True)
            total, nodes, edges = total + given.log_partition, nodes - given.nodes, edges - given.edges
        return float(total), nodes, edges


class PseudoLikelihood:
    """Each node's label given its neighbours' (Besag, 1975), for the nodes where all of those are known."""

    def __init__(self, mrf: MRF, labels: np.ndarray) -> None:
        edges = np.concatenate([np.zeros((0, 2), int), *(term.edges for term in mrf.pairwise)])
        is_unknown = labels == UNKNOWN
        beside = add_up(mrf.n_nodes, edges.ravel(), 1.0 * is_unknown[:, edges[:, ::-1].ravel()], axis=-1)
        self._is_scored, self._labels = ~is_unknown & (beside == 0), np.maximum(labels, 0)
        self.n_nodes = int(self._is_scored.sum())

    def arrays(self, mrf: MRF) -> Any:
        labels, costs = self._labels, jnp.asarray(mrf.unary)
        for term in mrf.pairwise:
            table, (first, second) = jnp.asarray(term.table), term.edges.T
            own, is_loop = (np.arange(len(first)),) if table.ndim == 3 else (), first == second
            for near, far, oriented in ((first, second, table.swapaxes(-2, -1)), (second, first, table)):
                rows = oriented[(*own, labels[:, far])]
                if is_loop.any():  # which is met from both of its ends
                    rows = jnp.where(is_loop[:, None], table.diagonal(axis1=-2, axis2=-1) / 2, rows)
                pulls = weighted(term.weights[..., None], rows)
                costs = costs + add_up(mrf.n_nodes, near, pulls, axis=-2)
        costs = jnp.broadcast_to(costs, (*labels.shape, mrf.n_labels))
        chosen = jnp.take_along_axis(costs, labels[..., None], axis=-1)[..., 0]
        return jnp.where(self._is_scored, -chosen - safe_logsumexp(-costs, axis=-1), 0).sum()

    def score(self, arrays: Any) -> tuple[float, Any]:
        return float(arrays), jax.tree.map(np.ones_like, arrays)
