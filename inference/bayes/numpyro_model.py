"""A declaration as a NumPyro model, with the states summed out."""

import copy
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.inference.chain.forward_backward import smooth
from vidstate.inference.data.batch import Batch, schedule_around
from vidstate.inference.data.reading import FIT, Source, read, warn_of
from vidstate.inference.em.fitter import Fitter, refuse_unread_inputs
from vidstate.inference.em.lbfgs import Objective, information, no_prior
from vidstate.inference.em.plan import Options
from vidstate.inference.queries.asking import Question
from vidstate.inference.queries.likelihood import likelihood_at, terms_of
from vidstate.inference.runtime.jax_calls import Seed, own_copy, precision, quickly_compiled, to_numpy
from vidstate.models.constraints import bounds, from_unconstrained, intersection, is_circular, is_real, is_simplex
from vidstate.models.parameters import Slot, Values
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
        fitted = fitted.with_values({"schema": None})
        self.slots = {name: slot for name, slot in slots.items() if not fitted.is_fixed(name)}
        self._priors = {name: prior for name, prior in fitted.priors if prior.pseudo_counts is None}
        values = {name: value for name, value in fitted.values().items() if name in self.slots}
        quick = batch.with_schedule(schedule_around(fitted, slots))
        precisions, is_unsafe = to_numpy(_information(*own_copy((Question(fitted, quick), values))))
        if is_unsafe:
            quick = quick.with_schedule(quick.schedule.in_log_space())
            precisions, _ = to_numpy(_information(*own_copy((Question(fitted, quick), values))))
        self._quick = quick
        self._vague: dict[str, Vague] = {}
        self.start: Values = {}
        for name, slot in self.slots.items():
            value = slot.first_state(values[name]) if slot.shared else values[name]
            if is_simplex(slot.constraint):
                for site, index in _simplex_sites(name, slot):
                    inside = value[index] + LEAST_START
                    self.start[site] = inside / inside.sum(-1, keepdims=True)
            elif name in self._priors:
                prior = self._priors[name].distribution()
                self.start[_site(name, slot)] = _inside(intersection(slot.constraint, prior.support), value)
            else:
                free = np.asarray(from_unconstrained(slot.constraint).inv(values[name]))
                vague = self._vague[name] = _vague(slot, free, precisions[name] / batch.live.sum())
                standard = np.clip((free - vague.centre) / vague.width, -3, 3)
                self.start[f"{name}.standard"] = slot.first_state(standard) if slot.shared else standard

    def __call__(self) -> None:
        values = {name: self._draw(name, slot) for name, slot in self.slots.items()}
        question = Question(self.fitted, jax.tree.map(jnp.asarray, self._batch))
        numpyro.factor("data", likelihood_at(question, values))

    def for_one_chain(self) -> "NumPyroModel":
        """The same with faster kernels, which need double precision and must not be vectorised."""
        faster = copy.copy(self)
        faster._batch = self._quick
        return faster

    def _draw(self, name: str, slot: Slot) -> Array:
        if is_simplex(slot.constraint):
            return self._probabilities(name, slot)
        if name in self._priors:
            prior = self._priors[name].distribution()
            shape = slot.own if slot.shared else slot.shape
            whole = prior.expand(shape[: len(shape) - prior.event_dim]).to_event()
            site, support = _site(name, slot), intersection(slot.constraint, prior.support)
            if support is prior.support:
                value = numpyro.sample(site, whole)
            else:  # the prior is cut off where the parameter cannot go
                flat = dist.ImproperUniform(constraints.independent(support, len(shape) - support.event_dim), (), shape)
                value = numpyro.sample(site, flat)
                numpyro.factor(f"{name}.prior", whole.log_prob(value))
            if not slot.shared:
                return value
        else:
            site, (centre, width) = f"{name}.standard", self._vague[name]
            standard = numpyro.sample(site, dist.Normal().expand(self.start[site].shape).to_event())
            value = from_unconstrained(slot.constraint)(centre + width * standard)
        if slot.allowed is not None and not slot.stack:
            value *= slot.allowed
        return numpyro.deterministic(name, jnp.broadcast_to(value, slot.shape))

    def _probabilities(self, name: str, slot: Slot) -> Array:
        shape = slot.own if slot.shared else slot.shape
        concentration = np.ones(shape) + self.fitted.pseudo_counts(name, shape)
        value = jnp.broadcast_to(slot.first_state(slot.neutral()) if slot.shared else slot.neutral(), shape)
        if slot.stack and slot.allowed is not None and slot.allowed.shape == slot.shape:  # only the levels that occur
            value = jnp.broadcast_to((occurs := slot.first_state(slot.allowed)) / occurs.sum(-1)[:, None], shape)
        for site, index in _simplex_sites(name, slot):
            value = value.at[index].set(numpyro.sample(site, dist.Dirichlet(concentration[index]).to_event()))
            if site == name:
                return value
        return numpyro.deterministic(name, jnp.broadcast_to(value, slot.shape))


