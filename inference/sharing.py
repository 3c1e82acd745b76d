"""Sharing runs of EM out: over several devices by JAX's sharding, or else over one device's threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from vidstate.inference.batch import Batch
from vidstate.inference.devices import on_cpu, usable_devices
from vidstate.inference.em import Limits, Run, Start, advance
from vidstate.inference.runtime import precision, to_numpy
from vidstate.models.model import Model

Advance = Callable[[Run, Limits], Run]

MOST_SHARES = 16  # enough to keep threads busy as runs finish, and few enough that calls cost little
THREADS_MEMORY = 1_500_000_000  # bytes of working space that threads may take between them
BY_RUN = PartitionSpec("runs")

_advance: Any = eqx.filter_jit(advance)


class Work(NamedTuple):
    """The arguments of `em.advance` that stay the same from call to call. Runs are in the order of their data sets."""

    starts: Start
    batches: Batch
    constants: Model
    dense: bool


def share_out(work: Work, runs: Run) -> Advance:
    """`em.advance` for runs like these. It takes and returns NumPy arrays."""
    devices = usable_devices()
    if len(devices) > 1 and len(runs.active) > 1:
        return _over_devices(devices, work)
    return _over_threads(work, runs)


def _over_threads(work: Work, example: Run) -> Advance:
    """A pass along a chain keeps just one core busy, so each core takes runs of its own."""
    shares = _in_shares(len(example.active), MOST_SHARES if on_cpu() else 1)
    own_work = [work._replace(starts=jax.device_put(_take(work.starts, share))) for share in shares]
    chosen = jax.default_device.value
    threads = 1 if len(shares) == 1 else _affordable_threads(_select(example, shares[0]), own_work[0])

    def advance_share(runs: Run, limits: Limits, work: Work) -> Run:
        with precision(), jax.default_device(chosen):  # a new thread inherits neither
            return to_numpy(_advance(runs, limits, *work)) if runs.active.any() else runs

    def advance_all(runs: Run, limits: Limits) -> Run:
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            parts = list(each(advance_share, (_select(runs, share) for share in shares), repeat(limits), own_work))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[: len(runs.active)], *parts)

    return advance_all


def _affordable_threads(runs: Run, work: Work) -> int:
    compiled = _advance.lower(runs, Limits.of(0, 0, 0), *work).compile().compiled
    return int(np.clip(THREADS_MEMORY // (compiled.memory_analysis().temp_size_in_bytes + 1), 1, os.cpu_count() or 1))


def _over_devices(devices: list[jax.Device], work: Work) -> Advance:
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
def _sharded(mesh: Mesh, runs: Run, limits: Limits, work: Work) -> Run:
    return jax.shard_map(
        partial(advance, constants=work.constants, dense=work.dense),
        mesh=mesh,
        in_specs=(BY_RUN, PartitionSpec(), BY_RUN, BY_RUN),
        out_specs=BY_RUN,
        check_vma=False,  # the shares never exchange anything
    )(runs, limits, work.starts, work.batches)


def _in_shares(count: int, most: int) -> np.ndarray:
    """(shares, size): the runs' numbers. All shares have one shape, so -1 fills the last."""
    size = -(-count // most)
    return np.pad(np.arange(count), (0, -count % size), constant_values=-1).reshape(-1, size)


def _select(runs: Run, numbers: np.ndarray) -> Run:
    return _take(runs, numbers)._replace(active=runs.active[numbers] & (numbers >= 0))


def _take(tree: Any, numbers: np.ndarray) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[numbers], tree)
