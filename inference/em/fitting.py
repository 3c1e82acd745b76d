"""`fit` and `fit_many`: from a declaration and data to the best of several runs of EM."""

import dataclasses
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vidstate.inference.data.reading import FIT, Source, are_names, is_frame, read, warn_of
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.fitter import Fitter, refuse_unread_inputs
from vidstate.inference.em.plan import MAX_ITERATIONS, TOLERANCE, Options
from vidstate.inference.em.result import Fit, FitWarning, warn_if_troubled
from vidstate.inference.em.ties import checked_for_ties
from vidstate.inference.runtime.jax_calls import Seed
from vidstate.inference.wording import counted
from vidstate.models.random_field import RandomField
from vidstate.models.structures.base import Model

FREE_PADDING = 100_000  # rows of padding that cost less than another compilation


def fit(
    model: Model | RandomField,
    data: Any,
    order: int | None = None,
    *,
    seed: Seed = 0,
    restarts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: str | bool | None = None,
    columns: Any = None,
) -> Fit:
    """Fit a model with `order` states by EM, and return the best of `restarts` runs.

    Parameters that the model already has are the starting point; if the emission has all of its own, there is one run.
    A run stops when it can gain less than `tolerance` for each row; with 0 it makes all `max_iterations`.
    `inputs` and `labels` (known states, -1 where unknown) name columns of a frame, or have an entry for each row.
    `by` names the ids that split a frame into sequences, `time` its clock, and `columns` its observations.

    For a `RandomField`, `data` is an example or a list of them, and `labels` has the labels of their nodes.
    """
    options = Options(seed, restarts, max_iterations, tolerance)
    if isinstance(model, RandomField):
        from vidstate.inference.mrf.learning import fit_field  # which loads numba

        if any(option is not None for option in (order, restarts, inputs, by, time, columns)):
            raise ValueError("the fit of a RandomField takes only `labels`, `max_iterations` and `tolerance`")
        warn_if_troubled(result := fit_field(model, data, labels, options), "The fit", tolerance)
        return result
    fitter = Fitter(model, [read(model, Source(data, inputs, labels, by, time, columns), FIT)], options)
    fitter.plan(order)
    refuse_unread_inputs([fitter])
    warn_of(fitter.datasets)
    result = checked_for_ties(fitter.fit(order)[0], fitter.datasets[0], fitter.kinds)
    warn_if_troubled(result, "The fit", tolerance)
    return result


def fit_many(
    model: Model,
    datasets: Any,
    order: int | None = None,
    *,
    seed: Seed = 0,
    restarts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: str | bool | None = None,
    columns: Any = None,
) -> list[Fit | None]:
    """Fit the model to each data set on its own, sharing compilations. `inputs` and `labels` are names, or lists too.

    `datasets` may be one frame, with a data set for each id in `by`. One with too little observed to fit gets None.
    """
    options = Options(seed, restarts, max_iterations, tolerance)
    source = Source(datasets, inputs, labels, by, time, columns)
    every = read(model, source, FIT).apart() if is_frame(datasets) and by is not None else _each(model, source)
    warn_of(every.values())
    lacks = {name: lack for name, data in every.items() if (lack := _lack(data, order or model.order or 1))}
    if lacks and len(lacks) == len(every):
        raise ValueError("data set {}: {}".format(*next(iter(lacks.items()))))
    names = [name for name in every if name not in lacks]
    usable = [every[name] for name in names]
    fits: dict[Any, Fit] = {}
    for group in _similar_lengths(usable):
        fitter = Fitter(model, [usable[index] for index in group], options, sized_by=usable)
        fitter.plan(order)
        refuse_unread_inputs([fitter])
        for index, own in zip(group, fitter.fit(order), strict=True):
            fits[names[index]] = checked_for_ties(own, usable[index], fitter.kinds)
    for name in every:
        if name in lacks:
            warnings.warn(f"Data set {name} has no fit: {lacks[name]}.", FitWarning, stacklevel=2)
        else:
            warn_if_troubled(fits[name], f"The fit to data set {name}", tolerance)
    return [fits.get(name) for name in every]


def _each(model: Model, source: Source) -> dict[Any, Data]:
    """Frames with the same columns are matched to the first one's, and share their levels."""
    count = len(source.data)
    extras = [[extra] * count if extra is None or are_names(extra) else extra for extra in source[1:4]]
    if any(len(extra) != count for extra in extras):
        raise ValueError(f"`inputs`, `labels` and `by` need one entry for each of the {count} data sets")
    names = {frozenset(map(str, getattr(data, "columns", ()))) for data in source.data}
    if len(names) == 1 and all(names) and (schema := read(model, source._replace(time=False), FIT).schema):
        model = model.with_values({"schema": dataclasses.replace(schema, time=source.time)})
    found = []
    for index, (data, inputs, labels, by) in enumerate(zip(source.data, *extras, strict=True)):
        try:
            found.append(read(model, source._replace(data=data, inputs=inputs, labels=labels, by=by), FIT))
        except ValueError as error:
            raise ValueError(f"data set {index}: {error}") from None
    if len({(data.x.shape[1], data.inputs.shape[1]) for data in found}) > 1:
        raise ValueError("columns differ between data sets")
    if source.labels is not None:
        found = [dataclasses.replace(d, labels=np.full(len(d.x), -1)) if d.labels is None else d for d in found]
    return dict(enumerate(found))


def _lack(data: Data, order: int) -> str | None:
    if not data.n_rows:
        return "the data are all missing"
    if (empty := np.isnan(data.x).all(0)).any():
        return f"{data.column(int(empty.argmax()))} is all missing"
    return f"order {order} is more than the data's {counted(data.n_rows, 'row')}" if order > data.n_rows else None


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
