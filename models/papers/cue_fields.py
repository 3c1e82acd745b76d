"""Random fields whose costs are learnt functions of named features: cues for nodes, and ties for Potts edges."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import potts
from vidstate.models.parameters import namespace, param
from vidstate.models.random_field import RandomField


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

    def strengths(self, ties: Mapping[str, np.ndarray]) -> Any:
        return _weighed(self.agreement, self.ties, ties)

    def mrf(self, example: Evidence) -> MRF:
        alone = super().mrf(example)
        return MRF(alone.unary, [Pairwise(example.edges, self.strengths(example.ties), potts(alone.n_labels))])


class CueNetwork(RandomField):
    """Nodes of two labels, by logistic regression on their cues and on rectified mixtures of those.

    The mixtures let one cue say how far another is to be trusted. An example is (cues, nodes), in the order of `cues`.
    """

    cues: tuple[str, ...] = eqx.field(static=True)
    constant: Array = param(constraints.real)
    evidence: Array = param(constraints.real)  # (cues,)
    mixing: Array = param(constraints.real)  # (mixtures, cues)
    offsets: Array = param(constraints.real)  # (mixtures,)
    gains: Array = param(constraints.real)  # (mixtures,)

    def stacked(self, cues: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.array([cues[name] for name in self.cues], np.float32)

    def scores(self, example: np.ndarray) -> Any:
        """Log odds."""
        mixtures = namespace(self.mixing).maximum(self.mixing @ example + self.offsets[:, None], 0)
        return self.constant + self.evidence @ example + self.gains @ mixtures

    def mrf(self, example: np.ndarray) -> MRF:
        scores = self.scores(example)
        return MRF(namespace(scores).stack([0 * scores, -scores], axis=1), [])

    def named(self) -> dict[str, list[float]]:
        """A row for each cue: its own weight, and then its weight in each mixture."""
        rows = np.vstack(
            [np.r_[self.constant, self.offsets], np.r_[0, self.gains], np.c_[self.evidence, self.mixing.T]]
        )
        return dict(zip(("constant", "gains", *self.cues), rows.astype(float).round(3).tolist(), strict=True))


def _weighed(weights: Any, names: Sequence[str], features: Mapping[str, np.ndarray]) -> Any:
    weights = weights.tolist() if isinstance(weights, np.ndarray) else weights  # which leaves float32 as it is
    return sum(weights[place] * features[name] for place, name in enumerate(names))


def joined(examples: Sequence[Evidence]) -> Evidence:
    """As one graph, which is compiled once."""
    starts = np.cumsum([0, *(len(next(iter(example.cues.values()))) for example in examples)])
    return Evidence(
        {name: np.concatenate([example.cues[name] for example in examples]) for name in examples[0].cues},
        np.concatenate([example.edges + start for example, start in zip(examples, starts, strict=False)]),
        {name: np.concatenate([example.ties[name] for example in examples]) for name in examples[0].ties},
    )


def named(field: CueField) -> dict[str, Any]:
    cues = dict(zip(field.cues, field.evidence.round(3).tolist(), strict=True))
    if isinstance(field, TieField):
        return {"cues": cues, "ties": dict(zip(field.ties, field.agreement.round(3).tolist(), strict=True))}
    return cues


def cue_field(weights: dict[str, Any]) -> CueField:
    return CueField(tuple(weights), np.array([*weights.values()]))  # type: ignore[arg-type]


def cue_network(weights: dict[str, Any]) -> CueNetwork:
    rows: Any = np.array([*weights.values()], np.float32)
    return CueNetwork(tuple(weights)[2:], rows[0, 0], rows[2:, 0], rows[2:, 1:].T, rows[0, 1:], rows[1, 1:])


def tie_field(weights: dict[str, Any]) -> TieField:
    nodes, ties = cue_field(weights["cues"]), weights["ties"]
    return TieField(nodes.cues, nodes.evidence, np.array([*ties.values()]), ties=tuple(ties))  # type: ignore[arg-type]
