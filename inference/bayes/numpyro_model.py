"""A declaration as a NumPyro model, with the states summed out."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import biject_to

from vidstate.inference.chain.forward import forward
from vidstate.inference.chain.forward_backward import smooth
from vidstate.inference.data.batch import Batch
from vidstate.inference.data.sequences import read_data
from vidstate.inference.em.blocks import no_prior
from vidstate.inference.em.fitter import MAX_ITERATIONS, RESTARTS, TOLERANCE, Fitter, Options
from vidstate.inference.em.lbfgs import Objective, information
from vidstate.inference.queries.posteriors import Question
from vidstate.inference.runtime.jax_calls import Seed, own_copy, precision, to_numpy
from vidstate.models.parameters import Slot, Values, is_real, is_simplex
from vidstate.models.structures.base import Model

WIDTH = 2.5  # of a default prior, in units of the states' spread or of one row's information
LEAST_START = 1e-3  # EM can leave a probability at zero, which is no place to start a sampler
WIDEST_LOG = 3.0  # the most spread that a logarithm or logit is credited with


class Vague(NamedTuple):
    """A default prior: a normal in unconstrained space, the same for every state."""

    centre: np.ndarray
    width: np.ndarray


class NumPyroModel:
    """A model function that takes no arguments, for `NUTS`, `SVI` or any other NumPyro algorithm.

    Each free parameter is a site with its dotted name. `start` holds values near the optimum for `init_to_value`,
    which keeps all chains to one numbering of the states.
    """

    def __init__(self, fitted: Model, slots: dict[str, Slot], batch: Batch) -> None:
        self.fitted, self._batch = fitted, batch
        self.slots = {name: slot for name, slot in slots.items() if not fitted.is_fixed(name)}
        self._priors = {name: prior for name, prior in fitted.priors if prior.pseudo_counts is None}
        values = {name: value for name, value in fitted.values().items() if name in self.slots}
        precisions = to_numpy(_information(*own_copy((Question(fitted, batch), values))))
        self._vague: dict[str, Vague] = {}
        self.start: Values = {}
        for name, slot in self.slots.items():
            value = values[name][(0,) * len(slot.stack)] if slot.shared else values[name]
            if is_simplex(slot.constraint):
                for site, index in _simplex_sites(name, slot):
                    inside = value[index] + LEAST_START
                    self.start[site] = inside / inside.sum(-1, keepdims=True)
            elif name in self._priors:
                self.start[f"{name}.shared" if slot.shared else name] = value
            else:
                free = np.asarray(biject_to(slot.constraint).inv(values[name]))
                vague = self._vague[name] = _vague(slot, free, precisions[name] / batch.live.sum())
                standard = np.clip((free - vague.centre) / vague.width, -3, 3)
                self.start[f"{name}.standard"] = standard[(0,) * len(slot.stack)] if slot.shared else standard

    def __call__(self) -> None:
        model = self.fitted.with_values({name: self._draw(name, slot) for name, slot in self.slots.items()})
        batch = jax.tree.map(jnp.asarray, self._batch)
        numpyro.factor("data", forward(*Question(model, batch).parts()).log_likelihood)

    def _draw(self, name: str, slot: Slot) -> Array:
        if is_simplex(slot.constraint):
            return self._probabilities(name, slot)
        if name in self._priors:
            prior = self._priors[name].distribution()
            shape = slot.own if slot.shared else slot.shape
            whole = prior.expand(shape[: len(shape) - prior.event_dim]).to_event()
            if not slot.shared:
                return numpyro.sample(name, whole)
            value = numpyro.sample(f"{name}.shared", whole)
        else:
            site, (centre, width) = f"{name}.standard", self._vague[name]
            standard = numpyro.sample(site, dist.Normal().expand(self.start[site].shape).to_event())
            value = biject_to(slot.constraint)(centre + width * standard)
        if slot.allowed is not None and not slot.stack:
            value *= slot.allowed
        return numpyro.deterministic(name, jnp.broadcast_to(value, slot.shape))

    def _probabilities(self, name: str, slot: Slot) -> Array:
        shape = slot.own if slot.shared else slot.shape
        concentration = np.ones(shape) + self.fitted.pseudo_counts(name, shape)
        value = jnp.broadcast_to(slot.neutral()[(0,) * len(slot.stack)] if slot.shared else slot.neutral(), shape)
        for site, index in _simplex_sites(name, slot):
            value = value.at[index].set(numpyro.sample(site, dist.Dirichlet(concentration[index]).to_event()))
            if site == name:
                return value
        return numpyro.deterministic(name, jnp.broadcast_to(value, slot.shape))


def numpyro_model(
    model: Model, data: Any, order: int | None = None, *, seed: Seed = 0, inputs: Any = None, labels: Any = None
) -> NumPyroModel:
    """The posterior of a declaration's parameters. An EM fit gives the start, and the scale of any default prior."""
    # A Dirichlet with a concentration below 1 has no maximum, so the fit goes without.
    peaked = tuple((n, p) for n, p in model.priors if p.pseudo_counts is None or (p.pseudo_counts >= 0).all())
    options = Options(seed, RESTARTS, MAX_ITERATIONS, TOLERANCE)
    fitter = Fitter(model.with_values({"priors": peaked}), [read_data(data, inputs, labels)], options)
    fitted = fitter.fit(order)[0].model.with_values({"priors": model.priors})
    with precision():
        return NumPyroModel(fitted, fitter.plan(order).slots, fitter.problems[0].batch)


def _simplex_sites(name: str, slot: Slot) -> list[tuple[str, Any]]:
    """Sample sites and the entries that each fills: one for the whole, or one for each row if a topology has zeros."""
    if not slot.free:
        return []
    if slot.allowed is None or slot.stack or slot.allowed.all():
        return [(f"{name}.shared" if slot.shared else name, ...)]
    rows = [row for row in np.ndindex(slot.shape[:-1]) if slot.allowed[row].sum() > 1]
    return [(".".join([name, "row", *map(str, row)]), (*row, np.flatnonzero(slot.allowed[row]))) for row in rows]


@eqx.filter_jit
def _information(question: Question, values: Values) -> Values:
    _, posterior, expected, _ = smooth(*question.parts())

    def terms(values: Values) -> Any:
        model = question.model.with_values(values)
        return model.chain(question.batch.inputs), model.emission.log_densities(question.batch.rows)

    return information(Objective(terms, (expected, posterior), no_prior), values, question.model.all_specs())


def _vague(slot: Slot, free: np.ndarray, row_information: np.ndarray) -> Vague:
    """Centred among the states' estimates, and wider than both their spread and what one row could tell."""
    over_states = tuple(range(max(len(slot.stack), 1)))
    total = row_information.max(over_states)
    scale = np.maximum(free.std(over_states), np.where(total > 0, total, 1) ** -0.5)
    if not is_real(slot.constraint) and slot.constraint.event_dim < 2:
        scale = np.clip(scale, 1, WIDEST_LOG)
    return Vague(np.median(free, over_states), WIDTH * scale)
