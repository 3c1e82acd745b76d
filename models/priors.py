"""Priors held as plain numbers, so that a model with them still hashes, differentiates and saves."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import Distribution

SHAPE_ARGUMENTS = {"batch_shape", "dimension", "reinterpreted_batch_ndims", "sample_method"}


@dataclass(frozen=True)
class Prior:
    """A NumPyro distribution as its class name and its arguments."""

    family: str
    arguments: tuple[tuple[str, Any], ...]

    @staticmethod
    def of(distribution: Distribution) -> "Prior":
        family = type(distribution)
        if not isinstance(distribution, Distribution) or getattr(dist, family.__name__, None) is not family:
            raise ValueError(f"a prior must be one of NumPyro's own distributions, not {distribution!r}")
        names = [
            name for name in inspect.signature(family.__init__).parameters if name not in ("self", "validate_args")
        ]
        if "scale_tril" in names:  # the other matrices say the same
            names = [name for name in names if not name.endswith("_matrix")]
        return Prior(family.__name__, tuple((name, _frozen(name, getattr(distribution, name))) for name in names))

    def distribution(self) -> Distribution:
        family = getattr(dist, self.family, None)
        if not (isinstance(family, type) and issubclass(family, Distribution)):
            raise ValueError(f"the prior {self.family!r} is not a NumPyro distribution")
        return family(**{name: _thawed(name, value) for name, value in self.arguments})

    @property
    def pseudo_counts(self) -> np.ndarray | None:
        """What a Dirichlet adds to the expected counts; None for any other family."""
        return np.array(dict(self.arguments)["concentration"]) - 1 if self.family == "Dirichlet" else None


def as_priors(priors: Mapping[str, Distribution] | Iterable[tuple[str, Prior]]) -> tuple[tuple[str, Prior], ...]:
    return tuple((name, prior if isinstance(prior, Prior) else Prior.of(prior)) for name, prior in dict(priors).items())


def _frozen(name: str, value: Any) -> Any:
    if name in SHAPE_ARGUMENTS:
        return value
    if isinstance(value, Distribution):
        return Prior.of(value)
    value = np.asarray(value)
    if value.dtype == object:
        raise ValueError(f"a prior's arguments must be numbers, and `{name}` is not")
    return tuple(_frozen(name, item) for item in value) if value.ndim else float(value)


def _thawed(name: str, value: Any) -> Any:
    if name in SHAPE_ARGUMENTS:
        return value
    return value.distribution() if isinstance(value, Prior) else jnp.array(value)
