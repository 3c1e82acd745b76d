"""The E-step of a fit, and three ways to go through its rows: all at once, in pieces, or in tiles."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import moves_by_row, with_labels
from vidstate.inference.chain.forward_backward import Messages, Smoothed, is_scaled, silence, smooth
from vidstate.inference.chain.scaled import total_gain
from vidstate.inference.data.batch import Batch
from vidstate.inference.em.lbfgs import weighted_sum
from vidstate.inference.em.m_step import SufficientStatistics, needs_only_sums
from vidstate.inference.runtime.devices import tile_length
from vidstate.models.emissions.rows import piece_of
from vidstate.models.structures.base import Chain, Model


class InitialLabels(NamedTuple):
    """Labels that stand in for the emission in a run's first iteration."""

    in_use: Array
    labels: Array  # (rows,), -1 where there is none
    doubt: Array  # the log-odds of each other state against the labelled one


class Scorer(NamedTuple):
    """What the rows are explained by."""

    chain: Chain
    emission: Any
    start: InitialLabels

    def labelled(self, first: Array, length: int) -> Array:
        labels = piece_of(self.start.labels, first, length)[:, None]
        return jnp.where((labels < 0) | (labels == jnp.arange(len(self.chain.initial))), 0, self.start.doubt)

    def smooth(self, batch: Batch, first: Array, received: Messages | None = None) -> tuple[Smoothed, Array]:
        """The result for prepared rows that begin at row `first`, and their evidence."""
        evidence = jax.lax.cond(
            self.start.in_use,
            lambda: self.labelled(first, len(batch.live)),
            lambda: self.emission.log_densities(batch.rows),
        )
        evidence = with_labels(evidence, batch.labels)
        return smooth(self.chain, evidence, batch.positions, batch.schedule, received), evidence


class Expectation(NamedTuple):
    log_likelihood: Array
    weights: Array | SufficientStatistics  # the posterior, or all that the M-step needs of it
    expected: Chain
    mass: Callable[[], Array]  # (states,) expected rows, empty ones aside; deferred, since few iterations need it
    expected_evidence: Callable[[], Array]  # as is this
    is_unsafe: Array | bool = False  # see `Smoothed`


def prepare(model: Model, batch: Batch) -> Batch:
    """The batch with whatever all iterations share."""
    if model.independent:  # an empty row tells a mixture nothing
        informative = batch.seen if batch.labels is None else batch.seen | (batch.labels >= 0)
        batch = dataclasses.replace(batch, live=informative)
    if batch.rows.piece_length or _is_tiled(model, batch):
        return batch
    return batch.with_rows(model.emission.prepare(batch.rows))


def expect(model: Model, scorer: Scorer, batch: Batch) -> Expectation:
    if _is_tiled(model, batch):
        return _in_tiles(scorer, batch)
    if batch.rows.piece_length and moves_by_row(scorer.chain) is None:
        return _in_pieces(scorer, batch, needs_only_sums(model, batch.rows))
    (log_likelihood, posterior, expected, _, is_unsafe), evidence = scorer.smooth(batch, jnp.array(0))
    mass = partial(_mass, batch, posterior)
    return Expectation(log_likelihood, posterior, expected, mass, lambda: weighted_sum(evidence, posterior), is_unsafe)


def _is_tiled(model: Model, batch: Batch) -> bool:
    emission: Any = model.emission
    is_summed = model.independent and needs_only_sums(model, batch.rows) and emission.has_cheap_features
    return is_summed and model.chain(batch.inputs).moves is None


def _in_pieces(scorer: Scorer, batch: Batch, summed: bool) -> Expectation:
    """For long data. A forward pass keeps only what crosses between pieces, which are then smoothed last to first."""
    length, look_back, nothing = batch.rows.piece_length, batch.look_back, silence(scorer.chain)
    assert length and look_back
    if not all(is_scaled(scorer.chain, rows, batch.schedule) for rows in (length, look_back)):
        batch = batch.with_schedule(batch.schedule.in_log_space())  # messages pass only between kernels of one kind

    def prepared(first: Array, length: int) -> Batch:
        piece = batch.piece(first, length)
        return piece.with_rows(scorer.emission.prepare(piece.rows))

    def forwards(onward: Array, first: Array) -> tuple[Array, Array]:
        tail = first + length - look_back
        return scorer.smooth(prepared(tail, look_back), tail, nothing._replace(onward=onward))[0].sent.onward, onward

    def backwards(backward: Array, entry: tuple[Array, Array]) -> tuple[Array, tuple]:
        first, onward = entry
        piece = prepared(first, length)
        (log_likelihood, posterior, expected, sent, is_unsafe), evidence = scorer.smooth(
            piece, first, Messages(onward, backward)
        )
        weights = posterior.T @ piece.rows.features if summed else posterior
        totals = (log_likelihood, expected, _mass(piece, posterior), weighted_sum(evidence, posterior), is_unsafe)
        return sent.backward, (weights, totals)

    firsts = jnp.arange(0, len(batch.live), length)
    _, onwards = jax.lax.scan(forwards, nothing.onward, firsts)
    _, (weights, totals) = jax.lax.scan(backwards, nothing.backward, (firsts, onwards), reverse=True)
    log_likelihood, expected, mass, expected_evidence, unsafe = jax.tree.map(lambda values: values.sum(0), totals)
    if summed:
        return _from_sums(scorer, batch, log_likelihood, weights.sum(0), expected, mass)._replace(is_unsafe=unsafe > 0)
    return Expectation(
        log_likelihood, jnp.concatenate(weights), expected, lambda: mass, lambda: expected_evidence, unsafe > 0
    )


def _in_tiles(scorer: Scorer, batch: Batch) -> Expectation:
    """For independent rows, which need never leave the cache. They lie along the last axis, where they vectorise."""
    coefficients, log_weights = scorer.emission.coefficients(batch.rows), scorer.chain.initial
    length = tile_length(len(batch.live))

    def add_tile(totals: tuple, first: Array) -> tuple[tuple, None]:
        tile = batch.piece(first, length)
        features = scorer.emission.features(tile.rows)
        prior = with_labels(jnp.tile(log_weights, (length, 1)), tile.labels).T
        joint = jax.lax.cond(
            scorer.start.in_use,
            lambda: prior + scorer.labelled(first, length).T,
            lambda: prior + coefficients @ features,
        )
        peak = joint.max(0)
        likelihoods = jnp.exp(joint - peak)
        total = likelihoods.sum(0)
        posterior = likelihoods * (tile.live / total)
        counts = posterior.sum(1)
        mass = counts if tile.labels is None else _mass(tile, posterior.T)
        own = (total_gain(total, peak, tile.live), posterior @ features.T, counts, mass)
        return jax.tree.map(jnp.add, totals, own), None

    zeros = jax.tree.map(jnp.zeros_like, (0.0, coefficients, log_weights, log_weights))
    (log_likelihood, sums, counts, mass), _ = jax.lax.scan(add_tile, zeros, jnp.arange(0, len(batch.live), length))
    return _from_sums(scorer, batch, log_likelihood, sums, Chain(counts), mass)


def _from_sums(
    scorer: Scorer, batch: Batch, log_likelihood: Array, sums: Array, expected: Chain, mass: Array
) -> Expectation:
    return Expectation(
        log_likelihood,
        SufficientStatistics(sums),
        expected,
        lambda: mass,
        lambda: (sums * scorer.emission.coefficients(batch.rows)).sum(),
    )


def _mass(batch: Batch, posterior: Array) -> Array:
    return batch.seen.astype(float) @ posterior
