"""What a fit returns."""

import textwrap
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vidstate.inference.wording import counted
from vidstate.models.structures.base import Model
from vidstate.models.wording import printable

Status = Literal["converged", "max_iterations", "degenerate", "blocked"]

TROUBLES = {  # each continues "The fit"
    "max_iterations": "stopped before it converged: allow more iterations.",
    "degenerate": "has a state with too few rows or values for its parameters: look for outliers or repeats.",
    "blocked": (
        "is not at a stationary point: a parameter is held at the edge of the support, which EM cannot move past a "
        "row, or its slope is not finite. Fix that parameter if you know it."
    ),
}


class FitWarning(UserWarning):
    """A fit is not a regular maximum of the likelihood."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model and how it fared."""

    model: Model
    name: str
    order: int
    log_likelihood: float
    n_parameters: int
    n_rows: int  # rows with any observed cell
    status: Status
    restarts: int
    agreeing: int  # restarts that ended within half a nat of the best, itself included
    entropy: float  # of the posterior over state paths
    trace: np.ndarray  # the log-likelihood after each iteration
    held_out: float | None = None  # the log-likelihood of data that a sweep kept back
    notes: tuple[str, ...] = ()  # on how the data were read, and how the best restart was chosen

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + self.n_parameters * float(np.log(self.n_rows))

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.n_parameters

    @property
    def icl(self) -> float:
        """BIC with a charge for states that the data cannot tell apart."""
        return self.bic + 2 * self.entropy

    @property
    def last_gain(self) -> float:
        return float(np.diff(self.trace[-2:]).sum())

    @property
    def label(self) -> str:
        return f"{self.name} with {counted(self.order, 'state')}"

    @property
    def remarks(self) -> list[str]:
        return [*([f"The fit {TROUBLES[self.status]}"] if self.status in TROUBLES else []), *self.notes]

    def described(self, estimates: str, remarks: list[str]) -> str:
        criteria = f"BIC {self.bic:.2f}, AIC {self.aic:.2f}, ICL {self.icl:.2f}"
        heading = [
            f"{printable(self.label)}, fitted to {counted(self.n_rows, 'row')}",
            f"log-likelihood {self.log_likelihood:.3f}, {counted(self.n_parameters, 'parameter')}, {criteria}",
            f"status: {self.status}; {self.agreeing} of {counted(self.restarts, 'restart')} agreed",
        ]
        below = "\n".join(textwrap.fill(printable(remark), 100) for remark in remarks)
        return "\n\n".join(filter(None, ["\n".join(heading), estimates, below]))

    def __repr__(self) -> str:
        return self.described(str(self.model), self.remarks)


def warn_if_troubled(fit: Fit, subject: str, tolerance: float) -> None:
    """With no `tolerance`, the user asked for so many iterations, and is told only if the last still gained much."""
    if fit.status in TROUBLES and (fit.status != "max_iterations" or tolerance or fit.last_gain > 1e-6 * fit.n_rows):
        warnings.warn(f"{subject} {TROUBLES[fit.status]} Its status is {fit.status!r}.", FitWarning, stacklevel=3)
