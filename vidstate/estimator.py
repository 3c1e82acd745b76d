"""A declaration as a scikit-learn estimator, for its pipelines and searches. It works without that library too."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vidstate.inference.data.reading import Source
from vidstate.inference.em.fitting import fit
from vidstate.inference.em.plan import MAX_ITERATIONS, TOLERANCE
from vidstate.inference.queries.asking import asked
from vidstate.inference.queries.posteriors import decode, posterior, score
from vidstate.inference.queries.predict import predict
from vidstate.inference.runtime.jax_calls import Seed
from vidstate.models.structures.base import Model


@dataclass(eq=False)
class Estimator:
    """The options are those of `fit`, with `by` and `inputs` as names. Fitting sets `fit_` and `model_`."""

    model: Model
    order: int | None = None
    _: dataclasses.KW_ONLY
    seed: Seed = 0
    restarts: int | None = None
    max_iterations: int = MAX_ITERATIONS
    tolerance: float = TOLERANCE
    by: Any = None
    inputs: Any = None
    time: str | bool | None = None
    columns: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is ignored."""
        data = _as_data(X)
        self.fit_ = fit(data=data, **self.get_params())
        self.model_ = self.fit_.model
        if not isinstance(data, list):
            self.n_features_in_ = np.shape(data)[-1] if np.ndim(data) > 1 else 1
        if hasattr(data, "columns"):
            self.feature_names_in_ = np.array([str(name) for name in data.columns], object)
        return self

    def predict(self, X: Any) -> Any:
        """The most probable path of states."""
        return decode(self._fitted(), _as_data(X), by=self.by, inputs=self.inputs)

    def predict_proba(self, X: Any) -> Any:
        return posterior(self._fitted(), _as_data(X), by=self.by, inputs=self.inputs)

    def transform(self, X: Any) -> Any:
        """The states' probabilities, as features for a later step."""
        if getattr(self, "_sklearn_output_config", {}).get("transform") == "pandas":
            return predict(self._fitted(), _as_data(X), by=self.by, inputs=self.inputs).drop(columns="state")
        return self.predict_proba(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform not in (None, "default", "pandas"):
            raise ValueError(f"an Estimator's output is 'default' or 'pandas', not {transform!r}")
        if transform:
            self._sklearn_output_config = {"transform": transform}  # the name under which `clone` copies it
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).predict(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a row."""
        data = asked(self._fitted(), Source(_as_data(X), self.inputs, by=self.by))
        return float(score(self.model_, data)) / data.n_rows

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **changes: Any) -> Self:
        if unknown := changes.keys() - self.get_params().keys():
            raise ValueError(f"an Estimator has no parameter `{min(unknown)}`; it has {', '.join(self.get_params())}")
        vars(self).update(changes)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags("density_estimator", TargetTags(False), TransformerTags(), input_tags=InputTags(allow_nan=True))

    def _fitted(self) -> Model:
        if hasattr(self, "model_"):
            return self.model_
        try:
            from sklearn.exceptions import NotFittedError
        except ImportError:
            NotFittedError = ValueError
        raise NotFittedError("this Estimator is not fitted yet: call `fit` first")


def _as_data(rows: Any) -> Any:
    """To scikit-learn, nested lists are rows."""
    is_nested = isinstance(rows, list) and all(isinstance(row, list | tuple) for row in rows)
    return np.array(rows) if is_nested else rows
