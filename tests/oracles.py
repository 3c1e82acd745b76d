"""Brute force over every path of states, written from the models' definitions with NumPy and SciPy alone."""

import itertools

import numpy as np
from scipy.special import softmax


def visits(path):
    return [(state, len(list(run))) for state, run in itertools.groupby(path)]


def mixture(weights):
    return lambda path: np.prod(weights[list(path)])


def markov(initial, transitions):
    return lambda path: initial[path[0]] * np.prod([transitions[a, b] for a, b in itertools.pairwise(path)])


def driven(initial, transitions, effects, inputs):
    matrices = softmax(np.log(transitions) + np.einsum("ijk,tk->tij", effects, inputs), axis=2)
    return lambda path: initial[path[0]] * np.prod([matrices[t, path[t - 1], path[t]] for t in range(1, len(path))])


def driven_mixture(weights, effects, inputs):
    by_row = softmax(np.log(weights) + inputs @ effects.T, axis=1)
    return lambda path: np.prod(by_row[np.arange(len(path)), list(path)])


def least_duration(initial, transitions, least, whole=False):
    def probability(path):
        runs = visits(path)
        checked = runs if whole and len(path) >= least else runs[:-1]
        if any(length < least for _, length in checked):
            return 0.0
        stays = np.prod([transitions[state, state] ** max(length - least, 0) for state, length in runs])
        return initial[path[0]] * stays * np.prod([transitions[a, b] for (a, _), (b, _) in itertools.pairwise(runs)])

    return probability


def semi_markov(initial, transitions, durations):
    """`durations[s]` is a frozen SciPy distribution of a visit's length less one. The last visit is censored."""

    def probability(path):
        *whole, (last, length) = runs = visits(path)
        lengths = np.prod([durations[state].pmf(length - 1) for state, length in whole])
        ongoing = 1.0 if transitions[last, last] else durations[last].sf(length - 2)
        return (
            initial[path[0]]
            * lengths
            * ongoing
            * np.prod([transitions[a, b] for (a, _), (b, _) in itertools.pairwise(runs)])
        )

    return probability


class Enumeration:
    """The posterior over paths, from a path's prior probability and (rows, states) log-densities."""

    def __init__(self, prior, log_densities):
        rows, self.states = log_densities.shape
        self.paths = np.array(list(itertools.product(range(self.states), repeat=rows)))
        joint = np.array([prior(tuple(path)) for path in self.paths])
        joint = joint * np.exp(log_densities[np.arange(rows), self.paths].sum(1))
        self.log_likelihood = np.log(joint.sum())
        self.probabilities = joint / joint.sum()
        self.best = self.paths[joint.argmax()]
        self.posterior = np.einsum("p,pts->ts", self.probabilities, np.eye(self.states)[self.paths])
        likely = self.probabilities[self.probabilities > 0]
        self.entropy = -(likely * np.log(likely)).sum()
