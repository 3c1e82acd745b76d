"""Fitting the mixture that names segments, with the labelled ones as known states."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp, softmax

from vidstate.inference.em.fitting import fit
from vidstate.inference.em.result import FitWarning
from vidstate.inference.queries.posteriors import log_densities
from vidstate.models.papers.activity_chain import SHOWN
from vidstate.models.papers.named_kinds import LEAST_SPREAD, log_survival, mean_rows, named_kinds, with_strays
from vidstate.models.structures.base import MAX_STATES
from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.teaching.examples import Examples
from vidstate.video.activities.teaching.labels import IDLE_LABEL


@dataclass(frozen=True)
class Naming:
    """The mixture has a state for each name within each kind, and then those for each kind's rest and strays."""

    model: Mixture
    labels: tuple[str, ...]  # of its states; "" for a rest or strays
    kinds: np.ndarray  # those that it has seen, rising
    timing: Timing

    @classmethod
    def learn(cls, examples: Sequence[Examples], timing: Timing, novel: int | None) -> Self | None:
        """None if no segment has a label."""
        own = np.concatenate([each.kinds for each in examples])
        labels, kinds = [label for each in examples for label in each.labels], np.unique(own)
        pairs = list(zip(labels, kinds.searchsorted(own).tolist(), strict=True))
        named = {pair: state for state, pair in enumerate(sorted({(label, kind) for label, kind in pairs if label}))}
        if not named:
            return None
        if len(named) + 2 * len(kinds) > MAX_STATES:
            raise ValueError(f"the labels cut the scene's kinds into over {MAX_STATES:,} parts; use fewer names")
        rows = np.concatenate([_rows(each, kinds, timing) for each in examples])
        # A visit of no stated kind is known to be one of the rest, where the only alternative is to be false.
        has_name = {kind for label, kind in named if label != IDLE_LABEL}
        rests = {pair: len(named) + pair[1] for pair in pairs if pair[0] == "" and pair[1] not in has_name}
        states = rests | named
        search = _Search(rows, kinds.searchsorted(own), np.array([states.get(pair, -1) for pair in pairs]), list(named))
        # What is unfamiliar is no kind, so one example cannot speak for all of it.
        model = search.best({kind for _, kind in named if kinds[kind] != novel} - {kind for _, kind in rests})
        return cls(model, (*(label for label, _ in named), *[""] * 2 * len(kinds)), kinds, timing)

    def name(self, segments: Examples, is_over: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's likeliest label, and its probability. One that is not over will last at least as long."""
        rows = _rows(segments, self.kinds, self.timing)
        with np.errstate(divide="ignore"):
            odds = np.log(np.asarray(self.model.weights))
        if not is_over:
            odds, rows[:, 0] = odds + log_survival(self.model, rows[:, 0]), np.nan
        labels, of_state = np.unique(self.labels, return_inverse=True)
        beliefs = softmax(odds + log_densities(self.model, rows), axis=1) @ np.eye(len(labels))[of_state]
        beliefs[~np.isin(segments.kinds, self.kinds)] = labels == ""
        return labels[beliefs.argmax(axis=1)], beliefs.max(axis=1)


def _rows(segments: Examples, kinds: np.ndarray, timing: Timing) -> np.ndarray:
    """However long, a segment says as much of its kind as a brief visit says to the chain, which has had its say."""
    counts = np.c_[timing.steps * segments.strengths, segments.kinds[:, None] == kinds]
    return np.c_[np.log(segments.seconds), counts]


class _Search:
    """`kinds` and `known` have an entry for each row, and `named` the label and kind of each named state."""

    def __init__(self, rows: np.ndarray, kinds: np.ndarray, known: np.ndarray, named: list[tuple[str, int]]) -> None:
        of_named, self._is_idle = np.array([kind for _, kind in named]), [label == IDLE_LABEL for label, _ in named]
        self._rows, self._known, self._of_named = rows, known, of_named
        taught = [rows[known == state] for state in range(len(of_named))]
        members = [rows[kinds == kind] for kind in range(kinds.max() + 1)]
        usual = np.array([_smoothed(each, rows.mean(axis=0) + SHOWN) for each in members])
        self._usual = np.r_[usual[of_named], usual]
        self._spreads = np.array([each[:, 0].std() for each in taught + members])
        self._starts = [np.array(list(map(_smoothed, taught + members, self._usual))) for _ in range(2)]
        for kind in set(of_named):  # the second start has the rest at what is least like the examples
            apart = cdist(_points(members[kind]), _points(rows[np.isin(known, np.flatnonzero(of_named == kind))])).min(
                axis=1
            )
            self._starts[1][len(of_named) + kind] = _smoothed(members[kind][[apart.argmax()]], usual[kind])

    def best(self, claimed: set[int]) -> Mixture:
        """BIC says, for each claimed kind, whether its names cover all of it or leave a rest."""
        is_used = np.ones(len(self._usual), bool)
        best = max((self._fit(start, is_used) for start in self._starts), key=self._score)
        for kind in sorted(claimed):
            without = is_used & (np.arange(len(is_used)) != len(self._of_named) + kind)
            trial = self._fit(mean_rows(best), without)
            if self._score(best) - self._score(trial) <= self._price(best, kind):
                best, is_used = trial, without
        return with_strays(best, self._usual[len(self._of_named) :], 1 / (len(self._rows) + 1))

    def _price(self, model: Mixture, kind: int) -> float:
        """BIC's, for the parameters in which a kind's rest differs from the nearest name.

        It is charged on as many rows as the names have gathered, so that a rare thing can keep to itself. Two names
        show how finely the reviewer divides a kind, and no rest may make a finer division.
        """
        named, points = np.flatnonzero(self._of_named == kind), _points(mean_rows(model))
        apart = points[named] - points[len(self._of_named) + kind]
        distances = np.linalg.norm(apart, axis=1)
        is_finer = len(named) > 1 and distances.min() < pdist(points[named]).min()
        if is_finer and not self._is_idle[named[distances.argmin()]]:
            return np.inf
        parameters = 1 + max(int(np.sum(abs(apart[distances.argmin()]) > 1)), 1)  # with its weight
        gathered = len(self._rows) * np.asarray(model.weights)[named].sum()
        return float(parameters / 2 * np.log(max(gathered, 1)))

    def _score(self, model: Mixture) -> float:
        """The labels are left out, since a reviewer does not choose examples at random."""
        return float(logsumexp(log_densities(model, self._rows), b=np.asarray(model.weights), axis=1).sum())

    def _fit(self, means: np.ndarray, is_used: np.ndarray) -> Mixture:
        """Each state gets one more row, with its kind's counts and no length, lest an example be taken literally."""
        data = np.r_[self._rows, np.c_[np.full(len(means), np.nan), self._usual[:, 1:]]]
        labels = np.r_[self._known, np.where(is_used, np.arange(len(means)), -1)]
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # some states are left empty
            return cast(Mixture, fit(named_kinds(means, self._spreads, is_used), data, labels=labels).model)


def _points(rows: np.ndarray) -> np.ndarray:
    """Scaled so that chance moves each column by about one."""
    return np.c_[rows[:, 0] / LEAST_SPREAD, 2 * np.sqrt(rows[:, 1:])]


def _smoothed(rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Their mean, with the counts of one usual row among them."""
    return np.r_[rows[:, 0].mean(), (rows.sum(axis=0) + usual)[1:] / (len(rows) + 1)]
