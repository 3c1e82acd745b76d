"""What a chain does in the long run: how long its visits last, and each state's share of the rows."""

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.models.structures.base import Chain, Model

SQUARINGS = 40  # the long run is 2 to this power rows
LONGEST = 1e12  # rows: a visit that lasts so long never ends


def at_inputs(model: Model, inputs: Array) -> Chain:
    """The chain while the inputs stand still."""
    chain = model.chain(inputs[None])
    if (weights := chain.weights) is not None:
        return Chain(weights.ravel())
    assert chain.moves is not None
    return chain._replace(moves=chain.moves.reshape(chain.moves.shape[-2:]))


def one_step(chain: Chain) -> Array:
    """Transitions between states. Where visits have ages, those of the plain chain whose visits last as long."""
    assert chain.moves is not None
    moves = jnp.exp(chain.moves)
    if chain.stay is None or chain.leave is None:
        return moves
    stay = jnp.exp(chain.stay)
    reaches = jnp.cumprod(jnp.column_stack([jnp.ones(len(stay)), stay[:, :-1]]), axis=1)
    rows = reaches[:, :-1].sum(1) + reaches[:, -1] / jnp.maximum(
        jnp.exp(chain.leave[:, -1]) * moves.sum(1), 1 / LONGEST
    )
    exits = moves / jnp.maximum(moves.sum(1), 1 / LONGEST)[:, None] / rows[:, None]
    return exits + jnp.diag(1 - exits.sum(1))


def durations(chain: Chain) -> Array:
    """The expected rows in a visit to each state."""
    moves = one_step(chain)
    leaving = (moves * (1 - jnp.eye(len(moves)))).sum(1)
    return jnp.where(leaving > 1 / LONGEST, 1 / jnp.maximum(leaving, 1 / LONGEST), jnp.inf)


def shares(chain: Chain) -> Array:
    """Reached from the chain's own start, so that one which cycles or never returns has them too."""
    if chain.moves is None:
        return jnp.exp(chain.initial)

    def squared(_: Array, moves: Array) -> Array:
        twice = moves @ moves
        return twice / twice.sum(1, keepdims=True)

    lazy = (one_step(chain) + jnp.eye(len(chain.initial))) / 2
    return jnp.exp(chain.initial) @ jax.lax.fori_loop(0, SQUARINGS, squared, lazy)
