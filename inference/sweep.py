"""Comparing orders and variants by BIC."""

import dataclasses
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from vidstate.inference.data.padding import padded_order
from vidstate.inference.data.sequences import Data, read_data
from vidstate.inference.em.fitter import MAX_ITERATIONS, RESTARTS, TOLERANCE, Fitter, Options
from vidstate.inference.em.result import Fit
from vidstate.inference.queries.posteriors import score
from vidstate.inference.runtime.jax_calls import Seed, seed_words
from vidstate.models.parameters import require_whole
from vidstate.models.structures.base import MAX_STATES, Model

HeldOut = Callable[[Fit, int | None], float | None]  # a held-out likelihood, from a fit and its padded width


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every fit, in the order asked: each variant in turn, through all its orders."""

    fits: tuple[Fit, ...]
    data: Any = field(repr=False)  # as they were given, like `inputs` and `labels`
    inputs: Any = field(default=None, repr=False)
    labels: Any = field(default=None, repr=False)

    @property
    def best(self) -> Fit:
        return min(self.fits, key=lambda fit: fit.bic)

    @property
    def best_at_edge(self) -> bool:
        """Whether a better order may lie beyond those that were tried."""
        orders = {fit.order for fit in self.fits if fit.name == self.best.name}
        return len(orders) > 1 and (self.best.order == max(orders) or self.best.order == min(orders) > 1)


def sweep(
    model: Model | Mapping[str, Model],
    data: Any,
    orders: Iterable[int] = range(1, 9),
    *,
    seed: Seed = 0,
    restarts: int = RESTARTS,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
    held_out: Any = None,
    held_out_inputs: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Fit a model, or each of some named variants, at every order. The options are those of `fit`.

    `held_out` is other data to score each fit on, or a share of these rows: every fit is then made a second time
    without them, and scores them given the rest. `progress(done, total)` is called as fits finish.
    """
    options, orders = Options(seed, restarts, max_iterations, tolerance), _checked(orders)
    read = read_data(data, inputs, labels)
    variants: Mapping[Any, Model] = model if isinstance(model, Mapping) else {None: model}
    if not variants:
        raise ValueError("there are no models to compare")
    fitters = {name: Fitter(variant, [read], options) for name, variant in variants.items()}
    for fitter in fitters.values():
        for order in orders:
            fitter.plan(order)
    scorers = _held_out(held_out, held_out_inputs, fitters)
    fits: list[Fit] = []
    for name, fitter in fitters.items():
        for order in orders:
            # A prior may have a value for each state, and would count the padding.
            pads = fitter.model.paddable and not fitter.model.priors
            width = padded_order(order, max(orders), len(read.x) * restarts) if pads else None
            (fit,) = fitter.fit(order, width)
            label = fit.name if name is None else str(name)
            fits.append(dataclasses.replace(fit, name=label, held_out=scorers[name](fit, width)))
            if progress:
                progress(len(fits), len(fitters) * len(orders))
    return Comparison(tuple(fits), data, inputs, labels)


def _checked(orders: Iterable[int]) -> list[int]:
    if not isinstance(orders, Iterable):
        raise ValueError(f"orders must be a range or a list, such as range(1, 9), not {orders!r}")
    checked = []
    for order in orders:
        require_whole("order", order, 1, MAX_STATES)
        checked.append(int(order))
    if not checked:
        raise ValueError("there are no orders to compare")
    return checked


def _held_out(held_out: Any, inputs: Any, fitters: Mapping[Any, Fitter]) -> dict[Any, HeldOut]:
    if held_out is None:
        return dict.fromkeys(fitters, lambda fit, width: None)
    if not isinstance(held_out, numbers.Real):
        other = read_data(held_out, inputs)
        return dict.fromkeys(fitters, lambda fit, width: float(score(fit.model, other)))
    first = next(iter(fitters.values()))
    (whole,) = first.datasets
    in_time = any(not each.model.independent or each.model.emission.reach() for each in fitters.values())
    part = _without_share(whole, float(held_out), in_time, first.options.seed)

    def given_the_rest(refitter: Fitter, fit: Fit, width: int | None) -> float:
        (refit,) = refitter.fit(fit.order, width)
        return float(score(refit.model, whole)) - refit.log_likelihood

    return {
        name: partial(given_the_rest, Fitter(fitter.model, [part], fitter.options, sized_by=[whole]))
        for name, fitter in fitters.items()
    }


def _without_share(data: Data, share: float, in_time: bool, seed: Seed) -> Data:
    """The data with the end of each sequence marked as missing, or random rows if no variant heeds their order."""
    if not 0 < share < 1:
        raise ValueError(f"held_out must be data, or a share between 0 and 1, not {share!r}")
    if in_time:
        hidden = data.time >= (1 - share) * np.repeat(data.lengths, data.lengths)
    else:
        hidden = np.random.default_rng(seed_words(seed)).permutation(len(data.x)) < share * len(data.x)
    labels = None if data.labels is None else np.where(hidden, -1, data.labels)
    return dataclasses.replace(data, x=np.where(hidden[:, None], np.nan, data.x), labels=labels)
