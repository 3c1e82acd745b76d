"""The E-step of a fit, and three ways to go through its rows: all at once, in pieces, or in tiles."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.ascent import weighted_sum
from vidstate.inference.batch import Batch
from vidstate.inference.devices import tile_length
from vidstate.inference.forward import moves_by_row, with_labels
from vidstate.inference.forward_backward import Messages, Smoothed, silence, smooth, total_gain
from vidstate.inference.m_step import Sums
from vidstate.models.emission import AnyEmission
from vidstate.models.linear import LinearEmission
from vidstate.models.model import Chain
from vidstate.models.rows import piece_of


class Guess(NamedTuple):
    """Starting labels, which stand in for the emission in a run's first iteration."""

    in_use: Array
    labels: Array  # (rows,), -1 where there is no guess
    doubt: Array  # the log-odds of each other state against the guessed one

    def evidence(self, first: Array, length: int, states: int) -> Array:
        labels = piece_of(self.labels, first, length)[:, None]
        return jnp.where((labels < 0) | (labels == jnp.arange(states)), 0, self.doubt)


class Expectation(NamedTuple):
    log_likelihood: Array
    weights: Array | Sums  # the posterior, or all that the M-step needs of it
    expected: Chain
    mass: Array  # (states,) expected rows, empty ones aside
    expected_evidence: Callable[[], Array]  # deferred, since only a run's last iteration needs it


def expect(chain: Chain, emission: AnyEmission, guess: Guess, batch: Batch, dense: bool) -> Expectation:
    def smoothed(piece: Batch, first: Array, received: Messages) -> tuple[Smoothed, Array]:
        rows = emission.prepare(piece.rows) if piece.rows.features is None else piece.rows
        evidence = jax.lax.cond(
            guess.in_use,
            lambda: guess.evidence(first, len(rows.x), len(chain.initial)),
            lambda: emission.log_densities(rows),
        )
        evidence = with_labels(evidence, piece.labels)
        return smooth(chain, evidence, piece, dense, received), evidence

    if batch.rows.is_long and moves_by_row(chain) is None:
        return _in_pieces(smoothed, batch, silence(chain))
    (log_likelihood, posterior, expected, _), evidence = smoothed(batch, jnp.array(0), silence(chain))
    return Expectation(
        log_likelihood, posterior, expected, _mass(batch, posterior), lambda: weighted_sum(evidence, posterior)
    )


def _in_pieces(
    smoothed: Callable[[Batch, Array, Messages], tuple[Smoothed, Array]], batch: Batch, nothing: Messages
) -> Expectation:
    """For long data. A forward pass keeps only what crosses between pieces, which are then smoothed last to first."""
    firsts, length = batch.rows.pieces()

    def forwards(onward: Array, first: Array) -> tuple[Array, Array]:
        result, _ = smoothed(batch.piece(first, length), first, nothing._replace(onward=onward))
        return result.sent.onward, onward

    def backwards(backward: Array, entry: tuple[Array, Array]) -> tuple[Array, tuple]:
        first, onward = entry
        piece = batch.piece(first, length)
        (log_likelihood, posterior, expected, sent), evidence = smoothed(piece, first, Messages(onward, backward))
        totals = (log_likelihood, expected, _mass(piece, posterior), weighted_sum(evidence, posterior))
        return sent.backward, (posterior, totals)

    _, onwards = jax.lax.scan(forwards, nothing.onward, firsts)
    _, (posterior, totals) = jax.lax.scan(backwards, nothing.backward, (firsts, onwards), reverse=True)
    log_likelihood, expected, mass, expected_evidence = jax.tree.map(lambda values: values.sum(0), totals)
    return Expectation(log_likelihood, jnp.concatenate(posterior), expected, mass, lambda: expected_evidence)


def expect_in_tiles(chain: Chain, emission: LinearEmission, guess: Guess, batch: Batch) -> Expectation:
    """For independent rows, which need never leave the cache. They lie along the last axis, where they vectorise."""
    coefficients, length = emission.coefficients(batch.rows), tile_length(len(batch.live))

    def add_tile(totals: tuple, first: Array) -> tuple[tuple, None]:
        tile = batch.piece(first, length)
        features = emission.features(tile.rows)
        guessed = guess.evidence(first, length, len(coefficients)).T
        allowed = with_labels(jnp.broadcast_to(chain.initial, guessed.T.shape), tile.labels).T
        joint = jnp.where(guess.in_use, guessed, coefficients @ features) + allowed
        peak = joint.max(0)
        likelihoods = jnp.exp(joint - peak)
        total = likelihoods.sum(0)
        posterior = likelihoods * (tile.live / total)
        counts = posterior.sum(1)
        mass = counts if tile.labels is None else _mass(tile, posterior.T)
        own = (total_gain(total, peak, tile), posterior @ features.T, counts, mass)
        return jax.tree.map(jnp.add, totals, own), None

    zeros = jax.tree.map(jnp.zeros_like, (0.0, coefficients, chain.initial, chain.initial))
    (log_likelihood, sums, counts, mass), _ = jax.lax.scan(add_tile, zeros, jnp.arange(0, len(batch.live), length))
    return Expectation(log_likelihood, Sums(sums), Chain(counts), mass, lambda: (sums * coefficients).sum())


def _mass(batch: Batch, posterior: Array) -> Array:
    return batch.seen.astype(float) @ posterior
