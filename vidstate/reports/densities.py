"""Each state's fitted distribution, drawn over the data."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.axes import Axes
from numpyro.distributions import Distribution

from vidstate.inference.data.batch import pack
from vidstate.inference.runtime.jax_calls import precision, to_numpy
from vidstate.inference.uncertainty.analysis import Analysis
from vidstate.models.constraints import wrapped
from vidstate.models.emissions.base import AnyEmission
from vidstate.models.emissions.rows import Rows
from vidstate.reports.decoded import Decoded
from vidstate.reports.page import GREY, INK, colour, embed, figure, panels, shortened, state_legend

GRID = 160  # values at which densities are taken
SAMPLE = 512  # rows over which they are averaged, where they vary
MOST_BARS = 30
TAIL = 0.005  # of the cells, that an axis may leave out at each end


def draw_densities(analysis: Analysis, posterior: np.ndarray, decoded: Decoded) -> str:
    data = analysis.data
    grids = np.tile(np.nan_to_num(data.x[data.seen.argmax()]), (GRID, 1))
    shown = [_shown_cells(data.x[:, column], analysis.kinds[column]) for column in decoded.columns]
    for column, (_, grid) in zip(decoded.columns, shown, strict=True):
        grids[:, column] = np.resize(grid, GRID)
    usable = np.flatnonzero(data.seen)
    rows = usable if len(usable) <= SAMPLE else np.random.default_rng(0).choice(usable, SAMPLE, replace=False)
    emission = analysis.delta.coordinates.model.emission
    # Each state's rows in the sample stand for all of its rows.
    weights = posterior[rows] / np.maximum(posterior[rows].sum(0), 1e-300)
    with precision():
        densities = to_numpy(_averaged(emission, pack(data, emission.reach()).rows.take(rows), weights, grids))
    with figure(11, 0.5 + 2.7 * -(-len(shown) // 3)) as drawing:
        for place, axes in enumerate(panels(drawing, len(shown), 3)):
            column, (cells, grid) = decoded.columns[place], shown[place]
            shares = posterior[~np.isnan(data.x[:, column])].mean(0)
            curves = densities[: len(grid), :, column] * shares
            _draw_column(axes, cells, grid, curves, analysis.kinds[column], decoded.levels[place])
            axes.set_title(shortened(decoded.names[place]), loc="left")
        state_legend(drawing, analysis.fit.order, {"all states": INK, "data": GREY})
        return embed(drawing)


def _is_discrete(kind: str) -> bool:
    return kind in ("category", "count", "share")


def _shown_cells(cells: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """A column's observed cells, and the values at which to draw."""
    cells = cells[~np.isnan(cells)]
    if kind == "angle":
        return wrapped(cells), np.linspace(-np.pi, np.pi, GRID)
    if kind == "category":
        return cells, np.unique(cells)[:GRID]
    low, high = np.quantile(cells, [TAIL, 1 - TAIL], method="nearest")
    low, high = max(cells.min(), low - (high - low) / 4), min(cells.max(), high + (high - low) / 4)
    if _is_discrete(kind):
        return cells, np.unique(np.linspace(low, high, GRID).round())
    edges = (
        np.linspace(low, high, GRID + 1) if high > low else low + np.linspace(-1, 1, GRID + 1) * (abs(low) or 1) / 100
    )
    return cells, (edges[1:] + edges[:-1]) / 2


def _draw_column(axes: Axes, cells: np.ndarray, grid: np.ndarray, curves: np.ndarray, kind: str, levels: Any) -> None:
    if _is_discrete(kind) and (len(grid) <= MOST_BARS or kind == "category"):
        places = np.arange(len(grid)) if kind == "category" else grid
        axes.bar(places - 0.2, [np.mean(cells.round() == value) for value in grid], 0.4, color=GREY)
        for state, (curve, top) in enumerate(zip(curves.T, curves.cumsum(1).T, strict=True)):
            axes.bar(places + 0.2, curve, 0.4, top - curve, color=colour(state))
        if len(grid) <= MOST_BARS / 2:
            names = [shortened(levels[int(code)], 14) if levels else f"{code:g}" for code in grid]
            axes.set_xticks(places, names, rotation=30 * (len("".join(names)) > 36))
        axes.set_ylabel("probability")
        return
    bins = int(np.clip(2 * len(cells) ** 0.5, 10, 60))
    if _is_discrete(kind):
        edges = np.arange(grid[0] - 0.5, grid[-1] + 1, max(1, round((grid[-1] - grid[0]) / bins)))
    else:
        edges = np.linspace(1.5 * grid[0] - grid[1] / 2, 1.5 * grid[-1] - grid[-2] / 2, bins + 1)
    drawn = cells[cells != 0] if kind == "inflated" else cells
    heights = np.histogram(drawn, edges)[0] / len(cells) / np.diff(edges)
    axes.stairs(heights, edges, fill=True, color=GREY)
    for state, curve in enumerate(curves.T):
        axes.plot(grid, curve, color=colour(state), linewidth=1.6)
    axes.plot(grid, curves.sum(1), color=INK, linewidth=1, linestyle="dashed")
    axes.set(ylabel="density", ylim=(0, min(axes.get_ylim()[1], 2 * heights.max() or np.inf)))
    if hidden := np.count_nonzero((cells < edges[0]) | (cells > edges[-1])) + len(cells) - len(drawn):
        axes.set_xlabel(f"{hidden:,} not shown: {'zeros, or ' * (kind == 'inflated')}beyond the axis")


@eqx.filter_jit
def _averaged(emission: AnyEmission, rows: Rows, weights: Array, grids: Any) -> Array:
    """(grid, states, columns). Each cell is moved to the grid, and its row is otherwise as it was."""

    def at(values: Array) -> Array:
        moved = rows.replace(x=jnp.broadcast_to(values, rows.x.shape), gaps=None)
        return jnp.einsum("rs,rsc->sc", weights, emission.expect(_density, moved, jax.random.key(0)))

    return jax.lax.map(at, grids)


def _density(distribution: Distribution, x: Array, key: Array) -> Array:
    """NaN, which is not drawn, where the columns have no distributions of their own."""
    if distribution.event_shape:
        return jnp.array(jnp.nan)
    x = jnp.nan_to_num(x)
    mass = jnp.exp(distribution.log_prob(x.astype(int) if distribution.support.is_discrete else x))
    return jnp.where(distribution.support(x), mass, 0)
