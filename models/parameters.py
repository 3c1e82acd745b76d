"""Declared parameters. Shapes, counts, checks and neutral values all follow from `param`."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import constraints
from numpyro.distributions.constraints import Constraint

from vidstate.models.constraints import bounds, from_unconstrained, is_circular, is_real, is_simplex

Axes = tuple[int | str, ...]
Values = dict[str, Any]  # arrays by dotted name, such as "emission.mean"

MAX_CATEGORIES = 4096
MOST_FOLDED = 16


@dataclass(frozen=True)
class Spec:
    constraint: Constraint
    axes: Axes | None
    shared: bool


def param(constraint: Constraint, *, shape: Axes | None = None, shared: bool = False) -> Any:
    """Declare a parameter of one state, `None` until given or fitted.

    `shape` lists numbers or names: "columns", "inputs", "categories", or an integer field of the class. By default
    there is one value for each column, or one for each pair of columns under a matrix constraint. A `shared`
    parameter has the same value in every state.
    """
    return eqx.field(default=None, converter=as_array, metadata={"param": Spec(constraint, shape, shared)})


def is_traced(*trees: Any) -> bool:
    leaves = trees if all(tree is None or type(tree) is np.ndarray for tree in trees) else jax.tree.leaves(trees)
    return any(type(leaf) is not np.ndarray and isinstance(leaf, jax.core.Tracer) for leaf in leaves)


def namespace(*values: Any) -> Any:
    """The array library for `values`: JAX's if any is traced, and otherwise NumPy, which keeps float64."""
    return jnp if is_traced(*values) else np


def as_array(value: Any) -> Any:
    if value is None or isinstance(value, jax.Array):
        return value
    if is_traced(value):
        return jnp.asarray(value)
    return np.array(value, dtype=float)


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@dataclass(frozen=True)
class Sizes:
    """The numbers that fix a model's shapes."""

    states: int
    columns: int
    inputs: int = 0
    largest: tuple[float, ...] = ()  # of each column, for counting categories
    occurring: tuple[tuple[int, ...], ...] = ()  # the categories that each column holds, if they have been counted

    def of_columns(self, columns: tuple[int, ...]) -> "Sizes":
        largest, occurring = (
            own and tuple(own[column] for column in columns) for own in (self.largest, self.occurring)
        )
        return Sizes(self.states, len(columns), self.inputs, largest, occurring)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Slot:
    """A parameter at known sizes."""

    constraint: Constraint
    stack: tuple[int, ...]  # the leading axes, over states
    own: tuple[int, ...]  # the axes of one state's value
    shared: bool = False
    allowed: np.ndarray | None = None  # the entries that can matter; of probabilities, those that can exceed zero

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stack + self.own

    @property
    def free(self) -> int:
        """How many numbers a fit is free to choose."""
        if self.allowed is not None and is_simplex(self.constraint) and self.allowed.shape == self.shape:
            rows = self.first_state(self.allowed) if self.shared else self.allowed
            return int(np.maximum(rows.sum(-1) - 1, 0).sum())
        count = math.prod(from_unconstrained(self.constraint).inverse_shape(self.own if self.shared else self.shape))
        return count if self.allowed is None or self.shared else round(count * self.allowed.mean())

    def first_state(self, value: Any) -> Any:
        """One state's part of a value that has the slot's leading axes."""
        return value[(0,) * len(self.stack)]

    def neutral(self) -> np.ndarray:
        """A valid value that favours nothing."""
        if is_simplex(self.constraint):
            allowed = np.ones(self.shape) if self.allowed is None or self.stack else self.allowed
            return allowed / allowed.sum(-1, keepdims=True)
        if is_real(self.constraint) or is_circular(self.constraint):
            return np.zeros(self.shape)
        if isinstance(self.constraint, type(constraints.positive) | type(constraints.nonnegative)):
            return np.ones(self.shape)
        if isinstance(self.constraint, type(constraints.positive_definite) | type(constraints.lower_cholesky)):
            return np.broadcast_to(np.eye(self.own[-1]), self.shape)
        if np.isfinite(ends := np.broadcast_arrays(*bounds(self.constraint))).all():
            return np.broadcast_to(np.mean(ends, axis=0), self.shape)
        transform = from_unconstrained(self.constraint)
        with jax.ensure_compile_time_eval():
            value = np.asarray(transform(np.zeros(transform.inverse_shape(self.own))), float)
        return np.broadcast_to(value, self.shape)


@cache
def _specs(kind: type) -> dict[str, Spec]:
    return {field.name: field.metadata["param"] for field in dataclasses.fields(kind) if "param" in field.metadata}


