"""An MRF as the solvers take it: all of its terms merged onto one laid-out graph."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from scipy import sparse

from vidstate.inference.mrf.graph import NodeOrder, lay_out
from vidstate.models.mrf import MRF, Pairwise, weighted
from vidstate.models.parameters import is_traced, namespace

MOST_SHARED_TABLES = 8  # past this, summing the tables once beats summing them for every message
NEGLIGIBLE = 100.0  # exp(-NEGLIGIBLE) is no probability at all

Piece = tuple[np.ndarray, Any, Any]  # indices among the solvers' edges, with weights and a table that point their way


class Problem(NamedTuple):
    """Edge e has the table `own[e]` or, if there are shared tables, `sum(weights[e, k] * shared[k])`.

    A table's rows are the earlier node's labels, and only `own` may hold inf. In a batch, `unary`, `weights` and
    `own` each lead with a further axis if they differ between problems.
    """

    first: Any  # (edges,)
    second: Any
    unary: Any  # (nodes, c), where inf forbids a label
    weights: Any  # (edges, k)
    shared: Any  # (k, c, c)
    own: Any  # (edges, c, c), or (0, c, c)

    def batch_axes(self) -> "Problem":
        """The `in_axes` that map a function over the batch."""
        axes = (0 if values.ndim > rank else None for values, rank in zip(self, (1, 1, 2, 2, 3, 3), strict=True))
        return Problem(*axes)

    def member(self, index: tuple[int, ...]) -> "Problem":
        """One problem of the batch."""
        pairs = zip(self, self.batch_axes(), strict=True)
        return Problem(
            *(np.require(values if axis is None else values[index], None, ["C", "W"]) for values, axis in pairs)
        )


def checked(mrf: MRF) -> MRF:
    """The MRF declared anew, since JAX rebuilds a module without its checks and casts."""
    if not isinstance(mrf, MRF):
        raise ValueError(f"expected an MRF, not {type(mrf).__name__}")
    return MRF(mrf.unary, [Pairwise(term.edges, term.weights, term.table) for term in mrf.pairwise])


def arrange(mrf: MRF) -> tuple[Problem, np.ndarray]:
    """The problem, and the number in it of each of the MRF's nodes."""
    xp, unary, terms = namespace(mrf), mrf.unary, []
    for given in mrf.pairwise:
        unary, term = _without_self_loops(unary, given)
        terms.append(term)
    layout = lay_out(mrf.n_nodes, [term.edges for term in terms])
    pieces, n_edges = _oriented(terms, layout), len(layout.first)
    no_tables = np.zeros((0, mrf.n_labels, mrf.n_labels))
    if 0 < len(pieces) <= MOST_SHARED_TABLES and all(_can_share(table) for _, _, table in pieces):
        columns = xp.broadcast_arrays(*(add_up(n_edges, edges, weights, axis=-1) for edges, weights, _ in pieces))
        tables = xp.stack(columns, axis=-1), np.stack([table for _, _, table in pieces]), no_tables
    else:
        tables = np.zeros((n_edges, 0)), no_tables, _own_tables(pieces, n_edges) if pieces else no_tables
    unary = xp.broadcast_to(unary, (*mrf.batch_shape, mrf.n_nodes, mrf.n_labels))
    return Problem(layout.first, layout.second, unary.take(np.argsort(layout.node), axis=-2), *tables), layout.node


def finite(problem: Problem) -> Problem:
    """For message passing. A forbidden pair gets a finite cost, above that of any labelling that is allowed."""
    if not is_traced(problem.own) and problem.own.max(initial=0) < np.inf:
        return problem
    xp, own = namespace(problem), problem.own
    penalty = NEGLIGIBLE + 2 * (_greatest_total(problem.unary, axis=-1) + _greatest_total(own, axis=(-2, -1)))
    return problem._replace(own=xp.where(xp.isinf(own), held_constant(penalty), own))


