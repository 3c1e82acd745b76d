"""The log-likelihood, with any log prior, over a fit's coordinates: its slope and its observed information."""

from typing import Any

import jax
import numpy as np
from jax import Array

from vidstate.inference.data.batch import Batch
from vidstate.inference.queries.asking import Question
from vidstate.inference.queries.likelihood import likelihood_at
from vidstate.inference.runtime.jax_calls import quickly_compiled, to_numpy
from vidstate.inference.uncertainty.coordinates import Coordinates

WIDTH = 1e-5  # of a central difference of slopes


class Surface:
    """One compiled product of the Hessian with a vector serves all, so memory is that of one gradient."""

    def __init__(self, coordinates: Coordinates, batch: Batch) -> None:
        self._coordinates, self._batch = coordinates, jax.device_put(batch)
        self._axes = np.eye(len(coordinates))
        if not np.isfinite(self.at(np.zeros(len(coordinates)))[1][~coordinates.at_edge]).all():
            self._batch = self._batch.with_care(True)

    def at(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """The height, -inf outside the support, and the slope."""
        height, slope, _ = to_numpy(_derivatives(self._coordinates, self._batch, position, 0 * position))
        return float(height) if np.isfinite(height) else -np.inf, slope

    def slope_of_half(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With a random half of the rows missing."""
        rows = self._batch.rows
        hidden = rows.replace(x=np.where(rng.random((len(rows.x), 1)) < 0.5, np.nan, rows.x))
        return np.asarray(_derivatives(self._coordinates, self._batch.with_rows(hidden), position, 0 * position)[1])

    def information(self, position: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Minus the Hessian, and zero outside the chosen rows and columns."""
        matrix = np.zeros_like(self._axes)
        for index in np.flatnonzero(chosen).tolist():
            column = _derivatives(self._coordinates, self._batch, position, self._axes[index])[2]
            is_exact = column is not None and np.isfinite(np.asarray(column)[chosen]).all()
            matrix[index] = -np.asarray(column) if is_exact else self.secant(position, index, WIDTH)
        return np.where(np.outer(chosen, chosen), (matrix + matrix.T) / 2, 0)

    def secant(self, position: np.ndarray, index: int, width: float) -> np.ndarray:
        """A row of the information, averaged over `width` to each side."""
        ahead, behind = (self.at(position + step * self._axes[index])[1] for step in (width, -width))
        return np.nan_to_num((behind - ahead) / (2 * width), posinf=0, neginf=0)

    def drops(self, position: np.ndarray, height: float, index: int, width: float) -> np.ndarray:
        """How much lower it is at `width` to each side along one coordinate."""
        return height - np.array([self.at(position + step * self._axes[index])[0] for step in (width, -width)])


@quickly_compiled
def _derivatives(coordinates: Coordinates, batch: Batch, position: Any, direction: Any) -> tuple[Any, Any, Any]:
    def height(position: Array) -> Array:
        values = coordinates.values_at(position)
        return likelihood_at(Question(coordinates.model, batch), values) + coordinates.model.log_prior(values)

    if batch.rows.careful:
        return *jax.value_and_grad(height)(position), None
    (value, slope), (_, bend) = jax.jvp(jax.value_and_grad(height), (position,), (direction,))
    return value, slope, bend
