"""Transition and long-run probabilities against each input, with bands."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.axes import Axes

from vidstate.inference.uncertainty import long_run
from vidstate.inference.uncertainty.analysis import Analysis
from vidstate.models.structures.base import Model
from vidstate.reports.page import colour, embed, figure, panels, shortened, state_legend

GRID = 40
MOST_INPUTS, MOST_STATES = 12, 7  # beyond them, inputs and transitions are not drawn


class Axis(NamedTuple):
    """One input over its range, the others being at their means."""

    name: str
    values: np.ndarray
    inputs: np.ndarray  # (GRID, inputs)
    levels: tuple | None


def draw_effects(analysis: Analysis) -> list[tuple[str, str]]:
    """A name and a figure for each input that moves the states."""
    drawn = []
    for axis in _axes(analysis)[:MOST_INPUTS] if analysis.inputs_read and analysis.fit.order > 1 else ():
        estimate, _, low, high, _ = analysis.delta.of(_probabilities, axis.inputs, low=0, high=1)
        if np.ptp(estimate, axis=0).max() < 1e-12:
            continue
        groups = estimate.shape[1]
        with figure(11, 0.5 + 2.5 * -(-groups // 4)) as drawing:
            for group, axes in enumerate(panels(drawing, groups, 4)):
                _draw_group(axes, axis, *(values[: len(axis.values), group] for values in (estimate, low, high)))
                last = "probability of each state" if analysis.fit.model.independent else "long-run shares"
                axes.set_title(f"moves from state {group}" if group < groups - 1 else last, loc="left")
            state_legend(drawing, analysis.fit.order)
            drawn.append((axis.name, embed(drawing)))
    return drawn


def _axes(analysis: Analysis) -> list[Axis]:
    inputs, schema = analysis.data.given_inputs, analysis.fit.model.schema
    named = schema.indicators if schema and schema.inputs else [(f"input {i}", None) for i in range(inputs.shape[1])]
    found = []
    for name in dict(named):
        own = [place for place, (each, _) in enumerate(named) if each == name]
        levels = schema.input_levels[schema.inputs.index(name)] if schema and schema.inputs else None
        values = (
            np.arange(min(len(levels), GRID))
            if levels
            else np.linspace(inputs[:, own].min(), inputs[:, own].max(), GRID)
        )
        grid, steps = np.tile(inputs.mean(0), (GRID, 1)), np.resize(values, (GRID, 1))
        grid[:, own] = steps == np.arange(1, len(levels)) if levels else steps
        found.append(Axis(name, values, grid, levels))
    return found


def _probabilities(model: Model, inputs: Array) -> Array:
    """(grid, groups, states): the moves from each state, and last the long-run shares."""

    def at(inputs: Array) -> Array:
        chain = long_run.at_inputs(model, inputs)
        shares = long_run.shares(chain)[None]
        is_plain = chain.moves is not None and len(chain.initial) <= MOST_STATES
        return jnp.vstack([long_run.one_step(chain), shares]) if is_plain else shares

    return jax.vmap(at)(inputs)


def _draw_group(axes: Axes, axis: Axis, estimate: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    states = estimate.shape[1]
    for state in range(states):
        if axis.levels:
            places = axis.values + 0.3 * (state - (states - 1) / 2) / states
            axes.vlines(places, low[:, state], high[:, state], color=colour(state))
            axes.plot(places, estimate[:, state], "o", color=colour(state), markersize=4)
            axes.set_xticks(axis.values, [shortened(level, 12) for level in axis.levels[:GRID]], rotation=30)
            axes.set_xlim(-0.5, len(axis.values) - 0.5)
        else:
            axes.fill_between(axis.values, low[:, state], high[:, state], color=colour(state), alpha=0.18, linewidth=0)
            axes.plot(axis.values, estimate[:, state], color=colour(state), linewidth=1.6)
    axes.set(xlabel=shortened(axis.name, 40), ylim=(-0.02, 1.02))
