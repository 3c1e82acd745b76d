"""The M-step: a formula where the declaration has one and nothing stands in its way, otherwise gradient ascent."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.em.blocks import blockwise, expected_density, is_columnwise, no_prior
from vidstate.inference.em.lbfgs import Objective, lbfgs_ascent
from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.emissions.composite import Composite, Share
from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.rows import Rows
from vidstate.models.parameters import Values, prefixed, satisfies
from vidstate.models.structures.base import Chain, Model

LEAST_PROBABILITY = 1e-30  # what was possible stays possible, in single precision too


class Effort(NamedTuple):
    tries: Array  # evaluations that a gradient ascent may make
    scatter: Array  # see `Composite.split`


class SufficientStatistics(NamedTuple):
    """Expected sums of the features, which stand for the posterior where `needs_only_sums`."""

    weighted: Array  # (states, features)


def needs_only_sums(model: Model, rows: Rows) -> bool:
    emission = model.emission
    if not isinstance(emission, ExponentialFamily) or not emission.is_linear(rows):
        return False
    names = prefixed("emission", emission.specs())
    return not any(model.is_fixed(name) or name in dict(model.priors) for name in names)


def maximise(model: Model, rows: Rows, weights: Array | SufficientStatistics, expected: Chain, effort: Effort) -> Model:
    if isinstance(weights, SufficientStatistics):
        assert isinstance(model.emission, ExponentialFamily)
        emission = prefixed("emission", model.emission.from_sums(weights.weighted, rows).values())
    else:
        emission = _emission(model, "emission", model.emission, rows, weights, effort)
    return model.with_values(emission | _structure(model, rows.given.inputs, expected, effort))


def _structure(model: Model, inputs: Array, expected: Chain, effort: Effort) -> Values:
    counts = model.counts(expected)
    solved = {name: _normalised(model, name, count) for name, count in counts.items()}
    rest = {
        name: value
        for name, value in model.values().items()
        if not (name.startswith("emission.") or name in counts or model.is_fixed(name))
    }
    if not rest:
        return solved
    objective = Objective(lambda values: model.with_values(values).chain(inputs), expected, model.log_prior)
    return solved | lbfgs_ascent(objective, rest, model.all_specs(), effort.tries)


def _normalised(model: Model, name: str, counts: Array) -> Array:
    """Probabilities from expected counts. Zeros stay zero, and a row with no counts stays as it was."""
    old = model.values()[name]
    if model.is_fixed(name):
        return old
    counts = jnp.where(old > 0, counts.reshape(old.shape) + model.pseudo_counts(name, old.shape), 0)
    total = counts.sum(-1, keepdims=True)
    return jnp.where((total > 0) & (old > 0), jnp.maximum(counts / total, LEAST_PROBABILITY), old)


def _emission(model: Model, path: str, emission: AnyEmission, rows: Rows, weights: Array, effort: Effort) -> Values:
    """New values, by full name, for the emission at `path`. All its states are flattened onto one axis meanwhile."""
    old, depth = emission.values(), weights.ndim - 1
    if all(model.is_fixed(f"{path}.{name}") for name in old):
        return {}
    flat = emission.with_values({name: value.reshape(-1, *value.shape[depth:]) for name, value in old.items()})
    weights = weights.reshape(len(weights), -1)
    new: Values = {}
    if isinstance(flat, Composite):
        for name, share in flat.split(rows, weights, effort.scatter).items():
            if isinstance(share, Share):
                own = effort._replace(scatter=effort.scatter[jnp.array(flat.part_columns(rows.x.shape[1])[name])])
                new |= _emission(model, f"{path}.{name}", *share, own)
            else:
                new[f"{path}.{name}"] = _normalised(model, f"{path}.{name}", share)
    else:
        assert isinstance(flat, SimpleEmission)
        new = prefixed(path, _simple(model, path, flat, flat.scored(rows), weights, effort.tries).values())
    shapes = prefixed(path, {name: value.shape for name, value in old.items()})
    return {name: value.reshape(shapes[name]) for name, value in new.items()}


def _simple(
    model: Model, path: str, emission: SimpleEmission, rows: Rows, weights: Array, tries: Array
) -> SimpleEmission:
    specs = emission.specs()
    free = [name for name in specs if not model.is_fixed(f"{path}.{name}")]
    has_prior = any(name.startswith(f"{path}.") for name, _ in model.priors)
    shared = any(specs[name].shared for name in free)

    solved, exact = emission.maximise(rows, weights), True
    if solved is None and not shared and _has_estimate(emission, rows):
        solved = blockwise(_estimate, emission, rows, weights)
        exact = rows.gaps is None or is_columnwise(emission, rows)
    if solved is not None and exact and not has_prior and len(free) == len(specs):
        return solved

    def log_prior(values: Values) -> Array:
        full = model.values()
        return model.log_prior(
            {name: value.reshape(full[name].shape) for name, value in prefixed(path, values).items()}
        )

    def climb(emission: SimpleEmission, rows: Rows, weights: Array) -> Values:
        objective = expected_density(emission, rows, weights, log_prior if has_prior else no_prior)
        return lbfgs_ascent(objective, _only(emission, free), specs, tries)

    if solved is not None:  # the formula answers another question, but its answer may be a better start
        objective = expected_density(emission, rows, weights, log_prior)
        emission = emission.with_values(_better(objective, _only(solved, free), _only(emission, free)))
    if has_prior or shared:
        return emission.with_values(climb(emission, rows, weights))
    return blockwise(climb, emission, rows, weights)


def _has_estimate(emission: SimpleEmission, rows: Rows) -> bool:
    return emission.state(0).estimated(rows, jnp.ones(len(rows.x))) is not None


def _estimate(emission: SimpleEmission, rows: Rows, weights: Array) -> Values:
    """A user's `estimate`, kept only if it is valid and no worse, so that an empty state or a constant does no harm."""
    old, estimated = emission.values(), emission.state(0).estimated(rows, weights[:, 0])
    new = {name: jnp.broadcast_to(getattr(estimated, name), value.shape[1:])[None] for name, value in old.items()}
    valid = jnp.array([satisfies(spec.constraint, new[name]) for name, spec in emission.specs().items()]).all()
    new = jax.tree.map(lambda new, old: jnp.where(valid, new, old), new, old)
    return _better(expected_density(emission, rows, weights, no_prior), new, old)


def _better(objective: Objective, new: Values, old: Values) -> Values:
    gained = (jnp.array(objective(new)) > jnp.array(objective(old))).all()
    return jax.tree.map(lambda new, old: jnp.where(gained, new, old), new, old)


def _only(emission: SimpleEmission, names: list[str]) -> Values:
    return {name: getattr(emission, name) for name in names}
