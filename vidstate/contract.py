"""Checking an emission against all that the framework relies on, through the same calls that a user makes."""

import tempfile
from pathlib import Path
from typing import Any, cast

import equinox as eqx
import jax
import numpy as np
from jax import Array

from vidstate.inference.data.batch import pack
from vidstate.inference.data.checks import given_values, sizes_for
from vidstate.inference.data.ranges import measure
from vidstate.inference.data.reading import numbered
from vidstate.inference.data.sequences import read_data
from vidstate.inference.em.blocks import expected_density
from vidstate.inference.em.fitter import Fitter
from vidstate.inference.em.lbfgs import lbfgs_ascent, moved, no_prior, no_step
from vidstate.inference.em.plan import Options
from vidstate.inference.queries.posteriors import log_likelihood
from vidstate.inference.queries.sample import sample
from vidstate.inference.runtime.jax_calls import Seed, precision, seed_words, to_numpy
from vidstate.io.model_files import load, save
from vidstate.models.constraints import is_real
from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.emissions.rows import Rows
from vidstate.models.entries import input_count
from vidstate.models.parameters import Values
from vidstate.models.structures.hmm import HMM

ROWS = 1000
SLACK = 1.0  # nats by which an optimum may be missed


def check_emission(emission: AnyEmission, *, columns: int | None = None, inputs: int = 0, seed: Seed = 0) -> None:
    """Raise `ValueError`, naming the fault, unless the emission samples, scores, fits and saves as it should.

    Two states are given random parameters, unless the emission has its own, and are then recovered from their own
    samples with some cells missing. `columns` is 2 by default, and `inputs` is how many the emission reads.
    """
    name, rng = type(emission).__name__, np.random.default_rng(seed_words(seed))
    try:
        inputs = inputs or input_count(HMM(emission))
        truth = _true_model(emission, columns or emission.size("columns") or 2, inputs, rng)
        given = rng.normal(size=(ROWS, inputs)) if inputs else None
        x = sample(truth, ROWS, seed=seed, inputs=given)[1]
        _require(np.isfinite(x).all(), "its samples are not finite")
        _check_estimate(truth.emission, x, given, rng)
        x[rng.random(x.shape) < 0.03] = np.nan
        _check_storage(_checked_fit(truth, x, given, seed))
    except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
        raise ValueError(f"{name} breaks the emission contract: {error}") from error


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _true_model(emission: AnyEmission, columns: int, inputs: int, rng: np.random.Generator) -> HMM:
    _require(emission.all_specs(), "it declares no parameter with `param`")
    model = cast(HMM, numbered(HMM(emission), None, inputs))
    order = model.order or 2
    with precision():
        slots = model.slots(sizes_for(model, order, columns, inputs, [3] * columns))
        neutral, specs = {name: slot.neutral() for name, slot in slots.items()}, model.all_specs()
        # Small weights keep an autoregression stable.
        size = {name: 0.25 if emission.reach() and is_real(spec.constraint) else 0.8 for name, spec in specs.items()}
        steps = {name: size[name] * rng.normal(size=zero.shape) for name, zero in no_step(neutral, specs).items()}
        values = to_numpy(jax.jit(lambda steps: moved(neutral, specs, steps))(steps)) | given_values(model, slots)
    chain = {"initial": np.full(order, 1 / order), "transitions": 0.05 / order + 0.95 * np.eye(order)}
    return model.with_values(values | chain)


def _checked_fit(truth: HMM, x: np.ndarray, inputs: np.ndarray | None, seed: Seed) -> HMM:
    blank = truth.with_values(dict.fromkeys(truth.values()))
    fitter = Fitter(blank, [read_data(x, inputs)], Options(seed))
    (result,) = fitter.fit(truth.order)
    _require(result.status != "blocked", "a fit is blocked at the edge of its support, which moves with a parameter")
    _require(not fitter.careful, "the gradient of its log-density is not finite in some rows")
    _require(np.diff(result.trace).min(initial=0) > -1e-6 * len(x), "the likelihood fell during EM")
    scored = log_likelihood(result.model, x, inputs=inputs)
    _require(abs(scored - result.log_likelihood) < 1e-6 * len(x), "fitting and scoring disagree on the likelihood")
    # The truth takes the fit's constants, so that both score the same cells.
    true_score = log_likelihood(result.model.with_values(truth.values()), x, inputs=inputs)
    _require(
        scored > true_score - SLACK,
        f"a fit to its own samples ends {true_score - scored:.1f} nats below the true parameters",
    )
    _require(
        scored < true_score + 2 * result.n_parameters + 10,
        f"a fit beats the true parameters by {scored - true_score:.1f} nats, so its density and its samples disagree",
    )
    return cast(HMM, result.model)


def _check_estimate(emission: AnyEmission, x: np.ndarray, inputs: np.ndarray | None, rng: np.random.Generator) -> None:
    if not isinstance(emission, SimpleEmission) or any(spec.shared for spec in emission.specs().values()):
        return
    data = read_data(x, inputs)
    rows = pack(data, emission.reach()).rows.replace(ranges=measure(data)[0])
    # Weights that depend on the data expose an estimate that ignores them.
    weights = rng.random(len(rows.x)) * np.where(rows.x[:, 0] > np.median(x[:, 0]), 1, 0.1)
    with precision():
        gain = to_numpy(_gain_after_estimate(emission, rows, weights))
    if gain is not None:
        _require(np.isfinite(gain), "`estimate` returns parameters with no finite likelihood")
        _require(gain < SLACK, f"`estimate` misses the weighted optimum by {gain:.1f} nats")


@eqx.filter_jit
def _gain_after_estimate(emission: SimpleEmission, rows: Rows, weights: Any) -> Array | None:
    rows = emission.scored(rows)
    estimated = emission.state(0).estimated(rows, weights)
    if estimated is None:
        return None
    values: Values = {name: getattr(estimated, name)[None] for name in emission.specs()}
    for name, value in emission.state(slice(1)).values().items():
        _require(
            values[name].shape == value.shape,
            f"`estimate` gives `{name}` the shape {values[name].shape[1:]}, not {value.shape[1:]}",
        )
    objective = expected_density(emission.with_values(values), rows, weights[:, None], no_prior)
    best = lbfgs_ascent(objective, values, emission.specs(), jax.numpy.array(100)).values
    return objective(best)[1] - objective(values)[1]


def _check_storage(model: HMM) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder) / "model.vidstate")
        loaded = load(Path(folder) / "model.vidstate", emissions=[type(part) for _, part in model.descendants()])
    _require(eqx.tree_equal(loaded, model), "it changes when saved and loaded")
