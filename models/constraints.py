"""What kind of constraint a parameter or a support has, and how to move within it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from numpyro.distributions import biject_to, constraints
from numpyro.distributions.constraints import Constraint
from numpyro.distributions.transforms import Transform

ROUNDING = 5.01e-5  # how far off a probability is when written to four places


def of_entries(constraint: Constraint) -> Constraint:
    """The constraint on each number, where they are constrained one by one."""
    return getattr(constraint, "base_constraint", constraint)


def is_simplex(constraint: Constraint) -> bool:
    return isinstance(constraint, type(constraints.simplex))


def is_circular(constraint: Constraint) -> bool:
    return isinstance(of_entries(constraint), type(constraints.circular))


def is_real(constraint: Constraint) -> bool:
    return isinstance(of_entries(constraint), type(constraints.real))


def is_positive_definite(constraint: Constraint) -> bool:
    return isinstance(constraint, type(constraints.positive_definite))


def has_edges(constraint: Constraint) -> bool:
    """Whether the unconstrained coordinates are logarithms or logits, which have no units and flatten at the ends."""
    return is_simplex(constraint) or bool(np.isfinite(np.r_[*map(np.ravel, bounds(constraint))]).any())


def bounds(constraint: Constraint) -> tuple[Any, Any]:
    """The least and the most that each number may be, where it is constrained on its own. Angles have no ends."""
    own = None if is_circular(constraint) else of_entries(constraint)
    return getattr(own, "lower_bound", -np.inf), getattr(own, "upper_bound", np.inf)


def sums_to_one(shares: Any) -> Any:
    return abs(shares.sum(-1) - 1) < ROUNDING * max(shares.shape[-1], 2)


def satisfies(constraint: Constraint, value: Any) -> Any:
    xp = np if isinstance(value, np.ndarray) else jnp
    if is_simplex(constraint):
        return (value >= 0).all() & sums_to_one(value).all()
    if is_circular(constraint):
        return (abs(value) <= 2 * np.pi).all()
    if is_positive_definite(constraint):
        # Judged as correlations: in mixed units, rounding swamps the small eigenvalues of the matrix itself.
        variances = xp.diagonal(value, axis1=-2, axis2=-1)
        scale = xp.sqrt(xp.where(variances > 0, variances, 1))
        value = xp.nan_to_num(value / scale[..., None] / scale[..., None, :], nan=-1, posinf=-1)
    return xp.isfinite(value).all() & (constraint is constraints.real or xp.all(constraint(value)))


def wrapped(angle: Any) -> Any:
    """The same direction, from -π to π."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


class _Winding(Transform):
    """From the real line round the circle."""

    codomain = constraints.circular

    def __call__(self, x: Any) -> Any:
        return wrapped(x)

    def _inverse(self, y: Any) -> Any:
        return y

    def tree_flatten(self) -> tuple:
        return (), ((), {})


def from_unconstrained(constraint: Constraint) -> Transform:
    """NumPyro takes the circle for an interval, whose ends a fit could not pass."""
    return _Winding() if is_circular(constraint) else biject_to(constraint)


def as_supported(support: Constraint, x: Any) -> Any:
    """A row as the support would have it: angles within a turn either way wrapped, and rounded shares rescaled."""
    if is_circular(support):
        return jnp.where(abs(x) <= 2 * np.pi + 10 * ROUNDING, wrapped(x), x)
    if is_simplex(support):
        return x / jnp.where(sums_to_one(x), x.sum(-1), 1)
    return x


def intersection(constraint: Constraint, support: Constraint) -> Constraint:
    """The part of a prior's support that a parameter may take. It is `support` itself if that is all of it."""
    (low, high), (own_low, own_high) = bounds(constraint), bounds(support)
    if not has_edges(constraint):
        return support if is_real(constraint) or is_circular(constraint) else constraint
    if np.all(own_low >= low) and np.all(own_high <= high):
        return support
    low, high = np.maximum(low, own_low), np.minimum(high, own_high)
    if np.isinf(high).all():
        return constraints.greater_than(low)
    return constraints.less_than(high) if np.isinf(low).all() else constraints.interval(low, high)
