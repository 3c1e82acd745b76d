"""Emissions: what each state produces. A user describes one state, and these classes stack it over all of them."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import Distribution

from vidstate.models.constraints import as_supported, is_simplex
from vidstate.models.emissions.multivariate_normal import ELLIPTICAL, marginal_log_density, normal_cell_densities
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Axes, Declaration, Sizes, Slot, Spec, Values, as_names, folded

MAX_COLUMNS = 10_000

# Computes one number for each column from a distribution and a row, such as its mean or its CDF there.
Statistic = Callable[[Distribution, Array, Array], Array]


class AnyEmission(Declaration):
    """What inference asks of an emission. Here parameters have a leading axis over states.

    `shared` names parameters that have one value for all states.
    """

    shared: tuple[str, ...] = eqx.field(default=(), converter=as_names, static=True, kw_only=True)

    def __check_init__(self) -> None:
        if unknown := [name for name in self.shared if name not in self.specs()]:
            own = ", ".join(self.specs()) or "those of its parts"
            raise ValueError(f"{type(self).__name__} cannot share `{unknown[0]}`: its parameters are {own}")

    def specs(self) -> dict[str, Spec]:
        declared = super().specs().items()
        return {
            name: dataclasses.replace(spec, shared=True) if name in self.shared else spec for name, spec in declared
        }

    @abc.abstractmethod
    def log_densities(self, rows: Rows) -> Array:
        """(rows, states). Missing cells are summed out."""

    @abc.abstractmethod
    def draw(self, key: Array, state: Array, given: Given) -> Array:
        """One row from one state."""

    @abc.abstractmethod
    def expect(self, statistic: Statistic, rows: Rows, key: Array) -> Array:
        """(rows, states, columns): `statistic(distribution, row, key)`, which is linear in the distribution."""

    @abc.abstractmethod
    def size(self, axis: str, depth: int = 1) -> int | None:
        """How many "columns" or "inputs" the emission is committed to, if any."""

    def reach(self) -> int:
        """How many earlier rows the emission reads."""
        return max((child.reach() for _, child in self.children() if isinstance(child, AnyEmission)), default=0)

    def column_names(self) -> tuple[str, ...]:
        """The columns of a data frame that the declaration names, in order."""
        return ()

    def prepare(self, rows: Rows) -> Rows:
        """The rows with any `features` that speed up each iteration of a fit."""
        return rows

    def state(self, index: Any) -> Self:
        """The parameters of one state, or of a selection of them."""
        return self.with_values({name: value[index] for name, value in self.values().items()})


class SimpleEmission(AnyEmission):
    """An emission whose state is one NumPyro distribution."""

    max_columns: ClassVar[int] = MAX_COLUMNS
    sharpest: ClassVar[float] = 1e-2  # see `Ranges.least_scale`
    pools: ClassVar[tuple[str, ...]] = ()  # the parameters that `maximise` knows how to share

    def __check_init__(self) -> None:
        """Formulas written for one distribution would silently be fitted in place of a subclass's."""
        overridden: set[str] = set()
        for kind in type(self).__mro__:
            if kind is SimpleEmission:
                return
            if vars(kind).keys() & {"maximise", "cell_densities"}:
                break
            overridden |= vars(kind).keys() & {"distribution", "estimate"}
        if overridden:
            raise ValueError(
                f"{type(self).__name__} replaces the `{min(overridden)}` of an emission that has its own formulas; "
                "subclass Emission or ConditionalEmission instead"
            )

    @abc.abstractmethod
    def at(self, given: Given) -> Distribution:
        """One state's distribution for one row."""

    @abc.abstractmethod
    def estimated(self, rows: Rows, weights: Array) -> Self | None:
        """One state after the user's `estimate`, or None if there is none."""

    def maximise(self, rows: Rows, weights: Array) -> Self | None:
        """An exact M-step for all states at once, from (rows, states) weights, or None if there is none."""
        return None

    @property
    def has_formula(self) -> bool:
        """Whether `maximise`, if there is one, heeds `shared`."""
        return set(self.shared) <= set(self.pools)

    @property
    def has_categories(self) -> bool:
        return any("categories" in self.axes(name) for name in self.all_specs())

    def atoms(self, x: Array) -> Array:
        """The cells at which an otherwise continuous distribution has a probability, and not a density."""
        return jnp.zeros(x.shape, bool)

    def initial_values(self, ranges: Ranges) -> Values | None:
        """One state's rough starting values for data in these ranges, or None to have them searched for."""
        return None

    def calibrate(self, ranges: Ranges) -> Self:
        """The emission with any constants that it takes from the data before a fit."""
        return self

    def scored(self, rows: Rows) -> Rows:
        """The rows with every cell that the distribution cannot score marked as missing."""
        return rows

    def size(self, axis: str, depth: int = 1) -> int | None:
        return self.own_size(axis, depth)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        if sizes.columns > self.max_columns:
            name = type(self).__name__
            raise ValueError(f"{sizes.columns:,} columns exceed the limit of {self.max_columns:,} for {name}")
        return super().layout(sizes, stack)

    def each_state(self, function: Callable[[Self], Any], axis: int = 0) -> Any:
        return jax.vmap(lambda values: function(self.with_values(values)), out_axes=axis)(self.values())

    def cell_densities(self, rows: Rows) -> Array:
        """(rows, states, columns), or (rows, states, 1) where the density does not come apart by column."""
        return self.each_state(lambda state: state._cells(self.scored(rows)), axis=1)

    def log_densities(self, rows: Rows) -> Array:
        return folded(jnp.add, self.cell_densities(rows), axis=2)

    def _cells(self, rows: Rows) -> Array:
        filler = None if rows.ranges is None else rows.ranges.centre
        partial = rows.gaps is not None
        return jax.vmap(lambda x, given: _log_density(self.at(given), x, filler, partial))(rows.x, rows.given)

    def draw(self, key: Array, state: Array, given: Given) -> Array:
        distribution, columns = self.state(state).at(given), given.previous.shape[1]
        _check_shape(distribution, columns)
        return distribution.expand(() if distribution.event_shape else (columns,)).sample(key).astype(float)

    def marginals(self, x: Array, given: Given) -> Distribution:
        """One state's distribution for one row, column by column where that is known."""
        distribution = by_column(self.at(given))
        if isinstance(distribution, dist.MultivariateNormal):
            return dist.Normal(distribution.loc, jnp.sqrt(distribution.variance))
        return distribution

    def expect(self, statistic: Statistic, rows: Rows, key: Array) -> Array:
        def of_row(x: Array, given: Given, key: Array) -> Array:
            return self.each_state(
                lambda state: jnp.broadcast_to(statistic(state.marginals(x, given), x, key), x.shape)
            )

        rows = self.scored(rows)
        return jax.vmap(of_row)(rows.x, rows.given, jax.random.split(key, len(rows.x)))


