"""Pairwise Markov random fields: a cost for each label of each node, and terms that cost pairs of labels."""

from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from vidstate.models.parameters import is_traced, namespace

MAX_LABELS = 4096  # one table of this many labels takes 128 MB


def _as_floats(values: Any) -> Any:
    return namespace(values).asarray(values, dtype=float)


def _as_edges(edges: Any) -> np.ndarray:
    if is_traced(edges):
        raise ValueError("edges cannot be traced: keep them in a NumPy array outside the transformed function")
    edges = np.asarray(edges)
    if edges.size == 0:
        return np.zeros((0, 2), np.int64)
    if edges.ndim != 2 or edges.shape[1] != 2:
        raise ValueError(f"edges must have the shape (edges, 2), not {edges.shape}")
    is_whole = edges.dtype.kind == "f" and np.all(np.isfinite(edges) & (edges == np.round(edges)))
    if edges.dtype.kind not in "iu" and not is_whole:
        raise ValueError("edges must be whole numbers: the indices of their two nodes")
    return edges.astype(np.int64)


def _check_costs(costs: Any, name: str) -> None:
    if is_traced(costs) or costs.min(initial=0) > -np.inf:
        return
    for fault, found in (("NaN", np.isnan(costs)), ("-inf", np.isneginf(costs))):
        if found.any():
            raise ValueError(f"{name} has a cost of {fault} at {np.argwhere(found)[0].tolist()}")


def weighted(weights: Any, costs: Any) -> Any:
    """weights * costs, where a weight of zero switches off even an infinite cost."""
    xp = namespace(weights, costs)
    forbidden = xp.isinf(costs)
    return xp.where(forbidden & (weights != 0), xp.inf, weights * xp.where(forbidden, 0, costs))


class Pairwise(eqx.Module):
    """One term of an energy: edge `(i, j)` costs `weight * table[x_i, x_j]`.

    `edges` is (m, 2). `weights` is a number, (m,), or (batch, m) for many problems on one graph. `table` is (c, c),
    shared by all edges, or (m, c, c). It need not be symmetric, and `inf` forbids a pair of labels.
    """

    edges: np.ndarray
    weights: np.ndarray
    table: np.ndarray

    def __init__(self, edges: ArrayLike, weights: ArrayLike, table: ArrayLike) -> None:
        self.edges = _as_edges(edges)
        self.table = _as_floats(table)
        given = _as_floats(weights)
        self.weights = given * np.ones(len(self.edges)) if given.ndim == 0 else given

    def __check_init__(self) -> None:
        count, shape = len(self.edges), self.table.shape
        if self.weights.ndim > 2 or self.weights.shape[-1] != count:
            raise ValueError(f"{count} edges need weights of the shape ({count},), not {self.weights.shape}")
        if len(shape) < 2 or shape[-1] != shape[-2] or shape[:-2] not in ((), (count,)):
            raise ValueError(f"{count} edges need a table of the shape (c, c) or ({count}, c, c), not {shape}")
        _check_costs(self.table, "the table")
        if is_traced(self):
            return
        if not np.isfinite(self.weights).all():
            raise ValueError("an edge's weight is NaN or infinite; to forbid labels, put inf in the table")
        if np.any((self.weights < 0) & np.isinf(self.table).any(axis=(-2, -1))):
            raise ValueError("an edge with a negative weight has inf in its table, which makes a cost of -inf")

    def energy(self, labels: np.ndarray) -> Any:
        """This term's share of `MRF.energy`."""
        first, second = labels[..., self.edges[:, 0]], labels[..., self.edges[:, 1]]
        table = jnp.asarray(self.table) if is_traced(labels) else self.table
        costs = table[first, second] if table.ndim == 2 else table[np.arange(len(table)), first, second]
        return weighted(self.weights, costs).sum(axis=-1)


class MRF(eqx.Module):
    """The energy of a labelling x: the sum of `unary[i, x_i]` over nodes, plus every `Pairwise` term.

    `unary` is (nodes, labels), or (batch, nodes, labels) for many problems on one graph. `inf` forbids a label, and so
    pads the smaller domains. Repeated and reversed edges add.
    """

    unary: np.ndarray
    pairwise: tuple[Pairwise, ...]

    def __init__(self, unary: ArrayLike, pairwise: Iterable[Pairwise] | Pairwise = ()) -> None:
        self.unary = _as_floats(unary)
        self.pairwise = (pairwise,) if isinstance(pairwise, Pairwise) else tuple(pairwise)

    def __check_init__(self) -> None:
        if self.unary.ndim not in (2, 3) or self.unary.size == 0:
            raise ValueError(f"unary must have the shape (nodes, labels), with one or more of each: {self.unary.shape}")
        if self.n_labels > MAX_LABELS:
            raise ValueError(f"{self.n_labels:,} labels are more than the limit of {MAX_LABELS:,}")
        _check_costs(self.unary, "unary")
        if not is_traced(self.unary) and (stuck := np.isinf(self.unary).all(axis=-1)).any():
            raise ValueError(f"every label of node {np.argwhere(stuck)[0, -1]} is forbidden")
        for term in self.pairwise:
            self._check_term(term)
        if len(sizes := self._batch_shapes()) > 1:
            raise ValueError(f"unary and weights disagree on the size of the batch: {sorted(sizes)}")

    def _check_term(self, term: Pairwise) -> None:
        if not isinstance(term, Pairwise):
            raise ValueError(f"pairwise must hold Pairwise terms, not {type(term).__name__}")
        if term.table.shape[-1] != self.n_labels:
            raise ValueError(f"a table has {term.table.shape[-1]} labels, but unary has {self.n_labels}")
        if (outside := (term.edges < 0) | (term.edges >= self.n_nodes)).any():
            edge = tuple(term.edges[outside.any(axis=1)][0].tolist())
            raise ValueError(f"edge out of range: {edge} with {self.n_nodes} nodes")

    def _batch_shapes(self) -> set[tuple[int, ...]]:
        return {self.unary.shape[:-2], *(term.weights.shape[:-1] for term in self.pairwise)} - {()}

    @property
    def n_nodes(self) -> int:
        return self.unary.shape[-2]

    @property
    def n_labels(self) -> int:
        return self.unary.shape[-1]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """`(batch,)` for many problems on one graph, and `()` for one."""
        return max(self._batch_shapes(), default=())

    def energy(self, labels: ArrayLike) -> Any:
        """The energy of `labels`, whose shape is (nodes,) or (batch, nodes)."""
        chosen: Any = labels if is_traced(labels) else np.asarray(labels)
        if chosen.shape[-1:] != (self.n_nodes,) or chosen.dtype.kind not in "iu":
            raise ValueError(f"labels must be {self.n_nodes} integers, not {chosen.dtype} of the shape {chosen.shape}")
        if not is_traced(chosen) and np.any((chosen < 0) | (chosen >= self.n_labels)):
            raise ValueError(f"labels must lie between 0 and {self.n_labels - 1}")
        unary = (
            namespace(self, labels)
            .where(chosen[..., None] == np.arange(self.n_labels), self.unary, 0)
            .sum(axis=(-2, -1))
        )
        return unary + sum(term.energy(chosen) for term in self.pairwise)
