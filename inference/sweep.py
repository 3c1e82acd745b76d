"""Comparing orders and variants by BIC."""

import dataclasses
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from vidstate.inference.comparable import refuse_flattered_best, refuse_unlike
from vidstate.inference.data.checks import require_model
from vidstate.inference.data.padding import padded_order
from vidstate.inference.data.reading import Purpose, Source, are_names, read, warn_of
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.fitter import Fitter, refuse_unread_inputs
from vidstate.inference.em.plan import MAX_ITERATIONS, TOLERANCE, Options
from vidstate.inference.em.result import Fit
from vidstate.inference.em.search import ROUND
from vidstate.inference.em.ties import checked_for_ties
from vidstate.inference.queries.posteriors import score
from vidstate.inference.runtime.jax_calls import Seed, seed_words
from vidstate.models.inputs import chosen_inputs
from vidstate.models.parameters import require_whole
from vidstate.models.structures.base import MAX_STATES, Model

HeldOut = Callable[[Fit, int | None], float | None]  # a held-out likelihood, from a fit and its padded width


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every fit, in the order asked: each variant in turn, through all its orders."""

    fits: tuple[Fit, ...]
    data: Any = field(repr=False)  # as they were given, like `inputs`, `labels` and `by`
    inputs: Any = field(default=None, repr=False)
    labels: Any = field(default=None, repr=False)
    by: Any = field(default=None, repr=False)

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
    restarts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: str | bool | None = None,
    columns: Any = None,
    held_out: Any = None,
    held_out_inputs: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Fit a model, or each of some named variants, at every order. The options are those of `fit`.

    `held_out` is other data to score each fit on, or a share of these rows: every fit is then made a second time
    without them, and scores them given the rest. `progress(done, total)` is called as fits finish.
    """
    options, orders = Options(seed, restarts, max_iterations, tolerance), _checked(orders)
    source = Source(data, inputs, labels, by, time, columns)
    variants: Mapping[Any, Model] = model if isinstance(model, Mapping) else {None: model}
    if not variants:
        raise ValueError("there are no models to compare")
    for variant in variants.values():
        require_model(variant)
    reserved = [item for variant in variants.values() for item in chosen_inputs(variant) if isinstance(item, str)]
    purpose = Purpose(True, any(variant.heeds_order for variant in variants.values()), reserved)
    fitters = {name: Fitter(variant, [read(variant, source, purpose)], options) for name, variant in variants.items()}
    for fitter in fitters.values():
        for order in orders:
            fitter.plan(order)
    refuse_unread_inputs(list(fitters.values()))
    refuse_unlike(fitters)
    warn_of(fitter.datasets[0] for fitter in fitters.values())
    scorers = _held_out(held_out, held_out_inputs, source, fitters)
    fits: dict[tuple[Any, int], Fit] = {}
    for name, fitter in fitters.items():
        for order, fit, width in _rising(fitter, orders):
            label = fit.name if name is None else str(name)
            fits[name, order] = dataclasses.replace(fit, name=label, held_out=scorers[name](fit, width))
            if progress:
                progress(len(fits), len(fitters) * len(set(orders)))
    name, order = min(fits, key=lambda key: fits[key].bic)
    fits[name, order] = checked_for_ties(fits[name, order], fitters[name].datasets[0], fitters[name].kinds)
    as_asked = tuple(fits[name, order] for name in fitters for order in orders)
    refuse_flattered_best(as_asked, [fitter for fitter in fitters.values() for _ in orders])
    return Comparison(as_asked, data, inputs, labels, by)


def _rising(fitter: Fitter, orders: list[int]) -> Iterator[tuple[int, Fit, int | None]]:
    """Each order's fit and padded width. Those well past the lowest BIC get just one round of restarts."""
    pads = fitter.model.paddable and not fitter.model.priors  # a prior may have a value for each state
    work, best = len(fitter.datasets[0].x) * (fitter.options.restarts or ROUND), None
    for order in sorted(set(orders)):
        width = padded_order(order, max(orders), work) if pads else None
        thorough = best is None or order == best.order + 1 or fitter.options.restarts is not None
        (fit,) = fitter.fit(order, width, thorough=thorough)
        if best is None or fit.bic < best.bic:
            best = fit = fit if thorough else fitter.fit(order, width)[0]
        yield order, fit, width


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


def _held_out(held_out: Any, inputs: Any, source: Source, fitters: Mapping[Any, Fitter]) -> dict[Any, HeldOut]:
    if held_out is None:
        return dict.fromkeys(fitters, lambda fit, width: None)
    if not isinstance(held_out, numbers.Real):
        other = Source(held_out, inputs, by=source.by if are_names(source.by) else None)
        return dict.fromkeys(fitters, lambda fit, width: float(score(fit.model, read(fit.model, other))))
    in_time = any(each.model.heeds_order for each in fitters.values())

    def given_the_rest(whole: Data, refitter: Fitter, fit: Fit, width: int | None) -> float:
        (refit,) = refitter.fit(fit.order, width, thorough=fit.restarts > ROUND)
        return float(score(refit.model, whole)) - refit.log_likelihood

    scorers: dict[Any, HeldOut] = {}
    for name, fitter in fitters.items():
        (whole,) = fitter.datasets
        part = _without_share(whole, float(held_out), in_time, fitter.options.seed)
        scorers[name] = partial(given_the_rest, whole, Fitter(fitter.model, [part], fitter.options, sized_by=[whole]))
    return scorers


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