def dense_tables(problem: Problem) -> Any:
    """(edges, c, c), after any batch's axis."""
    if not len(problem.shared):
        return problem.own
    return (problem.weights[..., None, None] * problem.shared).sum(axis=-3)


def with_tables(first: np.ndarray, second: np.ndarray, unary: np.ndarray, tables: np.ndarray) -> Problem:
    return Problem(first, second, unary, np.zeros((len(first), 0)), tables[:0], tables).member(())


def band(problem: Problem) -> tuple[np.ndarray, int]:
    """For each edge a ceiling on its table, which it meets wherever two labels differ by more than the reach.

    A message along a Potts or truncated table then needs only the entries near the diagonal.
    """
    if not len(problem.shared) or problem.weights.min() < 0:
        return np.full(len(problem.first), np.inf), problem.unary.shape[1]
    highest = problem.shared.max(axis=(1, 2))
    _, rows, columns = np.nonzero(problem.shared < highest[:, None, None])
    return np.einsum("ek,k->e", problem.weights, highest), int(np.abs(rows - columns).max(initial=0))


def held_constant(values: Any) -> Any:
    return lax.stop_gradient(values) if is_traced(values) else values


def add_up(size: int, index: np.ndarray, values: Any, axis: int) -> Any:
    """The totals of `values` at `index` along an `axis`, which becomes `size` long."""
    xp = namespace(values)
    rows = xp.moveaxis(values, axis, 0)
    if xp is np:
        adder = sparse.csc_array((np.ones(len(index)), index, np.arange(len(index) + 1)), (size, len(index)))
        totals = (adder @ rows.reshape(len(rows), math.prod(rows.shape[1:]))).reshape(size, *rows.shape[1:])
    else:
        totals = jax.ops.segment_sum(rows, index, size)
    return xp.moveaxis(totals, 0, axis)


def _without_self_loops(unary: Any, term: Pairwise) -> tuple[Any, Pairwise]:
    """An edge from a node to itself is a unary cost: the diagonal of its table."""
    loops = term.edges[:, 0] == term.edges[:, 1]
    if not loops.any():
        return unary, term
    own_loops, others = (term.table, term.table) if term.table.ndim == 2 else (term.table[loops], term.table[~loops])
    costs = weighted(term.weights[..., loops, None], own_loops.diagonal(axis1=-2, axis2=-1))
    nodes = MRF(unary + add_up(unary.shape[-2], term.edges[loops, 0], costs, axis=-2))  # one may have no label left
    return nodes.unary, Pairwise(term.edges[~loops], term.weights[..., ~loops], others)


def _oriented(terms: list[Pairwise], layout: NodeOrder) -> list[Piece]:
    pieces = []
    for term, (edge, flipped) in zip(terms, layout.places, strict=True):
        if _can_share(term.table) and np.array_equal(term.table, term.table.T):
            pieces.append((edge, term.weights, term.table))
            continue
        for way, table in ((~flipped, term.table), (flipped, term.table.swapaxes(-2, -1))):
            chosen = np.flatnonzero(way)
            pieces.append((edge[chosen], term.weights[..., chosen], table if table.ndim == 2 else table[chosen]))
    return [piece for piece in pieces if len(piece[0])]


def _can_share(table: Any) -> bool:
    return table.ndim == 2 and not is_traced(table) and bool(np.isfinite(table).all())


def _own_tables(pieces: list[Piece], n_edges: int) -> Any:
    xp, batch = namespace(pieces), max(weights.shape[:-1] for _, weights, _ in pieces)
    parts = [weighted(weights[..., None, None], table) for _, weights, table in pieces]
    costs = xp.concatenate([xp.broadcast_to(part, (*batch, *part.shape[-3:])) for part in parts], axis=-3)
    return add_up(n_edges, np.concatenate([edges for edges, _, _ in pieces]), costs, axis=-3)


def _greatest_total(costs: Any, axis: int | tuple[int, ...]) -> Any:
    xp = namespace(costs)
    return xp.where(xp.isinf(costs), 0, xp.abs(costs)).max(axis=axis).sum(axis=-1).max()
