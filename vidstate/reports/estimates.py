"""A summary's numbers and remarks, the same in a terminal, a notebook and a report."""

import numpy as np
import pandas as pd

from vidstate.inference.uncertainty.analysis import Analysis
from vidstate.inference.uncertainty.delta_method import BOUNDARY, UNIDENTIFIED
from vidstate.models.wording import printable

SHORTFALL = 0.005  # nats, which can be a tenth of a standard error
EXPLANATIONS = {
    BOUNDARY: "A parameter on a boundary has no standard error, and is taken as known in working out the rest.",
    UNIDENTIFIED: (
        "A parameter that is not identified can move, perhaps with others, at no cost in likelihood, as when one level "
        "of an input never sees a move. Do not report its value; simplify the model."
    ),
}


def shown(analysis: Analysis, table: pd.DataFrame) -> pd.DataFrame:
    """Each row is rounded to three digits of its standard error."""
    ends = (f"{(1 + sign * analysis.delta.level) / 2 * 100:.4g}%" for sign in (-1, 1))
    rows = [[*_rounded(*row), row[-1]] for row in table.itertuples(index=False)]
    return pd.DataFrame(rows, [printable(name) for name in table.index], ["estimate", "standard error", *ends, ""])


def _rounded(estimate: float, error: float, low: float, high: float, note: str) -> list[str]:
    if not error > 0:
        return ["0" if note == BOUNDARY and abs(estimate) < 1e-8 else f"{estimate:.4g}", "", "", ""]
    places = 2 - int(np.floor(np.log10(error)))
    is_plain = -4 < places < 7 and max(abs(low), abs(high)) < 1e12
    digits = max(3, places + int(np.floor(np.log10(max(abs(estimate), error)))) + 1)
    numbers = ((estimate, digits), (error, 3), (low, digits), (high, digits))
    return [f"{value:.{max(places, 0)}f}" if is_plain else f"{value:.{own}g}" for value, own in numbers]


def remarks(analysis: Analysis) -> list[str]:
    notes, model = {*analysis.table["note"], *analysis.derived["note"]}, analysis.fit.model
    found = [text for note, text in EXPLANATIONS.items() if note in notes]
    if (rise := analysis.delta.covariance.rise) > SHORTFALL:
        found.append(
            f"The likelihood is nearly flat here, and its maximum is {rise:.2g} higher. The errors and notes are those "
            "at the maximum; a fit with a smaller tolerance gets nearer to it."
        )
    if model.priors or vars(model).get("stickiness"):
        found.append("The model has priors, so the errors are those of a normal approximation to its posterior.")
    if getattr(model, "centre", None) is not None:
        found.append("Probabilities of states are at the centre of the inputs; effects are log-odds for one unit more.")
    return [*found, *analysis.fit.remarks]


def as_text(analysis: Analysis) -> str:
    table = shown(analysis, pd.concat([part for part in (analysis.table, analysis.derived) if len(part)]))
    lines = [line.rstrip() for line in table.to_string().splitlines()]
    if len(analysis.derived):
        lines.insert(1 + len(analysis.table), "\nExpected rows in a visit, and long-run shares:")
    return analysis.fit.described("\n".join(lines), remarks(analysis))
