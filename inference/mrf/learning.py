"""Fitting a `RandomField`'s weights to labelled examples, by L-BFGS."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun
from jax.flatten_util import ravel_pytree
from scipy.optimize import OptimizeResult, minimize

from vidstate.inference.em.plan import Options
from vidstate.inference.em.result import Fit, Status
from vidstate.inference.mrf.objectives import UNKNOWN, Objective, PseudoLikelihood, objective_for
from vidstate.inference.runtime.jax_calls import precision
from vidstate.models.constraints import from_unconstrained
from vidstate.models.mrf import MRF
from vidstate.models.parameters import Values
from vidstate.models.random_field import RandomField

FLAT = 1e-3  # a slope, for each labelled node, at which a search that can go no further has still arrived
PSEUDO = (
    "Exact inference would take too long here, so this is the pseudo-likelihood. Its criteria compare only with those "
    "of other such fits."
)

Compiled = dict[str, tuple[Callable, Callable]]


def fit_field(field: RandomField, data: Any, labels: Any, options: Options) -> Fit:
    """With no `labels`, the data are themselves labellings, of a field that needs no example."""
    examples, labellings = ([None], [data]) if labels is None else _paired(data, labels)
    weights = _Weights(field)
    with precision():
        objectives, n_rows, n_labels = [], 0, 0
        for number, (example, given) in enumerate(zip(examples, labellings, strict=True)):
            mrf = _first_mrf(weights.started, example)
            own = _checked(given, mrf, "the labels" + f" of example {number}" * (len(examples) > 1))
            objectives.append(objective_for(mrf, own))
            n_rows, n_labels = n_rows + objectives[-1].n_nodes, max(n_labels, mrf.n_labels)
        if not n_rows:
            raise ValueError("no node has a label or, on a graph too wide for exact inference, labelled neighbours too")
        compiled: Compiled = {}
        terms = [_Term(weights, *pair, compiled) for pair in zip(examples, objectives, strict=True)]
        point, trace, status = _climb(weights, terms, n_rows, options)
        model = weights.at(point, np.asarray)
        for example in examples:  # traced weights escape an MRF's checks
            model.mrf(example)
    notes = (PSEUDO,) * any(isinstance(each, PseudoLikelihood) for each in objectives)
    name, trail = type(field).__name__, np.array(trace)
    return Fit(model, name, n_labels, trace[-1], len(point), n_rows, status, 1, 1, 0.0, trail, notes=notes)  # type: ignore[arg-type]


def _paired(data: Any, labels: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """A list is of examples, and anything else is one."""
    if not isinstance(data, list):
        return [data], [labels]
    if not (data and isinstance(labels, list | tuple | np.ndarray) and len(labels) == len(data)):
        raise ValueError(f"a list of {len(data)} examples needs a list with the labels of each")
    return data, list(labels)


def _first_mrf(field: RandomField, example: Any) -> MRF:
    try:
        return field.mrf(example)
    except (AttributeError, TypeError) as error:
        if example is None or type(example) is tuple:
            error.add_note(f"`mrf` was given {example and 'a tuple'}: pass a list of examples, and `labels=` for them.")
        raise


def _checked(given: Any, mrf: MRF, what: str) -> np.ndarray:
    if not isinstance(mrf, MRF):
        raise ValueError(f"`mrf` must return an MRF, not {type(mrf).__name__}")
    masked = np.ma.asarray(given)
    labels = np.where(masked.mask, UNKNOWN, masked.data.astype(float)) if np.ma.is_masked(masked) else masked.data
    count = mrf.batch_shape[0] if mrf.batch_shape else 1 if labels.size == mrf.n_nodes else len(np.atleast_1d(labels))
    if labels.size != count * mrf.n_nodes:
        rows = "each problem of the batch" if mrf.batch_shape else "each labelling"
        raise ValueError(f"{what} have the shape {labels.shape}; they need {mrf.n_nodes} numbers for {rows}")
    if labels.dtype.kind not in "biuf" or not np.isin(labels, np.arange(UNKNOWN, mrf.n_labels)).all():
        raise ValueError(f"{what} must be whole numbers from 0 to {mrf.n_labels - 1}, or -1 where unknown")
    return labels.astype(int).reshape(count, mrf.n_nodes)


class _Weights:
    """A field's free weights as one unconstrained vector."""

    def __init__(self, field: RandomField) -> None:
        self.started = field.with_values(values := field.starting_values())
        free = {name: slot for name, slot in field.slots().items() if name not in field.fixed}
        if not free:
            raise ValueError(f"{type(field).__name__} has no free weight; declare one with `param`")
        self._maps = {name: from_unconstrained(slot.constraint) for name, slot in free.items()}
        with precision():
            start, self._unravel = ravel_pytree(
                {name: own.inv(jnp.asarray(values[name])) for name, own in self._maps.items()}
            )
            self.start = np.array(start)
        if not np.isfinite(self.start).all():
            raise ValueError("a weight starts on the edge of its constraint; start it inside, or fix it")

    def at(self, point: Any, cast: Callable = jnp.asarray) -> RandomField:
        values: Values = {name: cast(self._maps[name](own)) for name, own in self._unravel(jnp.asarray(point)).items()}
        return self.started.with_values(values)

    def log_prior(self, point: Any) -> Any:
        values = self.at(point).values()
        densities = (prior.distribution().log_prob(values[name]).sum() for name, prior in self.started.priors)
        return sum(densities, jnp.zeros(()))