def numpyro_model(
    model: Model,
    data: Any,
    order: int | None = None,
    *,
    seed: Seed = 0,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: str | bool | None = None,
    columns: Any = None,
) -> NumPyroModel:
    """The posterior of a declaration's parameters. An EM fit gives the start, and the scale of any default prior."""
    # A Dirichlet with a concentration below 1 has no maximum, so the fit goes without.
    peaked = tuple((n, p) for n, p in model.priors if p.pseudo_counts is None or (p.pseudo_counts >= 0).all())
    options = Options(seed)
    found = read(model, Source(data, inputs, labels, by, time, columns), FIT)
    fitter = Fitter(model.with_values({"priors": peaked}), [found], options)
    slots = fitter.plan(order).slots
    refuse_unread_inputs([fitter])
    warn_of([found])
    fitted = fitter.fit(order)[0].model.with_values({"priors": model.priors})
    batch = fitter.problems[0].batch
    with precision():
        return NumPyroModel(fitted, slots, batch.with_care(fitter.careful))


def _site(name: str, slot: Slot) -> str:
    return f"{name}.shared" if slot.shared else name


def _simplex_sites(name: str, slot: Slot) -> list[tuple[str, Any]]:
    """Sample sites and the entries that each fills: one for the whole, or one for each row if some entries are zero."""
    if not slot.free:
        return []
    if slot.allowed is None or slot.allowed.shape != slot.shape or slot.allowed.all():
        return [(_site(name, slot), ...)]
    allowed = slot.first_state(slot.allowed)
    rows = [row for row in np.ndindex(allowed.shape[:-1]) if allowed[row].sum() > 1]
    return [(".".join([name, "row", *map(str, row)]), (..., *row, np.flatnonzero(allowed[row]))) for row in rows]


def _inside(support: constraints.Constraint, value: np.ndarray) -> np.ndarray:
    """EM can leave a value at a bound, far out in unconstrained space."""
    low, high = bounds(support)
    margin = LEAST_START * np.minimum(high - low, 1)
    return np.where(value - low < 1e-9, low + margin, np.where(high - value < 1e-9, high - margin, value))


@quickly_compiled
def _information(question: Question, values: Values) -> tuple[Values, Any]:
    _, posterior, expected, _, is_unsafe = smooth(*question.parts())

    objective = Objective(terms_of(question), (expected, posterior), no_prior)
    return information(objective, values, question.model.all_specs()), is_unsafe


def _vague(slot: Slot, free: np.ndarray, row_information: np.ndarray) -> Vague:
    """Centred among the states' estimates, and wider than both their spread and what one row could tell."""
    over_states = tuple(range(max(len(slot.stack), 1)))
    if is_circular(slot.constraint):  # once wrapped, it is all but flat
        return Vague(np.zeros(free.shape[len(over_states) :]), np.array(np.pi))
    total = row_information.max(over_states)
    scale = np.maximum(free.std(over_states), np.where(total > 0, total, 1) ** -0.5)
    if not is_real(slot.constraint) and slot.constraint.event_dim < 2:
        scale = np.clip(scale, 1, WIDEST_LOG)
    return Vague(np.median(free, over_states), WIDTH * scale)
