"""The random fields of dense layers: log-linear in named features, with Potts terms whose strengths are so too.

`dense_layers.json` holds the weights, which `experiments.objects.layers_weights` learns on rendered scenes.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import potts
from vidstate.models.parameters import namespace, param
from vidstate.models.random_field import RandomField

WEIGHTS_FILE = Path(__file__).with_suffix(".json")


class Evidence(NamedTuple):
    """A cue is (nodes, labels), or (nodes,) if it speaks for label 1 against 0. A tie has a value for each edge."""

    cues: Mapping[str, np.ndarray]
    edges: np.ndarray = np.zeros((0, 2), np.int64)
    ties: Mapping[str, np.ndarray] = {}
    allowed: np.ndarray | bool = True  # (nodes, labels)


class CueField(RandomField):
    """Nodes that are labelled each by its own cues: logistic regression."""

    cues: tuple[str, ...] = eqx.field(static=True)
    evidence: Array = param(constraints.real, shape=("n_cues",))

    @property
    def n_cues(self) -> int:
        return len(self.cues)

    def scores(self, cues: Mapping[str, np.ndarray]) -> Any:
        """Log odds, in the shape of the cues."""
        return _weighed(self.evidence, self.cues, cues)

    def mrf(self, example: Evidence) -> MRF:
        scores = self.scores(example.cues)
        xp = namespace(scores)
        scores = xp.stack([xp.zeros_like(scores), scores], axis=1) if scores.ndim == 1 else scores
        return MRF(xp.where(example.allowed, -scores, np.inf), [])


class TieField(CueField):
    """The nodes of a `CueField`, with edges that cost more to cut the stronger their ties are."""

    ties: tuple[str, ...] = eqx.field(static=True, kw_only=True)
    agreement: Array = param(constraints.positive, shape=("n_ties",))

    @property
    def n_ties(self) -> int:
        return len(self.ties)

    def mrf(self, example: Evidence) -> MRF:
        alone, strengths = super().mrf(example), _weighed(self.agreement, self.ties, example.ties)
        return MRF(alone.unary, [Pairwise(example.edges, strengths, potts(alone.n_labels))])


class DenseModel(NamedTuple):
    rounds: tuple[CueField, ...]  # whether a superpixel moves; each also reads the beliefs of the one before
    figure: TieField  # the same, for all superpixels at once
    pairs: CueField  # whether two moving tracks are on one thing
    sharing: TieField  # which of the tracks' layers a superpixel is in

    def to_json(self) -> str:
        fields = {"rounds": list(map(_named, self.rounds))}
        return json.dumps(fields | {name: _named(getattr(self, name)) for name in self._fields[1:]}, indent=1) + "\n"


@cache
def dense_model() -> DenseModel:
    """With the weights that are shipped."""
    stored = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    rounds = tuple(map(_cue_field, stored["rounds"]))
    return DenseModel(rounds, _tie_field(stored["figure"]), _cue_field(stored["pairs"]), _tie_field(stored["sharing"]))


def _weighed(weights: Any, names: Sequence[str], features: Mapping[str, np.ndarray]) -> Any:
    weights = weights.tolist() if isinstance(weights, np.ndarray) else weights  # which leaves float32 as it is
    return sum(weights[place] * features[name] for place, name in enumerate(names))


def _named(field: CueField) -> dict[str, Any]:
    cues = dict(zip(field.cues, field.evidence.round(3).tolist(), strict=True))
    if isinstance(field, TieField):
        return {"cues": cues, "ties": dict(zip(field.ties, field.agreement.round(3).tolist(), strict=True))}
    return cues


def _cue_field(weights: dict[str, Any]) -> CueField:
    return CueField(tuple(weights), np.array([*weights.values()]))  # type: ignore[arg-type]


def _tie_field(weights: dict[str, Any]) -> TieField:
    nodes, ties = _cue_field(weights["cues"]), weights["ties"]
    return TieField(nodes.cues, nodes.evidence, np.array([*ties.values()]), ties=tuple(ties))  # type: ignore[arg-type]
