"""A fit beside its data, with the standard errors of its parameters and of what follows from them."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpyro.distributions import constraints

from vidstate.inference.data.batch import schedule_around
from vidstate.inference.data.kinds import Kind
from vidstate.inference.data.reading import Source, read
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.fitter import Fitter
from vidstate.inference.em.plan import Options
from vidstate.inference.em.result import Fit
from vidstate.inference.queries.posteriors import score
from vidstate.inference.runtime.jax_calls import own_copy, precision
from vidstate.inference.uncertainty import long_run
from vidstate.inference.uncertainty.coordinates import Coordinates
from vidstate.inference.uncertainty.covariance import covariance
from vidstate.inference.uncertainty.delta_method import FIXED, DeltaMethod, Estimates
from vidstate.inference.uncertainty.surface import Surface
from vidstate.models.constraints import bounds, is_simplex
from vidstate.models.entries import Entry, entries
from vidstate.models.parameters import Slot
from vidstate.models.structures.base import Model

MAX_PARAMETERS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """`table` has a row for each parameter, and `derived` one for each state's expected duration and long-run share."""

    fit: Fit
    table: pd.DataFrame
    derived: pd.DataFrame
    data: Data
    kinds: tuple[Kind, ...]
    inputs_read: set[int]
    delta: DeltaMethod


def analyse(fit: Fit, source: Source, level: float) -> Analysis:
    if not isinstance(fit, Fit):
        raise ValueError(f"a summary needs a fit, not {type(fit).__name__}: `vs.fit(model, data)` gives one")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if fit.n_parameters > MAX_PARAMETERS:
        raise ValueError(f"{fit.n_parameters:,} parameters exceed the limit of {MAX_PARAMETERS:,} for standard errors")
    data = read(fit.model, source)
    if not np.isclose(found := score(fit.model, data), fit.log_likelihood, rtol=1e-7, atol=1e-3):
        raise ValueError(
            f"these data have the log-likelihood {found:.2f}, and the fit's had {fit.log_likelihood:.2f}: "
            "pass the same data, `by`, `inputs` and `labels` as to the fit"
        )
    fitter = Fitter(fit.model, [data], Options())
    slots = fitter.plan(fit.order).slots
    with precision():
        coordinates = own_copy(Coordinates.of(fitter.model, slots))
        surface = Surface(coordinates, fitter.problems[0].batch.with_schedule(schedule_around(fitter.model, slots)))
        delta = DeltaMethod(
            coordinates, covariance(surface, coordinates, fit.last_gain, fit.status == "converged"), level
        )
    table = _parameters(delta, entries(fit.model, slots, data.x.shape[1]), slots)
    return Analysis(fit, table, _derived(delta, data, fit.order), data, fitter.kinds(), fitter.inputs_read, delta)


def _parameters(delta: DeltaMethod, listed: list[Entry], slots: dict[str, Slot]) -> pd.DataFrame:
    sizes = [np.prod(slot.shape, dtype=int) for slot in slots.values()]
    firsts = dict(zip(slots, np.cumsum([0, *sizes]), strict=False))
    places = np.array([firsts[each.name] + np.ravel_multi_index(each.place, slots[each.name].shape) for each in listed])
    low, high = np.hstack([np.reshape(_bounds(slot), (2, -1)) for slot in slots.values()])[:, places]
    found = delta.of(_flattened, tuple(slots), places, low=low, high=high)
    is_free = [slots[each.name].free and not delta.coordinates.model.is_fixed(each.name) for each in listed]
    note = np.where(is_free, found.note, FIXED)
    return pd.DataFrame(
        found._replace(note=note)._asdict(), pd.Index([each.label for each in listed], name="parameter")
    )


def _flattened(model: Model, names: tuple[str, ...], places: Array) -> Array:
    return jnp.concatenate([model.values()[name].ravel() for name in names])[places]


def _bounds(slot: Slot) -> list[np.ndarray]:
    """The least and the most that each entry can be. A variance, or its root, is positive."""
    low, high = (0, 1) if is_simplex(slot.constraint) else bounds(slot.constraint)
    if isinstance(slot.constraint, type(constraints.corr_matrix) | type(constraints.corr_cholesky)):
        low, high = -1, 1
    elif isinstance(slot.constraint, type(constraints.positive_definite) | type(constraints.lower_cholesky)):
        low = np.where(np.eye(slot.own[-1]), 0, -np.inf)
    return [np.broadcast_to(np.asarray(end, float), slot.shape) for end in (low, high)]


def _derived(delta: DeltaMethod, data: Data, order: int) -> pd.DataFrame:
    """At the mean of the inputs. A mixture's weights are its shares already."""
    titles = [] if delta.coordinates.model.independent or order == 1 else ["duration", "share"]
    low, high = (np.repeat(ends[: len(titles)], order) for ends in ((1.0, 0.0), (np.inf, 1.0)))
    index = pd.Index([f"{title}[{state}]" for title in titles for state in range(order)], name="parameter")
    if not titles:
        return pd.DataFrame(columns=Estimates._fields, index=index)
    return pd.DataFrame(delta.of(_in_the_long_run, data.given_inputs.mean(0), low=low, high=high)._asdict(), index)


def _in_the_long_run(model: Model, inputs: Array) -> Array:
    chain = long_run.at_inputs(model, inputs)
    shares = long_run.shares(chain)
    return jnp.concatenate([1 / (1 - shares) if chain.moves is None else long_run.durations(chain), shares])
