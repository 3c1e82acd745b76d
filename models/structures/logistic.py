"""Multinomial logistic regression on the inputs, for the structures that they drive."""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.models.inputs import InputReader
from vidstate.models.parameters import as_array, folded, safe_log
from vidstate.models.structures.base import Model

LONGEST_STEP = 4.0  # in log-odds, for inputs of their usual size
LEAST_GAIN, ENOUGH = 1e-7, 0.05  # nats, and the share of what has been gained, below which a step is not tried
WIDEST_ODDS = 0.95  # at the centre, as a share of the log-odds that a float can hold


class _Search(NamedTuple):
    tries: Array
    coefficients: Array  # (sources, targets, 1 + inputs)
    height: Array
    gained: Array
    step: Array
    promise: Array


class Logistic(Model, InputReader):
    """A subclass declares `effects`. A fit puts `centre` at the mean of the inputs that it reads."""

    centre: Array | None = eqx.field(default=None, converter=as_array, kw_only=True)

    def tilted(self, probabilities: Array, effects: Array, inputs: Array) -> Array:
        """For each row, the log-probabilities whose odds are `probabilities * exp(effects @ (inputs - centre))`."""
        odds = safe_log(probabilities)[..., None] + effects @ self._centred(inputs)
        return jnp.moveaxis(_normalised(odds)[0], 2, 0)

    def calibrate(self, inputs: np.ndarray) -> Self:
        if self.centre is not None or np.any(self.values()["effects"]):
            return self
        own = self.own_inputs(inputs)
        return self.with_values({"centre": own[0] + (own - own[0]).mean(0)})  # exact for an input that is constant

    def regressed(self, probabilities: Array, effects: Array, inputs: Array, counts: Array, tries: Array) -> Any:
        """Both after Newton steps on (rows, sources, targets) counts. A step that does not gain is shortened.

        Each target has its own Hessian, against its source's commonest one, which stays as it is.
        """
        centred = self._centred(inputs)
        spread = jnp.sqrt((centred**2).mean(1))
        spread = jnp.where(spread > 0, spread, 1)
        design = jnp.vstack([jnp.ones(len(inputs)), centred / spread[:, None]])
        counts, (left, right) = jnp.moveaxis(counts, 0, 2), np.triu_indices(len(design))
        totals, sums, products = (
            folded(jnp.add, counts, axis=1)[:, None],
            counts @ design.T,
            design[left] * design[right],
        )
        place = np.zeros((len(design),) * 2, int)
        place[left, right] = place[right, left] = np.arange(len(left))
        is_free = (probabilities > 0) & (jnp.arange(sums.shape[1]) != sums[..., 0].argmax(1)[:, None])

        def attempt(search: _Search) -> _Search:
            coefficients = _representable(search.coefficients + search.step, probabilities > 0)
            odds = jnp.where(probabilities > 0, 0, -jnp.inf)[..., None] + coefficients @ design
            _, chances, log_total = _normalised(odds)
            height = (sums * coefficients).sum() - (totals * log_total).sum()
            slope = sums - (totals * chances) @ design.T
            step = _solved(((totals * chances * (1 - chances)) @ products.T)[..., place], slope) * is_free[..., None]
            step /= jnp.maximum(1, abs(step).sum(2, keepdims=True) / LONGEST_STEP)
            gained = jnp.where(search.tries == 0, 0, search.gained + height - search.height)
            taken = _Search(search.tries + 1, coefficients, height, gained, step, (step * slope).sum())
            shortened = search._replace(tries=search.tries + 1, step=search.step / 2, promise=search.promise / 2)
            return jax.tree.map(lambda new, old: jnp.where(height > search.height, new, old), taken, shortened)

        def goes_on(search: _Search) -> Array:
            return (search.tries < tries) & (search.promise > jnp.maximum(LEAST_GAIN, ENOUGH * search.gained))

        first = jnp.concatenate(
            [jnp.log(jnp.where(probabilities > 0, probabilities, 1))[..., None], effects * spread], 2
        )
        start = _Search(jnp.array(0), first, jnp.array(-jnp.inf), jnp.array(0.0), 0 * first, jnp.array(jnp.inf))
        found = jax.lax.while_loop(goes_on, attempt, start).coefficients
        return jax.nn.softmax(found[..., 0], where=probabilities > 0), found[..., 1:] / spread

    def _centred(self, inputs: Array) -> Array:
        """With the rows last, along which a CPU can vectorise."""
        return (self.own_inputs(inputs) - (0 if self.centre is None else self.centre)).T


def _representable(coefficients: Array, is_allowed: Array) -> Array:
    """With no intercept so far below its source's highest that its probability would be zero."""
    highest = coefficients[..., 0].max(1, keepdims=True, where=is_allowed, initial=-jnp.inf)
    return coefficients.at[..., 0].max(highest + WIDEST_ODDS * np.log(jnp.finfo(coefficients.dtype).tiny))


def _normalised(odds: Array) -> tuple[Array, Array, Array]:
    """From (sources, targets, rows) log-odds: log-probabilities, probabilities, and the logarithm of their divisor."""
    peak = jax.lax.stop_gradient(folded(jnp.maximum, odds, axis=1))[:, None]
    weights = jnp.exp(odds - peak)
    total = folded(jnp.add, weights, axis=1)[:, None]
    log_total = peak + jnp.log(total)
    return odds - log_total, weights * (1 / total), log_total


def _solved(matrices: Array, vectors: Array) -> Array:
    inverses = jnp.linalg.pinv(matrices, rtol=1e-12, hermitian=True)
    return jnp.nan_to_num((inverses * vectors[..., None, :]).sum(-1), posinf=0, neginf=0)
