"""MRFs with free weights, which a fit learns from labelled examples."""

import abc
from typing import Any

import equinox as eqx
import numpy as np

from vidstate.models.constraints import intersection, satisfies
from vidstate.models.mrf import MRF
from vidstate.models.parameters import Axes, Declaration, Slot, Values, as_names
from vidstate.models.priors import Prior, as_priors


class RandomField(Declaration):
    """Declare the weights with `param`, each one number unless it has a `shape` or a value, and write `mrf`.

    `fixed` names the weights that a fit leaves alone, and `priors` maps names to NumPyro distributions.
    """

    fixed: tuple[str, ...] = eqx.field(default=(), converter=as_names, static=True, kw_only=True)
    priors: tuple[tuple[str, Prior], ...] = eqx.field(default=(), converter=as_priors, static=True, kw_only=True)

    def __check_init__(self) -> None:
        if unknown := [name for name in (*self.fixed, *dict(self.priors)) if name not in self.specs()]:
            raise ValueError(f"{type(self).__name__} has no weight `{unknown[0]}`: it has {', '.join(self.specs())}")

    def __str__(self) -> str:
        lines = (f"{name}: {np.array2string(np.asarray(value), precision=4)}" for name, value in self.values().items())
        return "\n".join(lines) or repr(self)

    @abc.abstractmethod
    def mrf(self, example: Any) -> MRF:
        """The energy for one example. In a fit the weights are traced, and the example is as it was given."""

    def own_axes(self, name: str) -> Axes:
        axes, value = self.specs()[name].axes, getattr(self, name)
        if axes is None:
            return () if value is None else np.shape(value)
        return tuple(getattr(self, axis) if isinstance(axis, str) else axis for axis in axes)

    def slots(self) -> dict[str, Slot]:
        """A weight is constrained to its prior's support too."""
        supports = {name: prior.distribution().support for name, prior in self.priors}
        slots = {
            name: Slot(
                intersection(spec.constraint, supports[name]) if name in supports else spec.constraint,
                (),
                tuple(map(int, self.own_axes(name))),
            )
            for name, spec in self.specs().items()
        }
        if shapeless := [name for name, slot in slots.items() if len(slot.own) < slot.constraint.event_dim]:
            raise ValueError(f"the weight `{shapeless[0]}` needs a `shape`")
        return slots

    def starting_values(self) -> Values:
        """Those that are given, and neutral ones for the rest."""
        given, slots = {name: np.asarray(value, float) for name, value in self.values().items()}, self.slots()
        if unset := [name for name in self.fixed if name not in given]:
            raise ValueError(f"the weight `{unset[0]}` is fixed, and has no value")
        for name, value in given.items():
            if value.shape != slots[name].shape:
                raise ValueError(f"the weight `{name}` needs the shape {slots[name].shape}, not {value.shape}")
            if not satisfies(slots[name].constraint, value):
                raise ValueError(f"the weight `{name}` is outside its constraint or its prior's support: {value}")
        return {name: given.get(name, slot.neutral()) for name, slot in slots.items()}
