"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from vidstate.models.structures.base import Model

Status = Literal["converged", "max_iterations", "degenerate"]


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model and how it fared."""

    model: Model = field(repr=False)
    name: str
    order: int
    log_likelihood: float
    n_parameters: int
    n_rows: int  # rows with any observed cell
    status: Status  # "degenerate" if some state has too few rows for its parameters
    restarts: int
    agreeing: int  # restarts that ended within half a nat of the best, itself included
    entropy: float = field(repr=False)  # of the posterior over state paths
    trace: np.ndarray = field(repr=False)  # the log-likelihood after each iteration
    held_out: float | None = None  # the log-likelihood of data that a sweep kept back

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
