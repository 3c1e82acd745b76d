"""Each row's state and the states' probabilities, as a table."""

from typing import Any

import pandas as pd

from vidstate.inference.data.reading import Source
from vidstate.inference.queries.asking import asked
from vidstate.inference.queries.posteriors import path_of, posterior_of
from vidstate.models.structures.base import Model


def predict(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """A data frame on the data's own index; a list of them for several sequences.

    `state` is the most probable path, and `probability_0` and so on are given the whole sequence.
    """
    read = asked(model, Source(data, inputs, labels, by, time))
    paths, posteriors = read.unpack(path_of(model, read)), read.unpack(posterior_of(model, read))
    if read.form == "one":
        paths, posteriors = [paths], [posteriors]
    indexes = read.origin.indexes if read.origin else [None] * len(paths)
    tables = [
        pd.DataFrame({"state": path} | {f"probability_{state}": own for state, own in enumerate(posterior.T)}, index)
        for path, posterior, index in zip(paths, posteriors, indexes, strict=True)
    ]
    return tables[0] if read.form == "one" else tables
