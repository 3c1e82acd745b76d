"""Whether variants' likelihoods are on one scale, without which no criterion can rank them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vidstate.inference.data.sequences import Data
from vidstate.inference.em.fitter import Fitter
from vidstate.inference.em.result import Fit
from vidstate.inference.queries.posteriors import score
from vidstate.tables.names import listing

SCALES = {
    "share": "takes each row's total as given",
    "inflated": "gives a zero a probability",
    "composition": "keeps each row's sum at 1",
}
MASSES = ("category", "count", "share")


def refuse_unlike(fitters: Mapping[Any, Fitter]) -> None:
    """Before any fit: variants that describe other columns, or other things about them."""
    for (name, fitter), (other_name, other) in itertools.permutations(fitters.items(), 2):
        own, others, data = _by_column(fitter), _by_column(other), fitter.datasets[0]
        unlike = f"cannot compare the likelihoods of `{name}` and `{other_name}`"
        if own.keys() != others.keys():
            raise ValueError(f"{unlike}: the first describes {listing(own)}, and the second {listing(others)}")
        for index, (column, kind) in enumerate(own.items()):
            is_special = kind in SCALES and others[column] != kind and _shows(kind, data, index, fitter)
            if is_special and not (kind == "inflated" and others[column] in MASSES):
                raise ValueError(f"{unlike}: in {data.column(index)}, only the first {SCALES[kind]}. Sweep each alone")


def refuse_flattered_best(fits: Sequence[Fit], fitters: Sequence[Fitter]) -> None:
    """A density can peak on whole numbers without bound, so it must still win when they are spread over their steps.

    That likelihood is a lower bound on the probability that the density gives to the rounded values.
    """
    best, fitter = min(zip(fits, fitters, strict=True), key=lambda pair: pair[0].bic)
    data, own = fitter.datasets[0], _by_column(fitter)
    for rival, other in sorted(zip(fits, fitters, strict=True), key=lambda pair: pair[0].bic):
        kinds = _by_column(other)
        unlike = np.array([kind not in MASSES and kinds[column] in MASSES for column, kind in own.items()])
        if unlike.any() and (unlike := unlike & ~np.nan_to_num(data.x % 1).any(0)).any():
            is_atom = (data.x == 0) & (np.array(fitter.kinds()) == "inflated")
            spread = np.random.default_rng(0).uniform(-0.5, 0.5, data.x.shape) * (unlike & ~is_atom)
            if 2 * (best.log_likelihood - _mean_score(best, data, spread)) > rival.bic - best.bic:
                raise ValueError(
                    f"cannot compare the likelihoods of `{best.name}` and `{rival.name}`: "
                    f"{data.column(int(unlike.argmax()))} holds a few whole numbers, on which a density is not a "
                    "probability. Sweep only models for counts"
                )
            return


def _mean_score(fit: Fit, data: Data, spread: np.ndarray) -> float:
    """Spreading each way cancels most of the noise."""
    try:
        return sum(score(fit.model, dataclasses.replace(data, x=data.x + own)) for own in (spread, -spread)) / 2
    except ValueError:  # some step lies partly outside the density's support
        return -np.inf


def _by_column(fitter: Fitter) -> dict[str, str]:
    data = fitter.datasets[0]
    return dict(zip(data.names or map(str, range(data.x.shape[1])), fitter.kinds(), strict=True))


def _shows(kind: str, data: Data, column: int, fitter: Fitter) -> bool:
    """Whether the difference matters in these data."""
    if kind == "share":
        return bool(np.ptp(np.nansum(data.x[data.seen][:, np.array(fitter.kinds()) == kind], axis=1)))
    return kind != "inflated" or bool((data.x[:, column] == 0).any())
