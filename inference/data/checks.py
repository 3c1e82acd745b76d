"""Checking a model against its data, with messages that name the cause."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.data.batch import Batch
from vidstate.inference.data.sequences import Data
from vidstate.inference.runtime.jax_calls import is_staging, own_copy
from vidstate.inference.wording import counted
from vidstate.models.constraints import is_circular, is_simplex, satisfies
from vidstate.models.emissions.base import MAX_COLUMNS, AnyEmission
from vidstate.models.emissions.composite import simple_parts
from vidstate.models.emissions.rows import Gaps, Rows
from vidstate.models.parameters import Sizes, Slot, Values, is_traced, namespace, require_whole
from vidstate.models.structures.base import MAX_STATES, Model


def require_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise ValueError(f"expected a model such as HMM(Gaussian()) or a fit's `model`, not {type(model).__name__}")


def sizes_for(model: Model, order: int | None, columns: int | None, inputs: int, largest: Any = ()) -> Sizes:
    """The sizes that the model, the data and the order asked for agree on."""
    require_model(model)
    declared = model.order
    if order is None and declared is None:
        raise ValueError(
            "the model has no parameters yet: it needs a fit, and the fit an `order`, the number of states"
        )
    states: Any = declared if order is None else order
    require_whole("order", states, 1, MAX_STATES)
    if declared not in (None, states):
        raise ValueError(f"order {states} was asked for, and the model's own parameters have {declared} states")
    for axis, found in (("columns", columns), ("inputs", inputs or None)):
        if found is not None and (own := model.size(axis)) not in (None, found):
            raise ValueError(f"the data have {counted(found, axis[:-1])}, the model has {own}")
    columns = columns or model.size("columns") or 1
    if columns > MAX_COLUMNS:
        raise ValueError(f"{columns:,} columns exceed the limit of {MAX_COLUMNS:,}")
    return Sizes(int(states), columns, inputs, tuple(largest))


def given_values(model: Model, slots: dict[str, Slot]) -> Values:
    """The parameters that have values, in their full shapes. Concrete ones are checked against their constraints."""
    given = {name: _shaped(name, value, slots[name]) for name, value in model.values().items() if name in slots}
    for name, value in given.items():
        if not is_traced(value):
            with jax.ensure_compile_time_eval() if is_staging() else nullcontext():
                _check_value(name, value, slots[name])
            if is_simplex(slots[name].constraint) and abs(value.sum(-1) - 1).max() > 1e-9:  # they were rounded
                given[name] = value / value.sum(-1, keepdims=True)
    return given


def complete(model: Model, columns: int | None, inputs: int) -> tuple[Model, Sizes]:
    """A model that is ready for queries."""
    sizes = sizes_for(model, None, columns, inputs)
    slots = model.slots(sizes)
    forced = {name: slot.neutral() for name, slot in slots.items() if not slot.free}
    values = forced | given_values(model, slots)
    if missing := [name for name in slots if name not in values]:
        raise ValueError(f"the model has no value for {', '.join(missing)}: fit it first, or give them")
    return own_copy(model.with_values(values)), sizes


def is_valid(model: Model) -> Array:
    """Whether every parameter meets its constraint, for values that are being traced."""
    specs = model.all_specs()
    return jnp.array([satisfies(specs[name].constraint, value) for name, value in model.values().items()]).all()


def check_labels(data: Data, order: int) -> None:
    if data.labels is not None and not is_traced(data.labels) and data.labels.max() >= order:
        row = int(data.labels.argmax())
        raise ValueError(f"{data.place(row)} has the label {data.labels[row]}, beyond the last state of order {order}")


def check_knowledge(model: Model, slots: dict[str, Slot], given: Values) -> None:
    """Check `fixed` and `priors`."""
    listing = f"the model's parameters are {', '.join(slots)}"
    for fixed in model.fixed:
        if not any(name == fixed or name.startswith(f"{fixed}.") for name in slots):
            raise ValueError(f"cannot fix `{fixed}`: {listing}")
    for name, slot in slots.items():
        if model.is_fixed(name) and name not in given and not is_simplex(slot.constraint):
            raise ValueError(f"`{name}` is fixed, so it needs a value")
    for name, prior in model.priors:
        if name not in slots:
            raise ValueError(f"there is a prior on `{name}`, but {listing}")
        if is_simplex(slots[name].constraint) != (prior.pseudo_counts is not None):
            raise ValueError(
                f"probabilities take a Dirichlet prior and nothing else does; `{name}` has a {prior.family}"
            )
        if prior.pseudo_counts is not None and (prior.pseudo_counts < 0).any():
            raise ValueError(f"the prior on `{name}` has no maximum: its concentrations must be at least 1")
        shape, wanted = prior.distribution().shape(), slots[name].own if slots[name].shared else slots[name].shape
        if len(shape) > len(wanted) or any(a not in (1, b) for a, b in zip(shape[::-1], wanted[::-1], strict=False)):
            raise ValueError(f"the prior on `{name}` has shape {shape}, and the parameter {wanted}")


def refuse_impossible(emissions: Sequence[AnyEmission], batch: Batch, data: Data) -> None:
    """Name the cell, if there is one, that no state can produce under any of these values of one emission."""

    def are_possible(rows: Rows) -> np.ndarray:
        return np.any([_is_possible(emission, rows) for emission in emissions], axis=0)

    if (possible := are_possible(batch.rows)).all():
        return
    row, columns = int(possible.argmin()), data.x.shape[1]
    alone = batch.rows.take(np.full(columns, row))
    kept = np.eye(columns, dtype=bool) & ~np.isnan(data.x[row])
    possible = are_possible(alone.replace(x=np.where(kept, alone.x, np.nan), gaps=Gaps(jnp.asarray(kept), None)))
    if possible.all():
        raise ValueError(f"{data.place(row)} is outside the support of {type(emissions[0]).__name__}")
    column = int(possible.argmin())
    part = next(part for part in simple_parts(emissions[0], tuple(range(columns))) if column in part.columns)
    value, name = data.x[row, column], type(part.emission).__name__
    is_angle = any(is_circular(spec.constraint) for spec in part.emission.all_specs().values())
    what = f"a negative count or value, {value:g}" if value < 0 and not is_angle else f"{value:g}"
    hint = f"; ZeroInflated({name}()) takes zeros" if value == 0 else "; angles are in radians" * is_angle
    raise ValueError(f"{data.place(row, column)} holds {what}, which is outside the support of {name}{hint}")


@eqx.filter_jit
def _is_possible(emission: AnyEmission, rows: Rows) -> Array:
    return jnp.isfinite(emission.log_densities(rows)).any(1)


def _shaped(name: str, value: Any, slot: Slot) -> Any:
    value = value if is_traced(value) else np.asarray(value, float)
    if slot.shared and value.shape == slot.own:
        return namespace(value).broadcast_to(value, slot.shape)
    if slot.own[:1] == (1,) and value.shape == slot.stack + slot.own[1:]:  # one column, its axis left out
        return value.reshape(slot.shape)
    if value.shape != slot.shape:
        raise ValueError(f"`{name}` has shape {value.shape} where {slot.shape} is needed")
    return value


def _check_value(name: str, value: np.ndarray, slot: Slot) -> None:
    if is_simplex(slot.constraint):
        if not satisfies(slot.constraint, value):
            raise ValueError(f"`{name}` must hold probabilities, each row of which sums to 1")
        if slot.allowed is not None and not slot.stack and value[~slot.allowed].any():
            place = tuple(np.argwhere((value > 0) & ~slot.allowed)[0].tolist())
            raise ValueError(f"`{name}` is not zero at {place}, which the model's topology rules out")
    elif not satisfies(slot.constraint, value):
        raise ValueError(f"`{name}` must be finite and meet its constraint, {slot.constraint}")
    if slot.shared and not np.allclose(value, slot.first_state(value), rtol=1e-6, atol=0):
        raise ValueError(f"`{name}` is shared, so it must be the same in every state")
