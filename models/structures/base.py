"""A model is an emission plus a latent structure, which it describes to inference as a `Chain`."""

import abc
from typing import ClassVar, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.models.emissions.base import AnyEmission
from vidstate.models.entries import estimates_text
from vidstate.models.parameters import Declaration, Sizes, Slot, Values, as_names, prefixed, safe_log
from vidstate.models.priors import Prior, as_priors
from vidstate.models.schema import Schema

MAX_STATES = 1024
LEAST_DENSE = 1e-100  # while every transition is above this, a chain soon forgets a belief that underflowed


class Chain(NamedTuple):
    """Log-probabilities of the hidden process. The E-step returns expected counts in the same form.

    With `stay` and `leave`, a visit has an age in rows, from 0; the last age stands for all later ones too. After
    each row the visit either stays, or leaves and enters another state as `moves` says.
    """

    initial: Array  # (states,)
    # (states, states), or one such into each row. Independent rows have None, or their own (rows, 1, states).
    moves: Array | None = None
    stay: Array | None = None  # (states, ages)
    leave: Array | None = None  # (states, ages)
    final: Array | None = None  # (ages,): 0 if a sequence may end at this age, otherwise -inf

    @property
    def weights(self) -> Array | None:
        """If the rows are independent, the states' log-probabilities: (states,), or (rows, states)."""
        if self.moves is None:
            return self.initial
        return self.moves[:, 0] if self.moves.ndim == 3 and self.moves.shape[1] == 1 and self.stay is None else None


class Model(Declaration):
    """The base of latent structures. A new one declares its parameters and writes `chain`.

    `fixed` names the parameters that a fit leaves alone, such as "transitions", "emission.mean" or all of "emission".
    `priors` maps such names to NumPyro distributions, and makes the fit a MAP estimate.
    """

    emission: AnyEmission
    fixed: tuple[str, ...] = eqx.field(default=(), converter=as_names, static=True, kw_only=True)
    priors: tuple[tuple[str, Prior], ...] = eqx.field(default=(), converter=as_priors, static=True, kw_only=True)
    schema: Schema | None = eqx.field(default=None, static=True, kw_only=True)  # from a fit to a data frame
    independent: ClassVar[bool] = False  # whether the order of the rows means nothing
    paddable: ClassVar[bool] = False  # whether further states, with probabilities of zero, leave the chain as it was
    exchangeable: ClassVar[bool] = False  # whether `chain` is known to treat all states alike; subclasses say so anew

    def __check_init__(self) -> None:
        if not isinstance(self.emission, AnyEmission):
            raise ValueError(f"a model needs an emission such as Gaussian(), not {self.emission!r}")

    def __str__(self) -> str:
        return estimates_text(self) or repr(self)

    @abc.abstractmethod
    def chain(self, inputs: Array) -> Chain:
        """The hidden process, given the (rows, inputs) array."""

    def counts(self, expected: Chain) -> Values:
        """Expected counts for those probabilities whose M-step is to normalise them. The rest climb by gradient."""
        return {}

    def improved(self, inputs: Array, expected: Chain, tries: Array) -> Values:
        """Better values for some of the rest, by a method of the structure's own, in at most `tries` evaluations."""
        return {}

    def calibrate(self, inputs: np.ndarray) -> Self:
        """The model with any constants that it takes from the inputs before a fit."""
        return self

    def derived(self) -> Values:
        """Fields that follow from the parameters, filled in after a fit."""
        return {}

    def is_dense(self) -> bool:
        """Whether the chain is one matrix of at least `LEAST_DENSE`, for a faster filter. Needs concrete values."""
        return False

    def n_ages(self) -> int:
        """How many the chain tells apart in a visit."""
        return 1

    def diagonals(self) -> tuple[int, ...]:
        """If a chain without ages only stays or advances, in a few ways, by how many states. Needs concrete values."""
        return ()

    def routes(self, order: int) -> tuple[np.ndarray, np.ndarray]:
        """The allowed first states and transitions."""
        return np.ones(order, bool), np.ones((order, order), bool)

    @property
    def order(self) -> int | None:
        """The number of states, if anything given so far settles it."""
        specs = self.all_specs()
        for name, value in self.values().items():
            by_state = "." in name or self.axes(name)[:1] == ("states",)
            if by_state and not specs[name].shared and np.ndim(value):
                return len(value)
        return None

    def size(self, axis: str) -> int | None:
        return self.own_size(axis, 0) or self.emission.size(axis)

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        """Every parameter at these sizes, by dotted name."""
        return self.layout(sizes, ()) | prefixed("emission", self.emission.layout(sizes, (sizes.states,)))

    @property
    def heeds_order(self) -> bool:
        return not self.independent or bool(self.emission.reach())

    def is_fixed(self, name: str) -> bool:
        return any(name == fixed or name.startswith(f"{fixed}.") for fixed in self.fixed)

    def pseudo_counts(self, name: str, shape: tuple[int, ...]) -> np.ndarray | float:
        """What the prior adds to the expected counts of some probabilities."""
        prior = dict(self.priors).get(name)
        return 0.0 if prior is None or prior.pseudo_counts is None else prior.pseudo_counts

    def log_prior(self, values: Values) -> Array:
        """The log prior density of these parameters, up to a constant."""
        total, priors, specs = jnp.zeros(()), dict(self.priors), self.all_specs()
        for name, value in values.items():
            if specs[name].shared:
                value = value[(0,) * (value.ndim - len(self.axes(name)))]
            if np.any(counts := self.pseudo_counts(name, value.shape)):
                total += (counts * jnp.where(value > 0, safe_log(value), 0)).sum()
            elif name in priors and priors[name].pseudo_counts is None:
                total += priors[name].distribution().log_prob(value).sum()
        return total
