"""A sweep's results as a table and a verdict, the same in a terminal, a notebook and a report."""

import pandas as pd

from vidstate.inference.em.result import TROUBLES, Fit
from vidstate.inference.sweep import Comparison

CLOSE_BIC = 2.0  # a smaller difference is no evidence either way


def criteria(comparison: Comparison) -> pd.DataFrame:
    lowest = comparison.best.bic
    rows = [
        {
            "model": fit.name,
            "order": fit.order,
            "log_likelihood": fit.log_likelihood,
            "n_parameters": fit.n_parameters,
            "bic": fit.bic,
            "delta_bic": fit.bic - lowest,
            "aic": fit.aic,
            "icl": fit.icl,
            "held_out": fit.held_out,
            "status": fit.status,
            "restarts": fit.restarts,
            "agreeing": fit.agreeing,
        }
        for fit in comparison.fits
    ]
    return pd.DataFrame(rows).astype({"held_out": float})


def shown_rows(comparison: Comparison) -> list[dict[str, str]]:
    """The criteria rounded for reading, each under its heading."""
    lowest = comparison.best.bic
    return [
        {
            "model": fit.name,
            "order": str(fit.order),
            "log-likelihood": f"{fit.log_likelihood:.2f}",
            "parameters": str(fit.n_parameters),
            "BIC": f"{fit.bic:.2f}",
            "vs best": "best" if fit is comparison.best else f"+{fit.bic - lowest:.2f}",
            "AIC": f"{fit.aic:.2f}",
            "ICL": f"{fit.icl:.2f}",
            **({} if fit.held_out is None else {"held out": f"{fit.held_out:.2f}"}),
            "status": fit.status,
            "agreed": f"{fit.agreeing}/{fit.restarts}",
        }
        for fit in comparison.fits
    ]


def runner_up(comparison: Comparison) -> Fit | None:
    best = comparison.best
    return min((fit for fit in comparison.fits if fit is not best), key=lambda fit: fit.bic, default=None)


def cautions(comparison: Comparison) -> list[str]:
    """Reasons not to take the lowest BIC at its word."""
    best, second = comparison.best, runner_up(comparison)
    found = []
    if comparison.best_at_edge:
        is_largest = all(fit.order <= best.order for fit in comparison.fits)
        found.append(f"The best order is at the edge of the range: try {'more' if is_largest else 'fewer'} states.")
    if second and second.bic - best.bic < CLOSE_BIC:
        found.append(f"It is close: the BIC of {second.label} is only {second.bic - best.bic:.2f} higher.")
    if best.status in TROUBLES:
        found.append(f"The best fit {TROUBLES[best.status]}")
    if best.agreeing == 1 < best.restarts:
        found.append(f"Only one of {best.restarts} restarts reached the best fit: more restarts may find a better one.")
    return found
