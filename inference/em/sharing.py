"""Sharing runs of EM out: over several devices by JAX's sharding, or else over one device's threads."""

from collections.abc import Callable
from concurrent import futures
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from vidstate.inference.data.batch import Batch
from vidstate.inference.data.padding import padded, round_up
from vidstate.inference.em.loop import IterationLimits, Run, Start, advance
from vidstate.inference.runtime.cores import spare_threads
from vidstate.inference.runtime.devices import on_cpu, usable_devices
from vidstate.inference.runtime.jax_calls import COMPILER_OPTIONS, OWN_SUMS, precision
from vidstate.models.structures.base import Model

Stepper = Callable[[Run, IterationLimits], Run]

MOST_SHARES = 16  # enough to keep threads busy as runs finish, and few enough that calls cost little
SHARES_MEMORY = 1_500_000_000  # bytes of working space that shares under way on a CPU may take between them
LONG = 8192  # rows, from which running matters more than compiling
BY_RUN = PartitionSpec("runs")


class Workload(NamedTuple):
    """The arguments of `loop.advance` that stay the same from call to call. Runs are in order of their data sets."""

    starts: Start
    batches: Batch
    constants: tuple  # a pytree's structure and then its leaves, since a user's field may be a list, which has no hash

    @staticmethod
    def of(starts: Start, batches: Batch, constants: Model) -> "Workload":
        leaves, structure = jax.tree.flatten(constants)
        return Workload(starts, batches, (structure, *leaves))


def _advanced(runs: Run, limits: IterationLimits, starts: Start, batches: Batch, constants: tuple) -> Run:
    structure, *leaves = constants
    return advance(runs, limits, starts, batches, structure.unflatten(leaves))


_SHORT, _LONG = (
    jax.jit(_advanced, static_argnames="constants", compiler_options=COMPILER_OPTIONS | more) for more in ({}, OWN_SUMS)
)


def _compiled(batches: Batch) -> Any:
    return _LONG if batches.live.shape[1] >= LONG else _SHORT


def share_out(work: Workload, runs: Run) -> Stepper:
    """`loop.advance` for runs like these. It takes and returns NumPy arrays."""
    devices, count = usable_devices(), len(runs.active)
    shares = _in_shares(count, MOST_SHARES if on_cpu() else 1)
    at_once = min(count, _most_at_once(runs, work, shares[0])) if count > 1 and on_cpu() else count
    if min(len(devices), at_once) > 1:
        return _over_devices(devices[:at_once], work)
    return _over_threads(work, shares, min(at_once, len(shares), spare_threads()))


def _most_at_once(runs: Run, work: Workload, share: np.ndarray) -> int:
    """How many shares a CPU can take side by side."""
    arguments = (_select(runs, share), IterationLimits.of(0, 0, 0), *work._replace(starts=_take(work.starts, share)))
    leaves, structure = jax.tree.flatten(arguments)
    shapes = (jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) if eqx.is_array(leaf) else leaf for leaf in leaves)
    return _inspected(structure, *shapes)


@lru_cache
def _inspected(structure: Any, *shapes: Any) -> int:
    arguments = structure.unflatten(shapes)
    memory = _compiled(arguments[3]).lower(*arguments).compile().memory_analysis()
    return max(1, SHARES_MEMORY // (memory.temp_size_in_bytes + 1)) if memory else 1


def _over_threads(work: Workload, shares: np.ndarray, threads: int) -> Stepper:
    """A pass along a chain keeps just one core busy, so each core takes runs of its own."""
    is_whole = len(shares) == 1 and shares.min() >= 0
    own_work = [work] if is_whole else [work._replace(starts=jax.device_put(_take(work.starts, own))) for own in shares]
    chosen = jax.default_device.value

    def advance_share(runs: Run, limits: IterationLimits, work: Workload) -> Run:
        with precision(), jax.default_device(chosen):  # a new thread inherits neither
            return jax.tree.map(np.asarray, _compiled(work.batches)(runs, limits, *work)) if runs.active.any() else runs

    def advance_all(runs: Run, limits: IterationLimits) -> Run:
        if is_whole:
            return advance_share(runs, limits, work)
        arguments = ((_select(runs, share) for share in shares), repeat(limits), own_work)
        if threads == 1:
            parts = list(map(advance_share, *arguments))
        else:
            with futures.ThreadPoolExecutor(threads) as pool:
                parts = list(pool.map(advance_share, *arguments))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[: len(runs.active)], *parts)

    return advance_all


def _over_devices(devices: list[jax.Device], work: Workload) -> Stepper:
    """Each device gets an equal share of the runs, and only the data sets that those need."""
    count = len(work.starts.dataset)
    shares = _in_shares(count, len(devices))
    mesh = Mesh(np.array(devices[: len(shares)]), ("runs",))
    datasets = work.starts.dataset[shares]
    local = datasets - datasets[:, :1]
    needed = np.minimum(datasets[:, :1] + np.arange(local.max() + 1), datasets.max())
    starts = _take(work.starts, shares.ravel())._replace(dataset=local.ravel())
    starts, batches = jax.device_put((starts, _take(work.batches, needed.ravel())), NamedSharding(mesh, BY_RUN))
    work = work._replace(starts=starts, batches=batches)
    return lambda runs, limits: _take(_sharded(mesh, _select(runs, shares.ravel()), limits, work), np.arange(count))


@eqx.filter_jit
def _sharded(mesh: Mesh, runs: Run, limits: IterationLimits, work: Workload) -> Run:
    return jax.shard_map(
        partial(_advanced, constants=work.constants),
        mesh=mesh,
        in_specs=(BY_RUN, PartitionSpec(), BY_RUN, BY_RUN),
        out_specs=BY_RUN,
        check_vma=False,  # the shares never exchange anything
    )(runs, limits, work.starts, work.batches)


def _in_shares(count: int, most: int) -> np.ndarray:
    """(shares, size): the runs' numbers. All shares have one shape, so -1 fills the last."""
    size = -(-count // most)
    return padded(np.arange(count), round_up(count, size), -1).reshape(-1, size)


def _select(runs: Run, numbers: np.ndarray) -> Run:
    return _take(runs, numbers)._replace(active=runs.active[numbers] & (numbers >= 0))


def _take(tree: Any, numbers: np.ndarray) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[numbers], tree)
