"""The report of one fit: its estimates, and plots by which to judge it."""

from collections.abc import Sequence
from typing import Any

from vidstate.inference.queries.posteriors import path_of, posterior_of
from vidstate.inference.uncertainty.analysis import Analysis
from vidstate.reports.decoded import CLOSE_UP_ROWS, POINTS, Decoded
from vidstate.reports.densities import draw_densities
from vidstate.reports.effects import draw_effects
from vidstate.reports.estimates import remarks, shown
from vidstate.reports.page import render
from vidstate.reports.residual_plots import draw_residuals


def report(analysis: Analysis, title: str | None = None, notes: Sequence[str] = ()) -> str:
    model, data = analysis.fit.model, analysis.data
    decoded = Decoded.of(data, path_of(model, data), analysis.fit.order)
    length = len(decoded.path)
    is_scattered = model.independent and len(decoded.names) > 1
    return render(
        "summary.html",
        **_numbers(analysis, notes),
        title=title or analysis.fit.label,
        decoded=decoded,
        densities=draw_densities(analysis, posterior_of(model, data), decoded),
        is_scattered=is_scattered,
        states=decoded.scatter() if is_scattered else decoded.draw(range(length)),
        close_up=decoded.draw(decoded.busiest(CLOSE_UP_ROWS)) if length > POINTS and not model.independent else None,
        residuals=draw_residuals(analysis, decoded),
        effects=draw_effects(analysis),
    )


def notebook_view(analysis: Analysis) -> str:
    """The numbers alone, as a fragment that leaves the notebook's own style as it is."""
    return render("summary_notebook.html", **_numbers(analysis, ()))


def _numbers(analysis: Analysis, notes: Sequence[str]) -> dict[str, Any]:
    return {
        "fit": analysis.fit,
        "level": analysis.delta.level,
        "table": shown(analysis, analysis.table),
        "derived": shown(analysis, analysis.derived),
        "remarks": [*remarks(analysis), *notes],
    }
