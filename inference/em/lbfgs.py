"""The M-step where there is no formula: L-BFGS in unconstrained space, scaled so that units do not matter."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from vidstate.inference.em.obstacles import by_coordinate, with_finite_slopes
from vidstate.models.constraints import from_unconstrained, is_real, is_simplex
from vidstate.models.parameters import Spec, Values

PROBES = 8  # random projections from which the scores' sizes are estimated, if there are more coordinates
STARTING_TRIES, TRIES = 200, 12  # evaluations, from rough values and in each later M-step
MEMORY = 6  # steps from which L-BFGS learns the curvature
LEAST_GAIN = 1e-7  # nats: a step that promises less is not tried
STATIONARY = 0.01  # nats: a point from which a whole step promises more is no maximum
ENOUGH = 0.02  # of what an M-step has gained: EM goes on before a step that promises less
CHEAP_TERMS = 1024  # with no more, it may as well finish
LONGEST_STEP = 2.0  # in a logarithm or logit, whose gradient vanishes if it overshoots


class Objective(NamedTuple):
    """The weighted sum of log-probabilities that an M-step raises, as a function of some parameters."""

    terms: Callable[[Values], Any]  # log-probabilities
    weights: Any  # their expected counts, in the same shapes
    log_prior: Callable[[Values], Array]
    penalty: Callable[[Any], Array] = lambda terms: jnp.zeros(())

    def carefully(self, careful: bool) -> "Objective":
        return self._replace(terms=with_finite_slopes(self.terms)) if careful else self

    def __call__(self, values: Values) -> tuple[Array, Array]:
        """What to climb, and the same without the penalty, which must not fall."""
        terms = self.terms(values)
        plain = weighted_sum(terms, self.weights) + self.log_prior(values)
        return plain - self.penalty(terms), plain


def no_prior(values: Values) -> Array:
    return jnp.zeros(())


def weighted_sum(terms: Any, weights: Any) -> Array:
    """Σ weight × term, in which 0 × -inf is 0."""
    products = jax.tree.map(lambda term, weight: (weight * jnp.where(weight > 0, term, 0)).sum(), terms, weights)
    return jnp.array(jax.tree.leaves(products)).sum()


def no_step(values: Values, specs: dict[str, Spec]) -> Values:
    """Zero in the unconstrained coordinates of `moved`."""

    def zeros(value: Array, spec: Spec) -> Array:
        shape = (
            value.shape
            if is_simplex(spec.constraint)
            else from_unconstrained(spec.constraint).inverse_shape(value.shape)
        )
        return jnp.zeros((1, *shape[1:]) if spec.shared else shape)

    return {name: zeros(value, specs[name]) for name, value in values.items()}


def moved(values: Values, specs: dict[str, Spec], steps: Values) -> Values:
    """Parameters after a step in unconstrained space. Probabilities of zero stay zero."""

    def move(value: Array, spec: Spec, step: Array) -> Array:
        if is_simplex(spec.constraint):
            scaled = value * jnp.exp(step)
            return scaled / scaled.sum(-1, keepdims=True)
        transform = from_unconstrained(spec.constraint)
        return transform(transform.inv(value) + step)

    return {name: move(value, specs[name], steps[name]) for name, value in values.items()}


def information(objective: Objective, values: Values, specs: dict[str, Spec]) -> Values:
    """For each unconstrained coordinate, the weighted sum of squared scores plus the prior's curvature."""
    origin = no_step(values, specs)
    flat, unravel = ravel_pytree(origin)

    def terms(flat: Array) -> Any:
        return objective.terms(moved(values, specs, unravel(flat)))

    if len(flat) <= PROBES:
        _, along = jax.linearize(terms, flat)
        squares = jax.lax.map(
            lambda axis: weighted_sum(jax.tree.map(jnp.square, along(axis)), objective.weights), jnp.eye(len(flat))
        )
    else:
        _, pull_back = jax.vjp(terms, flat)

        def probed(probe: Array) -> Array:
            return pull_back(jax.tree.map(lambda w: jnp.sqrt(w) * _noise(w.shape, probe), objective.weights))[0] ** 2

        squares = jax.lax.map(probed, jnp.arange(PROBES)).mean(0)

    if objective.log_prior is no_prior:
        return unravel(squares)
    prior_slope = jax.grad(lambda steps: objective.log_prior(moved(values, specs, steps)))
    _, curvature = jax.jvp(prior_slope, (origin,), (jax.tree.map(jnp.ones_like, origin),))
    return unravel(squares + abs(ravel_pytree(curvature)[0]))


