"""Data, models and users' emissions that many tests share. Equal shapes let the tests share compilations too."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints
from scipy.optimize import linear_sum_assignment

import vidstate as vs

MEANS = np.array([[0.0, 0], [6, 0], [0, 6]])
STATES = np.repeat([0, 1, 2, 0, 2, 1], 100)
X = MEANS[STATES] + np.random.default_rng(0).normal(size=(600, 2))
HOLES = X.copy()
HOLES[::10, 0] = HOLES[250:270] = np.nan
X.flags.writeable = HOLES.flags.writeable = False  # so that every test shows that its data are left alone
KNOWN = vs.HMM(
    vs.Gaussian(mean=MEANS, scale=np.ones((3, 2))), initial=np.ones(3) / 3, transitions=0.01 + 0.97 * np.eye(3)
)


def renaming(found, truth):
    """For each true state, the found state that covers most of it."""
    table = np.zeros((truth.max() + 1, max(found.max(), truth.max()) + 1))
    np.add.at(table, (truth, found), 1)
    return linear_sum_assignment(table, maximize=True)[1]


def accuracy(found, truth):
    return (renaming(found, truth)[truth] == found).mean()


class Laplace(vs.Emission):
    loc: Array = vs.param(constraints.real)
    scale: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Laplace(self.loc, self.scale)


class LogNormal(vs.Emission):
    loc: Array = vs.param(constraints.real)
    scale: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.LogNormal(self.loc, self.scale)


class SolvedNormal(vs.Emission):
    """A closed form as a user writes it, with no thought for missing cells, empty states or constants."""

    loc: Array = vs.param(constraints.real)
    scale: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Normal(self.loc, self.scale)

    def estimate(self, x, weights):
        loc = jnp.average(x, axis=0, weights=weights)
        return type(self)(loc, jnp.sqrt(jnp.average((x - loc) ** 2, axis=0, weights=weights)))


class Correlated(vs.Emission):
    loc: Array = vs.param(constraints.real_vector)
    factor: Array = vs.param(constraints.lower_cholesky)

    def distribution(self):
        return dist.MultivariateNormal(self.loc, scale_tril=self.factor)
