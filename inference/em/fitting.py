"""`fit` and `fit_many`: from a declaration and data to the best of several runs of EM."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vidstate.inference.data.sequences import Data, read_data, require_observations
from vidstate.inference.em.fitter import MAX_ITERATIONS, RESTARTS, TOLERANCE, Fitter, Options
from vidstate.inference.em.result import Fit
from vidstate.inference.runtime.jax_calls import Seed
from vidstate.models.structures.base import Model

FREE_PADDING = 100_000  # rows of padding that cost less than another compilation


def fit(
    model: Model,
    data: Any,
    order: int | None = None,
    *,
    seed: Seed = 0,
    restarts: int = RESTARTS,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
) -> Fit:
    """Fit a model with `order` states by EM, and return the best of `restarts` runs.

    Parameters that the model already has are the starting point; if the emission has all of its own, there is one run.
    A run stops when an iteration gains less than `tolerance` for each row; with 0 it makes all `max_iterations`.
    `inputs` and `labels` (known states, -1 where unknown) have an entry for each row of `data`.
    """
    options = Options(seed, restarts, max_iterations, tolerance)
    return Fitter(model, [read_data(data, inputs, labels)], options).fit(order)[0]


def fit_many(
    model: Model,
    datasets: Any,
    order: int | None = None,
    *,
    seed: Seed = 0,
    restarts: int = RESTARTS,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
) -> list[Fit]:
    """Fit the model to each data set on its own, sharing compilations. `inputs` and `labels` are lists too."""
    options, count = Options(seed, restarts, max_iterations, tolerance), len(datasets)
    extras = [[None] * count if extra is None else extra for extra in (inputs, labels)]
    if any(len(extra) != count for extra in extras):
        raise ValueError(f"`inputs` and `labels` need one entry for each of the {count} data sets")
    read = []
    for index, parts in enumerate(zip(datasets, *extras, strict=True)):
        try:
            read.append(require_observations(read_data(*parts)))
        except ValueError as error:
            raise ValueError(f"data set {index}: {error}") from None
    if len({(data.x.shape[1], data.inputs.shape[1]) for data in read}) > 1:
        raise ValueError("columns differ between data sets")
    if labels is not None:
        read = [dataclasses.replace(d, labels=np.full(len(d.x), -1)) if d.labels is None else d for d in read]
    fits: dict[int, Fit] = {}
    for group in _similar_lengths(read):
        fits.update(zip(group, Fitter(model, [read[i] for i in group], options, sized_by=read).fit(order), strict=True))
    return [fits[index] for index in range(count)]


def _similar_lengths(datasets: Sequence[Data]) -> Iterator[list[int]]:
    """Groups that can be padded to their longest member without much more than doubling the work."""
    group: list[int] = []
    rows = 0
    for index in sorted(range(len(datasets)), key=lambda index: len(datasets[index].x)):
        length = len(datasets[index].x)
        if length * len(group) > 2 * rows + FREE_PADDING and group:
            yield group
            group, rows = [], 0
        group.append(index)
        rows += length
    if group:
        yield group
