"""An MRF as the solvers take it: all of its terms merged onto one laid-out graph."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from vidstate.inference.mrf.graph import Layout, lay_out
from vidstate.models.mrf import MRF, Pairwise, weighted
from vidstate.models.parameters import is_traced

MOST_SHARED_TABLES = 8  # past this, summing the tables once beats summing them for every message
NEGLIGIBLE = 100.0  # exp(-NEGLIGIBLE) is no probability at all

Piece = tuple[np.ndarray, Any, Any]  # indices among the solvers' edges, with weights and a table that point their way


class Problem(NamedTuple):
    """Edge e has the table `own[e]` or, if there are shared tables, `sum(weights[e, k] * shared[k])`.

    A table's rows are the earlier node's labels, and its entries are finite. In a batch, `unary`, `weights` and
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


def arrange(mrf: MRF) -> tuple[Problem, np.ndarray]:
    """The problem, and the number in it of each of the MRF's nodes."""
    if not isinstance(mrf, MRF):
        raise ValueError(f"expected an MRF, not {type(mrf).__name__}")
    xp: Any = jnp if is_traced(mrf) else np
    terms = [Pairwise(term.edges, term.weights, term.table) for term in mrf.pairwise]  # jit may have traced the edges
    unary = MRF(sum((_self_loops(xp, term, mrf.n_nodes) for term in terms), mrf.unary)).unary
    terms = [_without_self_loops(term) for term in terms]
    layout = lay_out(mrf.n_nodes, np.concatenate([np.zeros((0, 2), np.int64), *(term.edges for term in terms)]))
    pieces, n_edges = _oriented(terms, layout), len(layout.first)
    no_tables = np.zeros((0, mrf.n_labels, mrf.n_labels))
    if 0 < len(pieces) <= MOST_SHARED_TABLES and all(_can_share(table) for _, _, table in pieces):
        columns = xp.broadcast_arrays(*(_scatter(xp, n_edges, edges, weights, -1) for edges, weights, _ in pieces))
        tables = xp.stack(columns, axis=-1), np.stack([table for _, _, table in pieces]), no_tables
    else:
        tables = np.zeros((n_edges, 0)), no_tables, _own_tables(xp, pieces, n_edges, unary) if pieces else no_tables
    unary = xp.broadcast_to(unary, (*mrf.batch_shape, mrf.n_nodes, mrf.n_labels))
    return Problem(layout.first, layout.second, unary[..., np.argsort(layout.node), :], *tables), layout.node


def _scatter(xp: Any, size: int, index: np.ndarray, values: Any, axis: int) -> Any:
    """Add up `values` at `index` along a negative `axis`, which becomes `size` long."""
    shape = list(values.shape)
    shape[axis] = size
    where: Any = (..., index, *[slice(None)] * (-axis - 1))
    if xp is jnp:
        return jnp.zeros(shape).at[where].add(values)
    total = np.zeros(shape)
    np.add.at(total, where, values)
    return total


def _self_loops(xp: Any, term: Pairwise, n_nodes: int) -> Any:
    """An edge from a node to itself is a unary cost: the diagonal of its table."""
    loops = term.edges[:, 0] == term.edges[:, 1]
    if not loops.any():
        return 0
    diagonals = xp.diagonal(term.table if term.table.ndim == 2 else term.table[loops], axis1=-2, axis2=-1)
    return _scatter(xp, n_nodes, term.edges[loops, 0], weighted(term.weights[..., loops, None], diagonals), axis=-2)


def _without_self_loops(term: Pairwise) -> Pairwise:
    kept = term.edges[:, 0] != term.edges[:, 1]
    if kept.all():
        return term
    return Pairwise(term.edges[kept], term.weights[..., kept], term.table if term.table.ndim == 2 else term.table[kept])


def _oriented(terms: list[Pairwise], layout: Layout) -> list[Piece]:
    pieces, start = [], 0
    for term in terms:
        span = slice(start, start := start + len(term.edges))
        symmetric = _can_share(term.table) and np.array_equal(term.table, term.table.T)
        flipped = layout.flipped[span] & (not symmetric)
        for chosen, table in ((~flipped, term.table), (flipped, term.table.swapaxes(-2, -1))):
            if chosen.any():
                table = table if table.ndim == 2 else table[chosen]
                pieces.append((layout.edge[span][chosen], term.weights[..., chosen], table))
    return pieces


def _can_share(table: Any) -> bool:
    return table.ndim == 2 and not is_traced(table) and bool(np.isfinite(table).all())


def _own_tables(xp: Any, pieces: list[Piece], n_edges: int, unary: Any) -> Any:
    """One table for each edge. A forbidden pair gets a finite cost, above that of any labelling that is allowed."""
    batch = max(weights.shape[:-1] for _, weights, _ in pieces)
    parts = [weighted(weights[..., None, None], table) for _, weights, table in pieces]
    costs = xp.concatenate([xp.broadcast_to(part, (*batch, *part.shape[-3:])) for part in parts], axis=-3)
    penalty = NEGLIGIBLE + 2 * (_greatest_total(xp, unary, axis=-1) + _greatest_total(xp, costs, axis=(-2, -1)))
    costs = xp.where(xp.isinf(costs), lax.stop_gradient(penalty) if xp is jnp else penalty, costs)
    return _scatter(xp, n_edges, np.concatenate([edges for edges, _, _ in pieces]), costs, axis=-3)


def _greatest_total(xp: Any, costs: Any, axis: int | tuple[int, ...]) -> Any:
    return xp.where(xp.isinf(costs), 0, xp.abs(costs)).max(axis=axis).sum(axis=-1).max()