class Emission(SimpleEmission):
    """One state's distribution over a row. Declare its parameters with `param`, and write `distribution`."""

    @abc.abstractmethod
    def distribution(self) -> Distribution:
        """One distribution for each column, or one over the whole row."""

    def estimate(self, x: Array, weights: Array) -> Any:
        """Optional: the emission that best fits `x` (rows, columns) under `weights` (rows,). No cell is missing."""
        return None

    def at(self, given: Given) -> Distribution:
        return self.distribution()

    def estimated(self, rows: Rows, weights: Array) -> Self | None:
        return self.estimate(*without_gaps(rows, weights))

    def own_axes(self, name: str) -> Axes:
        spec = self.specs()[name]
        if spec.axes is None and is_simplex(spec.constraint) and self._is_categorical():
            return ("columns", "categories")
        return super().own_axes(name)

    def _is_categorical(self) -> bool:
        """Whether probabilities without a declared shape are those of one column's categories, not of the columns."""
        probe = self.with_values(dict.fromkeys(self.specs(), np.full(2, 0.5)))
        return eqx.filter_eval_shape(lambda state: isinstance(state.distribution(), dist.CategoricalProbs), probe)

    def _cells(self, rows: Rows) -> Array:
        distribution = self.distribution()
        if isinstance(distribution, dist.MultivariateNormal):
            return normal_cell_densities(distribution.loc, distribution.covariance_matrix, rows)
        return super()._cells(rows)


def by_column(distribution: Distribution) -> Distribution:
    return distribution.base_dist if isinstance(distribution, dist.Independent) else distribution


def without_gaps(rows: Rows, weights: Array) -> tuple[Array, Array]:
    """Rows and weights for code that knows nothing of NaN: an incomplete row gets ordinary values and no weight."""
    complete = rows.observed.all(-1)
    return jnp.where(complete[:, None], rows.x, rows.x[jnp.argmax(complete)]), weights * complete


def _check_shape(distribution: Distribution, columns: int) -> None:
    if distribution.shape() not in ((), (1,), (columns,)):
        raise ValueError(f"the emission's distribution has shape {distribution.shape()}, and a row has {(columns,)}")


def _log_density(distribution: Distribution, x: Array, filler: Array | None, partial: bool) -> Array:
    """Log-densities of one row. NaN is replaced before `log_prob`, since masking afterwards gives NaN gradients."""
    distribution = by_column(distribution)
    support, observed = distribution.support, ~jnp.isnan(x)
    _check_shape(distribution, len(x))
    if partial and isinstance(distribution, ELLIPTICAL):
        return marginal_log_density(distribution, x)[None]
    x, stand_in = as_supported(support, x), support.feasible_like(x)
    if distribution.event_shape:
        observed = observed.all(keepdims=True)
    elif filler is not None:
        stand_in = jnp.where(support(filler), filler, stand_in)
    usable = observed & support(x)
    safe = jnp.where(usable, x, stand_in)
    log_density = distribution.log_prob(safe.astype(int) if support.is_discrete else safe)
    # A pole, such as a beta's at 1, would outweigh all other rows.
    return jnp.where(usable & ~jnp.isposinf(log_density), log_density, jnp.where(observed, -jnp.inf, 0))
