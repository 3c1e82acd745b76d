"""Extra zeros: steps of no length, days with no rain, counts with none to count."""

from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import SimpleEmission, Statistic, by_column
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Sizes, Slot, Values, param, prefixed, safe_log, safe_logsumexp


class ZeroInflated(SimpleEmission):
    """Each cell is 0 with `zero_probability`, and otherwise comes from `emission`, which may give zeros of its own."""

    emission: SimpleEmission
    zero_probability: Array = param(constraints.unit_interval)

    def __check_init__(self) -> None:
        if not isinstance(self.emission, SimpleEmission):
            raise ValueError("ZeroInflated takes one emission such as Gamma(); put it inside a Product or a mixture")

    def size(self, axis: str, depth: int = 1) -> int | None:
        return self.own_size(axis, depth) or self.emission.size(axis, depth)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        return prefixed("emission", self.emission.layout(sizes, stack)) | super().layout(sizes, stack)

    def at(self, given: Given) -> dist.Distribution:
        """That of the cells that are not extra zeros."""
        distribution = self.emission.at(given)
        if by_column(distribution).event_shape:
            raise ValueError(f"ZeroInflated needs independent columns, which {type(self.emission).__name__} lacks")
        return distribution

    def estimated(self, rows: Rows, weights: Array) -> None:
        return None

    def initial_values(self, ranges: Ranges) -> Values | None:
        if (values := self.emission.initial_values(ranges)) is None:
            return None
        return prefixed("emission", values) | {"zero_probability": np.full(len(ranges.centre), 0.1)}

    def calibrate(self, ranges: Ranges) -> Self:
        return self.with_values({"emission": self.emission.calibrate(ranges)})

    def scored(self, rows: Rows) -> Rows:
        return self.emission.scored(rows)

    def atoms(self, x: Array) -> Array:
        return x == 0

    def cell_densities(self, rows: Rows) -> Array:
        zero, share = (self.scored(rows).x == 0)[:, None], self.zero_probability
        first = jax.tree.map(lambda values: values[0], rows.given)
        if eqx.filter_eval_shape(lambda state: state.at(first).support.is_discrete, self.state(0)):
            rest = safe_log(1 - share) + self.emission.cell_densities(rows)
            cells = safe_logsumexp(jnp.stack([rest, jnp.where(zero, safe_log(share), -jnp.inf)]), axis=0)
        else:
            rest = self.emission.cell_densities(rows.replace(x=jnp.where(rows.x == 0, jnp.nan, rows.x)))
            cells = jnp.where(zero, safe_log(share), safe_log(1 - share) + rest)
        return jnp.where(self.scored(rows).observed[:, None], cells, 0)

    def draw(self, key: Array, state: Array, given: Given) -> Array:
        zero_key, row_key = jax.random.split(key)
        is_zero = jax.random.bernoulli(zero_key, self.zero_probability[state])
        return jnp.where(is_zero, 0, self.emission.draw(row_key, state, given))

    def expect(self, statistic: Statistic, rows: Rows, key: Array) -> Array:
        def of_zero(x: Array, key: Array) -> Any:
            return jnp.broadcast_to(statistic(dist.DiscreteUniform(0, jnp.zeros(x.shape, int)), x, key), x.shape)

        zeros = jax.vmap(of_zero)(self.scored(rows).x, jax.random.split(key, len(rows.x)))[:, None]
        return self.zero_probability * zeros + (1 - self.zero_probability) * self.emission.expect(statistic, rows, key)
