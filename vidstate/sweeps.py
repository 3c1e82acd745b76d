"""The public `sweep`, whose result prints, displays in a notebook and saves."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vidstate.inference.em.plan import TOLERANCE
from vidstate.inference.em.result import warn_if_troubled
from vidstate.inference.runtime.progress import progress_bar
from vidstate.inference.sweep import Comparison
from vidstate.inference.sweep import sweep as compare
from vidstate.io.files import write_csv, write_json, write_text
from vidstate.models.structures.base import Model
from vidstate.reports.criteria import cautions, criteria, shown_rows


class Sweep(Comparison):
    """Every fit of a sweep, in `fits`. `best` has the lowest BIC."""

    @property
    def table(self) -> pd.DataFrame:
        """One row for each fit, with its criteria."""
        return criteria(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report (`.html`) or the table (`.csv`, `.json`), as the file's name says."""
        match Path(path).suffix.lower():
            case ".html" | ".htm":
                from vidstate.reports.sweep import report  # only here is matplotlib needed

                write_text(path, report(self))
            case ".csv":
                write_csv(path, self.table)
            case ".json":
                write_json(path, self._as_json())
            case _:
                raise ValueError(f"cannot save a sweep as {os.fspath(path)}: the name must end in .html, .csv or .json")

    def __repr__(self) -> str:
        table = pd.DataFrame(shown_rows(self)).to_string(index=False)
        return "\n".join([table, "", f"Lowest BIC: {self.best.label}.", *cautions(self)])

    def _repr_html_(self) -> str:
        from vidstate.reports.sweep import notebook_view

        return notebook_view(self)

    def _as_json(self) -> dict[str, Any]:
        return {
            "best": {"model": self.best.name, "order": int(self.best.order)},
            "best_at_edge": bool(self.best_at_edge),
            "n_rows": int(self.best.n_rows),
            "fits": self.table.replace([np.nan, np.inf, -np.inf], None).to_dict("records"),
        }


def sweep(model: Model | Mapping[str, Model], data: Any, orders: Iterable[int] = range(1, 9), **options: Any) -> Sweep:
    """Fit a model, or each of a dict of named variants, at every order, and compare the fits by BIC.

    The options are those of `fit`, and three more. `held_out` is other data on which to score each fit (with
    `held_out_inputs`, if it has inputs), or a share of these rows, without which every fit is made a second time.
    `progress(done, total)` is called as fits finish; without it, a long sweep shows a bar in a terminal or notebook.
    """
    with progress_bar("Fitting", options.pop("progress", None)) as progress:
        result = Sweep(**vars(compare(model, data, orders, progress=progress, **options)))
    warn_if_troubled(result.best, f"The best fit, {result.best.label},", options.get("tolerance", TOLERANCE))
    return result
