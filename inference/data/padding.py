"""Padding rows and states to a few shapes, since each new shape costs seconds to compile."""

from typing import Any

import numpy as np

from vidstate.inference.runtime.devices import TILE

SHORTEST = 128
COARSE_UP_TO = 2048  # rows are cheaper than a compilation up to here, so lengths just double
# Within both, padding to a sweep's largest order costs less than compiling again.
SMALL_WORK, SMALL_ORDER = 2**17, 16  # rows × restarts, and states


def padded_length(rows: int) -> int:
    """Beyond short data, at most a quarter more, and a sixteenth for long data."""
    power = power_of_two(max(rows, SHORTEST))
    return round_up(rows, power if rows <= COARSE_UP_TO else max(power // 32, TILE))


def padded_order(order: int, largest: int, work: int) -> int:
    """The states to compile for, in a sweep that goes up to `largest`."""
    is_small = work <= SMALL_WORK and order <= SMALL_ORDER
    return min(largest, round_up(order, SMALL_ORDER if is_small else max(4, power_of_two(order) // 4)))


def padded(values: Any, length: int, fill: Any) -> Any:
    """Lengthened along the first axis."""
    if len(values) == length:
        return values
    longer = np.empty((length, *values.shape[1:]), values.dtype)
    longer[: len(values)], longer[len(values) :] = values, fill
    return longer


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