class _Search(NamedTuple):
    tries: Array
    best: Array  # the objective at `position`
    floor: Array  # the objective without its penalty, where the search began
    position: Array
    step: Array
    promise: Array  # the gain that the slope predicts for `step`
    memory: Any
    outlook: Array  # the same for the whole step from `position`, or NaN if the slope there is not finite
    at_edge: Array  # whether the last step to be refused left the support


class Ascent(NamedTuple):
    values: Values
    blocked: Array  # whether it ended at a slope that is not finite, or at the edge of the support


def lbfgs_ascent(
    objective: Objective, values: Values, specs: dict[str, Spec], tries: Array, careful: bool = False
) -> Ascent:
    """Climb for at most `tries` evaluations. Only steps that gain are kept, so EM stays monotone."""
    smooth = objective.carefully(careful)
    curvature, unravel = ravel_pytree(information(smooth, values, specs))
    bounded = {name: not is_real(spec.constraint) and spec.constraint.event_dim < 2 for name, spec in specs.items()}
    is_bounded, _ = ravel_pytree({name: jnp.full(z.shape, bounded[name]) for name, z in no_step(values, specs).items()})
    unit = jnp.where(curvature > 0, curvature**-0.5, 0)
    unit = jnp.where(is_bounded, jnp.minimum(unit, 1), unit)
    lbfgs = optax.scale_by_lbfgs(memory_size=MEMORY, scale_init_precond=False)

    def at(position: Array) -> Values:
        return moved(values, specs, unravel(position * unit))

    def attempt(search: _Search) -> _Search:
        position = search.position + search.step
        (value, plain), slope = jax.value_and_grad(lambda position: smooth(at(position)), has_aux=True)(position)
        floor = jnp.where(search.tries == 0, plain, search.floor)
        is_finite, slope = jnp.isfinite(slope).all(), jnp.where(jnp.isfinite(slope), slope, 0)
        descent, memory = lbfgs.update(-slope, search.memory, position)
        step = jnp.where(-descent @ slope > 0, -descent, slope)
        step /= jnp.maximum(1, abs(step * unit * is_bounded).max() / LONGEST_STEP)
        outlook = jnp.where(is_finite, step @ slope, jnp.nan)
        taken = _Search(search.tries + 1, value, floor, position, step, step @ slope, memory, outlook, search.at_edge)
        shortened = search._replace(
            tries=search.tries + 1,
            step=search.step / 4,
            promise=search.promise / 4,
            at_edge=~jnp.isfinite(value),
        )
        gained = jnp.isfinite(value) & (value > search.best) & (plain >= floor)
        return jax.tree.map(lambda a, b: jnp.where(gained, a, b), taken, shortened)

    is_costly = sum(leaf.size for leaf in jax.tree.leaves(objective.weights)) > CHEAP_TERMS

    def goes_on(search: _Search) -> Array:
        gained = jnp.where((search.tries > 0) & (tries <= TRIES) & is_costly, search.best - search.floor, 0)
        return (search.tries < tries) & (search.promise > jnp.maximum(LEAST_GAIN, ENOUGH * gained))

    origin, lowest = jnp.zeros_like(unit), jnp.array(-jnp.inf)
    promise, no = jnp.array(5 * LEAST_GAIN), jnp.array(False)
    start = _Search(jnp.array(0), lowest, lowest, origin, origin, promise, lbfgs.init(origin), promise, no)
    end = jax.lax.while_loop(goes_on, attempt, start)
    blocked, position = jnp.isnan(end.outlook) | (end.at_edge & (end.outlook > STATIONARY)), end.position
    if careful:
        position = by_coordinate(lambda position: objective(at(position))[0], position, blocked)
    return Ascent(jax.tree.map(lambda new, old: jnp.where(position.any(), new, old), at(position), values), blocked)


def _noise(shape: tuple[int, ...], probe: Array) -> Array:
    """Uniform noise of unit variance from an integer hash, which costs far less than a random generator."""
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) * PROBES + probe.astype(jnp.uint32) + 1
    for multiplier in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        bits = (bits ^ (bits >> 15)) * jnp.uint32(multiplier)
    return (bits / 2.0**32 - 0.5).astype(float) * 12**0.5
