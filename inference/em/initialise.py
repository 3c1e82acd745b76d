"""Where each run of EM begins."""

import itertools
from dataclasses import dataclass

import equinox as eqx
import numpy as np
import scipy  # its submodules load on first use
from jax import Array

from vidstate.inference.data.batch import Batch
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.initial_labels import InitialLabeller
from vidstate.inference.em.initial_values import initial_values
from vidstate.inference.em.loop import Start
from vidstate.models.constraints import intersection, is_simplex
from vidstate.models.emissions.base import AnyEmission
from vidstate.models.emissions.rows import Rows
from vidstate.models.parameters import Slot, Values
from vidstate.models.structures.base import Model

CERTAIN = -100.0  # log-odds against a starting label that is taken at its word
DOUBT = 0.05  # otherwise, the weight that the other states share
MAX_SWAPPED_STATES = 32


@dataclass(frozen=True)
class Dataset:
    """One data set, with all that its fits share."""

    data: Data
    batch: Batch
    labeller: InitialLabeller


def first_model(model: Model, problem: Dataset, slots: dict[str, Slot], given: Values) -> Model:
    """The model with a value for every parameter: the given ones, and for the rest a guess common to all states."""
    blank = dict.fromkeys(model.values()) | {
        name: given[name] if name in given else slot.neutral() for name, slot in slots.items()
    }
    guessed = initial_values(model.emission, problem.batch, lambda: problem.labeller.rows, slots, given)
    model = model.with_values(blank | guessed | given).calibrate(problem.data.given_inputs).with_values(given)
    for name, prior in model.priors:
        if name not in given and prior.pseudo_counts is None:
            support, value = intersection(slots[name].constraint, prior.distribution().support), model.values()[name]
            if not np.all(support(value)):
                model = model.with_values({name: np.array(support.feasible_like(value), float)})
    return model


def with_spare_states(model: Model, slots: dict[str, Slot], wider: dict[str, Slot]) -> Model:
    """The model with further states that nothing leads to, so that several orders share one compilation."""
    values = {}
    for name, value in model.values().items():
        if slots[name].shape == wider[name].shape:
            continue
        widths = [(0, new - old) for old, new in zip(slots[name].shape, wider[name].shape, strict=True)]
        if is_simplex(slots[name].constraint):
            value = np.pad(value, [(0, 0)] * (value.ndim - 1) + widths[-1:])
            widths[-1] = (0, 0)
        values[name] = np.pad(value, widths, mode="edge")
    return model.with_values(values)


def starts(model: Model, problem: Dataset, index: int, given: Values, restarts: range, seed: list[int]) -> list[Start]:
    """Starting labels for each restart, numbered to suit the topology, the known labels and the given parameters."""
    data, order = problem.data, model.order or 1
    routes = model.routes(order)
    one_way = not np.tril(routes[1], -1).any()
    evidence = _evidence(model, problem, given, order)
    result = []
    for restart in restarts:
        rng = np.random.default_rng([*seed, order, restart])
        labels = problem.labeller.labels(order, restart, rng, one_way=one_way)
        if evidence is not None:
            agreement = np.stack([np.bincount(labels, column, order) for column in evidence.T], axis=1)
            labels = scipy.optimize.linear_sum_assignment(agreement, maximize=True)[1][labels]
        elif "transitions" in given or not routes[1].all():
            labels = _along_routes(labels, data, routes[0], given.get("transitions", routes[1]))
        full = np.full(len(problem.batch.live), -1, np.int16)
        full[: len(labels)] = np.where(data.seen, labels, -1)
        doubt = CERTAIN if restart % 3 == 1 else np.log(DOUBT / order)
        result.append(Start(index, full, doubt, problem.labeller.direction(rng)))
    return result


def _evidence(model: Model, problem: Dataset, given: Values, order: int) -> np.ndarray | None:
    """(rows, states): what known labels, or else the emission's given parameters, say about each row."""
    data = problem.data
    if data.labels is not None and (data.labels >= 0).any():
        return (data.labels[:, None] == np.arange(order)).astype(float)
    if any(name.startswith("emission.") for name in given):
        densities = np.asarray(_log_densities(model.emission, problem.batch.rows))[: len(data.x)]
        return np.nan_to_num(densities, neginf=-1e100, posinf=0)
    return None


@eqx.filter_jit
def _log_densities(emission: AnyEmission, rows: Rows) -> Array:
    return rows.each(emission.log_densities)


def _along_routes(labels: np.ndarray, data: Data, first: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Renumber clusters by when they occur, then swap pairs while that makes their transitions more plausible."""
    order, time = len(first), data.time
    counts = np.zeros((order, order))
    np.add.at(counts, (labels[:-1], labels[1:]), time[1:] > 0)
    opening = np.bincount(labels[time == 0], minlength=order)
    when = np.bincount(labels, time, order) / np.maximum(np.bincount(labels, minlength=order), 1)
    names, log_moves = np.argsort(np.argsort(when)), np.log(moves + 1e-3)

    def plausibility(names: np.ndarray) -> float:
        return (counts * log_moves[np.ix_(names, names)]).sum() + opening @ np.log(first[names] + 1e-3)

    best, improved = plausibility(names), order <= MAX_SWAPPED_STATES
    while improved:
        improved = False
        for i, j in itertools.combinations(range(order), 2):
            swapped = names.copy()
            swapped[[i, j]] = names[[j, i]]
            if (score := plausibility(swapped)) > best + 1e-9:
                names, best, improved = swapped, score, True
    return names[labels]
