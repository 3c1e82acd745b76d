"""The report of a sweep: its criteria, and the best fit's states and transitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from vidstate.inference.data.reading import Source, read
from vidstate.inference.queries.posteriors import path_of
from vidstate.inference.sweep import Comparison
from vidstate.reports.criteria import cautions, criteria, runner_up, shown_rows
from vidstate.reports.decoded import CLOSE_UP_ROWS, POINTS, Decoded
from vidstate.reports.page import PALETTE, colour, embed, figure, render, shortened

MAX_LISTED_STATES = 20  # the transitions of more are a picture, not a table
LINEAR_RANGE = 10  # differences in a criterion are read closely up to here, and by magnitude beyond
TITLES = {"bic": "BIC", "aic": "AIC", "icl": "ICL", "held_out": "Held-out log-likelihood"}


def report(
    comparison: Comparison, title: str = "Orders compared by BIC", notes: Sequence[str] = (), has_summary: bool = False
) -> str:
    decoded = decoded_best(comparison)
    length, model = len(decoded.path), comparison.best.model
    transitions = getattr(model, "transitions", None)
    is_large = transitions is not None and len(transitions) > MAX_LISTED_STATES
    return render(
        "sweep.html",
        **_summary(comparison),
        title=title,
        notes=[*notes, *comparison.best.notes],
        has_summary=has_summary,
        runner_up=runner_up(comparison),
        decoded=decoded,
        colours=len(PALETTE),
        overview=decoded.draw(range(length)),
        close_up=decoded.draw(decoded.busiest(CLOSE_UP_ROWS)) if length > POINTS else None,
        transitions=transitions,
        transitions_plot=_draw_transitions(np.asarray(transitions)) if is_large else None,
        weights=getattr(model, "weights", None),
    )


def decoded_best(comparison: Comparison) -> Decoded:
    best = comparison.best
    data = read(best.model, Source(comparison.data, comparison.inputs, comparison.labels, comparison.by))
    return Decoded.of(data, path_of(best.model, data), best.order)


def notebook_view(comparison: Comparison) -> str:
    """The criteria alone, as a fragment that leaves the notebook's own style as it is."""
    return render("sweep_notebook.html", **_summary(comparison))


def _summary(comparison: Comparison) -> dict[str, Any]:
    return {
        "best": comparison.best,
        "cautions": cautions(comparison),
        "rows": shown_rows(comparison),
        "criteria_plot": _draw_criteria(criteria(comparison)),
    }


def _draw_criteria(table: pd.DataFrame) -> str:
    table = table.assign(held_out=-table["held_out"]).replace([np.inf, -np.inf], np.nan)
    names = [name for name in TITLES if table[name].notna().any()]
    with figure(11, 3.4) as drawing:
        panels = drawing.subplots(1, len(names), squeeze=False)[0]
        for name, panel in zip(names, panels, strict=True):
            _draw_criterion(panel, table.assign(distance=table[name] - table[name].min()))
            panel.set_title(TITLES[name], loc="left", fontweight="bold")
        panels[0].set_ylabel("distance from the best")
        variants = [shortened(name) for name in table["model"].unique()]
        if len(variants) > 1:
            drawing.legend(panels[0].lines, variants, loc="outside lower center", ncols=min(len(variants), 5))
        return embed(drawing)


def _draw_criterion(axes: Axes, table: pd.DataFrame) -> None:
    for index, (_, fits) in enumerate(table.groupby("model", sort=False)):
        fits = fits.sort_values("order")
        axes.plot(fits["order"], fits["distance"], "o-", color=colour(index), markersize=4, linewidth=1.4)
    axes.scatter(table["order"][table["distance"].idxmin()], 0, s=130, facecolors="none", edgecolors="#1c232b")
    axes.set_yscale("symlog", linthresh=LINEAR_RANGE)
    axes.set_ylim(-LINEAR_RANGE / 5, 1.5 * max(table["distance"].max(), LINEAR_RANGE))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", color="#eef1f4")
    axes.set_xlabel("order")


def _draw_transitions(transitions: np.ndarray) -> str:
    with figure(7, 6) as drawing:
        axes = drawing.subplots()
        drawing.colorbar(axes.imshow(transitions, cmap="Blues", norm=PowerNorm(0.5, 0, 1)), label="probability")
        axes.set(xlabel="to state", ylabel="from state")
        return embed(drawing)
