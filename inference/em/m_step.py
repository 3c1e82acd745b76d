"""The M-step: a formula where the declaration has one and nothing stands in its way, otherwise gradient ascent."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.em.blocks import blockwise, expected_density, is_columnwise
from vidstate.inference.em.lbfgs import Ascent, Objective, lbfgs_ascent, no_prior
from vidstate.models.constraints import satisfies
from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.emissions.composite import Composite, Share
from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.rows import Rows
from vidstate.models.parameters import Values, prefixed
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
    if not isinstance(emission, ExponentialFamily) or not emission.is_linear(rows) or not emission.has_formula:
        return False
    names = prefixed("emission", emission.specs())
    return not any(model.is_fixed(name) or name in dict(model.priors) for name in names)


def maximise(
    model: Model, rows: Rows, weights: Array | SufficientStatistics, expected: Chain, effort: Effort
) -> tuple[Model, Array]:
    """The better model, and whether any ascent was blocked."""
    if isinstance(weights, SufficientStatistics):
        assert isinstance(model.emission, ExponentialFamily)
        emission = _solved(prefixed("emission", model.emission.from_sums(weights.weighted, rows).values()))
    else:
        emission = _emission(model, "emission", model.emission, rows, weights, effort)
    values, blocked = _together(emission, _structure(model, rows, expected, effort))
    return model.with_values(values), blocked


def _solved(values: Values) -> Ascent:
    return Ascent(values, jnp.array(False))


def _together(*parts: Ascent) -> Ascent:
    values = {name: value for part in parts for name, value in part.values.items()}
    return Ascent(values, jnp.array([part.blocked for part in parts]).any())


def _structure(model: Model, rows: Rows, expected: Chain, effort: Effort) -> Ascent:
    counts = model.counts(expected)
    solved = _solved({name: _normalised(model, name, count) for name, count in counts.items()})
    own = model.improved(rows.given.inputs, expected, effort.tries)
    if not any(model.is_fixed(name) or name in dict(model.priors) for name in own):
        solved = _together(solved, _solved(own))
    rest = {
        name: value
        for name, value in model.values().items()
        if not (name.startswith("emission.") or name in solved.values or model.is_fixed(name))
    }
    if not rest:
        return solved
    has_prior = any(name in dict(model.priors) or np.any(model.pseudo_counts(name, rest[name].shape)) for name in rest)
    log_prior = model.log_prior if has_prior else no_prior
    objective = Objective(lambda values: model.with_values(values).chain(rows.given.inputs), expected, log_prior)
    return _together(solved, lbfgs_ascent(objective, rest, model.all_specs(), effort.tries, rows.careful))


def _normalised(model: Model, name: str, counts: Array) -> Array:
    """Probabilities from expected counts. Zeros stay zero, and a row with no counts stays as it was."""
    old = model.values()[name]
    if model.is_fixed(name):
        return old
    counts = counts.reshape(old.shape)
    if model.all_specs()[name].shared:
        counts = counts.sum(tuple(range(old.ndim - len(model.axes(name)))))
    counts = jnp.where(old > 0, counts + model.pseudo_counts(name, old.shape), 0)
    total = counts.sum(-1, keepdims=True)
    return jnp.where((total > 0) & (old > 0), jnp.maximum(counts / total, LEAST_PROBABILITY), old)


def _emission(model: Model, path: str, emission: AnyEmission, rows: Rows, weights: Array, effort: Effort) -> Ascent:
    """New values, by full name, for the emission at `path`. All its states are flattened onto one axis meanwhile."""
    old, depth = emission.values(), weights.ndim - 1
    if all(model.is_fixed(f"{path}.{name}") for name in old):
        return _solved({})
    flat = emission.with_values({name: value.reshape(-1, *value.shape[depth:]) for name, value in old.items()})
    weights = weights.reshape(len(weights), -1)
    parts = []
    if isinstance(flat, Composite):
        for name, share in flat.split(rows, weights, effort.scatter).items():
            if isinstance(share, Share):
                own = effort._replace(scatter=effort.scatter[jnp.array(flat.part_columns(rows.x.shape[1])[name])])
                parts.append(_emission(model, f"{path}.{name}", *share, own))
            else:
                parts.append(_solved({f"{path}.{name}": _normalised(model, f"{path}.{name}", share)}))
    else:
        assert isinstance(flat, SimpleEmission)
        values, blocked = _simple(model, path, flat, flat.scored(rows), weights, effort.tries)
        parts.append(Ascent(prefixed(path, values), blocked))
    new, blocked = _together(*parts)
    shapes = prefixed(path, {name: value.shape for name, value in old.items()})
    return Ascent({name: value.reshape(shapes[name]) for name, value in new.items()}, blocked)


def _simple(model: Model, path: str, emission: SimpleEmission, rows: Rows, weights: Array, tries: Array) -> Ascent:
    specs = emission.all_specs()
    free = [name for name in specs if not model.is_fixed(f"{path}.{name}")]
    has_prior = any(name.startswith(f"{path}.") for name, _ in model.priors)
    shared = any(specs[name].shared for name in free)

    solved, exact = emission.maximise(rows, weights) if emission.has_formula else None, True
    if solved is None and not shared and _has_estimate(emission, rows):
        solved = emission.with_values(blockwise(_estimate, emission, rows, weights).values)
        exact = rows.gaps is None or is_columnwise(emission, rows)
    if solved is not None and exact and not has_prior and len(free) == len(specs):
        return _solved(solved.values())

    def log_prior(values: Values) -> Array:
        full = model.values()
        return model.log_prior(
            {name: value.reshape(full[name].shape) for name, value in prefixed(path, values).items()}
        )

    def climb(emission: SimpleEmission, rows: Rows, weights: Array) -> Ascent:
        objective = expected_density(emission, rows, weights, log_prior if has_prior else no_prior)
        return lbfgs_ascent(objective, _only(emission, free), specs, tries, rows.careful)

    if solved is not None:  # the formula answers another question, but its answer may be a better start
        objective = expected_density(emission, rows, weights, log_prior)
        emission = emission.with_values(_better(objective, _only(solved, free), _only(emission, free)))
    return climb(emission, rows, weights) if has_prior or shared else blockwise(climb, emission, rows, weights)


def _has_estimate(emission: SimpleEmission, rows: Rows) -> bool:
    return emission.state(0).estimated(rows, jnp.ones(len(rows.x))) is not None


def _estimate(emission: SimpleEmission, rows: Rows, weights: Array) -> Ascent:
    """A user's `estimate`, kept only if it is valid and no worse, so that an empty state or a constant does no harm."""
    old, estimated = emission.values(), emission.state(0).estimated(rows, weights[:, 0])
    new = {name: jnp.broadcast_to(getattr(estimated, name), value.shape[1:])[None] for name, value in old.items()}
    valid = jnp.array([satisfies(spec.constraint, new[name]) for name, spec in emission.specs().items()]).all()
    new = jax.tree.map(lambda new, old: jnp.where(valid, new, old), new, old)
    return _solved(_better(expected_density(emission, rows, weights, no_prior), new, old))


def _better(objective: Objective, new: Values, old: Values) -> Values:
    gained = (jnp.array(objective(new)) > jnp.array(objective(old))).all()
    return jax.tree.map(lambda new, old: jnp.where(gained, new, old), new, old)


def _only(emission: SimpleEmission, names: list[str]) -> Values:
    return {name: value for name, value in emission.values().items() if name in names}