class Declaration(eqx.Module):
    """Anything with `param` fields: an emission or a model. It may hold other declarations."""

    # Equinox would make a pytree of each method that is looked up, which costs more than a short query.
    __getattribute__ = object.__getattribute__

    def specs(self) -> dict[str, Spec]:
        """The class's own parameters, without those of its parts."""
        return dict(_specs(type(self)))

    def all_specs(self) -> dict[str, Spec]:
        found = self.specs()
        for prefix, child in self.children():
            found |= prefixed(prefix, child.all_specs())
        return found

    def children(self) -> Iterator[tuple[str, "Declaration"]]:
        for name, value in vars(self).items():
            if Declaration in type(value).__mro__:  # `isinstance` of an abstract class is slow
                yield name, value
            elif type(value) is tuple:
                yield from ((f"{name}.{i}", part) for i, part in enumerate(value) if isinstance(part, Declaration))

    def descendants(self, prefix: str = "") -> Iterator[tuple[str, "Declaration"]]:
        """Itself and all its parts, each with the prefix of its fields' dotted names."""
        yield prefix, self
        for name, child in self.children():
            yield from child.descendants(f"{prefix}{name}.")

    def values(self) -> Values:
        """Every parameter that has a value, those of the parts included."""
        found = {name: value for name in self.specs() if (value := getattr(self, name)) is not None}
        for prefix, child in self.children():
            found |= prefixed(prefix, child.values())
        return found

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with these fields replaced, by dotted name."""
        fields = dict(vars(self)) | {name: value for name, value in values.items() if "." not in name}
        for prefix, child in self.children():
            if inner := within(prefix, values):
                name, _, index = prefix.partition(".")
                if index:
                    parts = list(fields[name])
                    parts[int(index)] = child.with_values(inner)
                fields[name] = tuple(parts) if index else child.with_values(inner)
        copy = object.__new__(type(self))
        vars(copy).update(fields)
        return copy

    def axes(self, name: str) -> Axes:
        """Those of one state's value of a parameter, by dotted name."""
        *path, field = name.split(".")
        part: Any = self
        for step in path:
            part = part[int(step)] if step.isdigit() else getattr(part, step)
        return part.own_axes(field)

    def own_axes(self, name: str) -> Axes:
        spec = self.specs()[name]
        return ("columns",) * max(spec.constraint.event_dim, 1) if spec.axes is None else spec.axes

    def own_size(self, axis: str, depth: int) -> int | None:
        """The length of a named axis in the values already given, which have `depth` leading axes over states."""
        for name in self.specs():
            axes, value = self.own_axes(name), getattr(self, name)
            if value is not None and axis in axes:
                if self.specs()[name].shared and value.ndim == len(axes):  # given once for all states
                    return value.shape[axes.index(axis)]
                if value.ndim == depth + len(axes):
                    return value.shape[depth + axes.index(axis)]
                if value.ndim == depth + len(axes) - 1 and axes[0] == "columns":  # one column, its axis left out
                    return 1 if axis == "columns" else value.shape[depth + axes.index(axis) - 1]
        return None

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        """Every parameter at these sizes, by dotted name. A declaration with parts adds theirs."""
        slots = {}
        for name, spec in self.specs().items():
            axes = self.own_axes(name)
            slot = Slot(
                spec.constraint, stack, tuple(self._length(axis, sizes, len(stack)) for axis in axes), spec.shared
            )
            counts_levels = axes == ("columns", "categories") and is_simplex(spec.constraint) and sizes.occurring
            if counts_levels and not getattr(self, "categories", None):
                occurs = np.array([np.isin(np.arange(slot.own[1]), codes) for codes in sizes.occurring])
                slot = dataclasses.replace(slot, allowed=np.broadcast_to(occurs, slot.shape))
            slots[name] = slot
        return slots

    def _length(self, axis: int | str, sizes: Sizes, depth: int) -> int:
        if not isinstance(axis, str):
            return axis
        if axis == "inputs" and not sizes.inputs:
            raise ValueError(f"{type(self).__name__} reads inputs, and none were given")
        if axis in ("states", "columns", "inputs"):
            return getattr(sizes, axis)
        if axis != "categories":
            return getattr(self, axis)
        count = getattr(self, axis, None) or self.own_size(axis, depth) or int(max((*sizes.largest, 0))) + 1
        if count > MAX_CATEGORIES:
            raise ValueError(f"{count:,} categories (they are numbered from 0) exceed the limit of {MAX_CATEGORIES:,}")
        return count


def prefixed(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in named.items()}


def within(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {name[len(prefix) + 1 :]: value for name, value in named.items() if name.startswith(f"{prefix}.")}


def safe_log(probabilities: Array) -> Array:
    """The logarithm, whose gradient at zero is zero and not NaN."""
    positive = probabilities > 0
    return jnp.where(positive, jnp.log(jnp.where(positive, probabilities, 1)), -jnp.inf)


def safe_logsumexp(terms: Array, axis: int | None = None) -> Array:
    """Log-sum-exp whose gradient stays finite where every term is -inf."""
    peak = jax.lax.stop_gradient(terms.max(axis, keepdims=True))
    peak = jnp.where(jnp.isneginf(peak), 0, peak)
    return safe_log(jnp.exp(terms - peak).sum(axis)) + peak.squeeze(axis)


def folded(operation: Any, terms: Array, axis: int) -> Array:
    """By `jnp.add` or `jnp.maximum`. A CPU takes a few terms one by one far faster than it reduces a short axis."""
    if terms.shape[axis] > MOST_FOLDED:
        return terms.sum(axis) if operation is jnp.add else terms.max(axis)
    return reduce(operation, jnp.unstack(terms, axis=axis))


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if value > most:
        raise ValueError(f"{name} {value:,} exceeds the limit of {most:,}")
