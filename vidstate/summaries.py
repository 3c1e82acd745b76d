"""The public `summary`, whose result prints, displays in a notebook and saves."""

import os
from pathlib import Path
from typing import Any

from vidstate.inference.data.reading import Source
from vidstate.inference.em.result import Fit
from vidstate.inference.uncertainty.analysis import Analysis, analyse
from vidstate.io.files import write_csv, write_text
from vidstate.reports.estimates import as_text


class Summary(Analysis):
    """A fit's estimates, with standard errors and intervals, in `table` and `derived`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report (`.html`) or `table` (`.csv`), as the file's name says."""
        match Path(path).suffix.lower():
            case ".html" | ".htm":
                from vidstate.reports.summary import report  # only here is matplotlib needed

                write_text(path, report(self))
            case ".csv":
                write_csv(path, self.table.reset_index())
            case _:
                raise ValueError(f"cannot save a summary as {os.fspath(path)}: the name must end in .html or .csv")

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        from vidstate.reports.summary import notebook_view

        return notebook_view(self)


def summary(
    fit: Fit,
    data: Any,
    *,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: Any = None,
    columns: Any = None,
    level: float = 0.95,
) -> Summary:
    """Standard errors from the observed information, and intervals at `level` that respect the constraints.

    The data and the options are those that the fit was given.
    """
    return Summary(**vars(analyse(fit, Source(data, inputs, labels, by, time, columns), level)))
