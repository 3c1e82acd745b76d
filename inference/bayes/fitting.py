"""Bayesian fits by NUTS or SVI."""

import itertools
from dataclasses import dataclass, field
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO, init_to_value
from numpyro.infer.autoguide import AutoMultivariateNormal, AutoNormal

from vidstate.inference.bayes.numpyro_model import NumPyroModel, numpyro_model
from vidstate.inference.runtime.devices import on_cpu
from vidstate.inference.runtime.jax_calls import Seed, as_key, precision, quickly_compiled, to_numpy
from vidstate.inference.runtime.progress import Report, progress_bar
from vidstate.models.parameters import Values, require_whole
from vidstate.models.structures.base import Model

MAX_CORRELATED = 200  # free parameters up to which SVI learns a full covariance
START_SCALE = 0.01  # of the guide, in units of the priors


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws from the posterior. Each entry of `parameters` is (chains, draws, ...) under its dotted name."""

    parameters: Values = field(repr=False)
    diverging: np.ndarray | None = field(repr=False)  # (chains, draws), from NUTS
    start: Model = field(repr=False)  # the EM fit at which sampling began

    def model(self, draw: int, chain: int = 0) -> Model:
        """One draw as a model, for any query."""
        model = self.start.with_values({name: values[chain, draw] for name, values in self.parameters.items()})
        with precision():
            return to_numpy(model.with_values(model.derived()))

    def to_arviz(self) -> Any:
        """The draws in the form that ArviZ's summaries and plots take. Needs the `arviz` extra."""
        import arviz
        import xarray

        groups = {"posterior": self.parameters}
        if self.diverging is not None:
            groups["sample_stats"] = {"diverging": self.diverging}
        tree = xarray.DataTree.from_dict({name: arviz.dict_to_dataset(group) for name, group in groups.items()})
        return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def fit_bayesian(
    model: Model,
    data: Any,
    order: int | None = None,
    *,
    method: Literal["nuts", "svi"] = "nuts",
    draws: int = 500,
    chains: int = 2,
    warmup: int = 500,
    steps: int = 2000,
    seed: Seed = 0,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: str | bool | None = None,
    columns: Any = None,
    progress: Report | bool | None = None,
) -> Draws:
    """Draw a declaration's parameters from their posterior. `warmup` is for NUTS, and `steps` for SVI."""
    if method not in ("nuts", "svi"):
        raise ValueError(f"method must be 'nuts' or 'svi', not {method!r}")
    for name, value in (("draws", draws), ("chains", chains), ("warmup", warmup), ("steps", steps)):
        require_whole(name, value, 1)
    posterior = numpyro_model(
        model, data, order, seed=seed, inputs=inputs, labels=labels, by=by, time=time, columns=columns
    )
    if not posterior.start:
        raise ValueError("the model has no free parameter to draw")
    if on_cpu():
        posterior = posterior.for_one_chain()
    with precision():
        if method == "nuts":
            with progress_bar("Sampling", progress) as report:
                sites, diverging = to_numpy(_nuts(posterior, as_key(seed), chains, draws, warmup, report))
        else:
            sites, diverging = to_numpy(_svi(posterior, as_key(seed), chains, draws, steps)), None
    free = {name: sites[name] for name, slot in posterior.slots.items() if slot.free}
    return Draws(free, diverging, posterior.fitted)


def _nuts(
    posterior: NumPyroModel, key: Array, chains: int, draws: int, warmup: int, report: Report | None
) -> tuple[Values, Array]:
    together = 1 if on_cpu() else chains
    steps, total = itertools.count(1), (warmup + draws) * (chains // together)

    class Reporting(NUTS):
        def sample(self, *arguments: Any) -> Any:
            state = super().sample(*arguments)
            if report:
                jax.debug.callback(lambda _: report(next(steps), total), state.i)
            return state

    kernel = Reporting(posterior, init_strategy=init_to_value(values=posterior.start))
    sampler = MCMC(
        kernel, num_warmup=warmup, num_samples=draws, num_chains=together, chain_method="vectorized", progress_bar=False
    )

    def some_chains(key: Array) -> tuple[Values, Array]:
        sampler.run(key)
        return sampler.get_samples(group_by_chain=True), sampler.get_extra_fields(group_by_chain=True)["diverging"]

    def run(key: Array) -> tuple[Values, Array]:
        """One compilation for the whole run: NumPyro's set-up would otherwise compile operation by operation."""
        return jax.tree.map(jnp.concatenate, jax.lax.map(some_chains, jax.random.split(key, chains // together)))

    return quickly_compiled(run)(key)


def _svi(posterior: NumPyroModel, key: Array, chains: int, draws: int, steps: int) -> Values:
    size = sum(slot.free for slot in posterior.slots.values())
    family = AutoMultivariateNormal if size <= MAX_CORRELATED else AutoNormal
    guide = family(posterior, init_loc_fn=init_to_value(values=posterior.start), init_scale=START_SCALE)
    svi = SVI(posterior, guide, optax.adam(optax.exponential_decay(0.03, steps, 0.01)), Trace_ELBO())

    def run(key: Array) -> Values:
        fit_key, draw_key = jax.random.split(key)
        parameters = svi.run(fit_key, steps, progress_bar=False, stable_update=True).params
        draw = Predictive(
            posterior, guide=guide, params=parameters, num_samples=chains * draws, return_sites=list(posterior.slots)
        )
        return jax.tree.map(lambda values: values.reshape(chains, draws, *values.shape[1:]), draw(draw_key))

    return quickly_compiled(run)(key)