class _Term:
    """One example's part of the objective. Its data are arguments, so examples of one shape share a compilation."""

    def __init__(self, weights: _Weights, example: Any, objective: Objective, compiled: Compiled) -> None:
        def arrays(point: Any) -> Any:
            return objective.arrays(weights.at(point).mrf(example))

        traced, shapes = jax.make_jaxpr(arrays, return_shape=True)(weights.start)
        self._objective, self._data, self._form = objective, jax.device_put(traced.consts), jax.tree.structure(shapes)
        own = jax.jit(partial(_forward, traced.jaxpr)), jax.jit(partial(_backward, traced.jaxpr))
        self._forward, self._backward = compiled.setdefault(own[0].lower(self._data, weights.start).as_text(), own)

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        arrays = jax.tree.unflatten(self._form, map(np.array, self._forward(self._data, point)))
        value, slopes = self._objective.score(arrays)
        return value, np.asarray(self._backward(self._data, point, jax.tree.leaves(slopes)))


def _forward(jaxpr: Jaxpr, data: list, point: Any) -> list:
    return jaxpr_as_fun(ClosedJaxpr(jaxpr, data))(point)


def _backward(jaxpr: Jaxpr, data: list, point: Any, slopes: list) -> Any:
    return jax.vjp(partial(_forward, jaxpr, data), point)[1](slopes)[0]


def _climb(
    weights: _Weights, terms: list[_Term], n_rows: int, options: Options
) -> tuple[np.ndarray, list[float], Status]:
    """The best point, the log-likelihood after each iteration, and how the search ended."""
    prior, losses, trace = jax.jit(jax.value_and_grad(weights.log_prior)), list[float](), list[float]()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes = zip(*(term(point) for term in terms), prior(point), strict=True)
        losses.append(-float(np.sum(values)) / n_rows)
        return losses[-1], -np.sum(slopes, axis=0) / n_rows

    def note(intermediate_result: OptimizeResult) -> None:
        trace.append(-intermediate_result.fun * n_rows - float(prior(intermediate_result.x)[0]))

    value, slopes = loss(weights.start)
    if not np.isfinite(value):
        raise ValueError("the labels are forbidden by the MRF, or the starting weights by their priors")
    if not np.isfinite(slopes).all():
        raise ValueError("a weight has no finite slope; if it multiplies costs that hold inf, add the inf afterwards")
    note(OptimizeResult(x=weights.start, fun=value))
    if not options.max_iterations:
        return weights.start, trace, "max_iterations"
    limits = {"maxiter": options.max_iterations, "gtol": options.tolerance, "ftol": options.tolerance**2, "maxcor": 30}
    found = minimize(
        loss,
        weights.start,
        jac=True,
        method="L-BFGS-B",
        callback=note,
        options=limits,
    )
    has_arrived = (found.success and np.isfinite(losses).all()) or np.abs(found.jac).max() < FLAT
    return found.x, trace, "max_iterations" if found.status == 1 else "converged" if has_arrived else "blocked"
