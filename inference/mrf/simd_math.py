"""The exponential and the logarithm of SIMD vectors, to 14 digits. LLVM's own go through a vector lane by lane."""

import math

from vidstate.inference.mrf import simd
from vidstate.inference.mrf.simd import Vector, inlined

LN_2, ROOT_2 = math.log(2), math.sqrt(2)
ROUNDER = 1.5 * 2.0**simd.FRACTION_BITS  # a sum this large has no room for a fraction
HIGHEST_COST = 100.0  # its probability is lost beside 1, and still far from underflow
EXP_TERMS = tuple(1 / math.factorial(power) for power in reversed(range(12)))  # enough within ln(2) / 2 of 0
LOG_TERMS = tuple(2 / power for power in reversed(range(1, 19, 2)))  # of 2 artanh(x) / x, in powers of x squared


@inlined
def probability(cost: Vector) -> Vector:
    """exp(-cost), for costs from 0 to inf."""
    cost = simd.lesser(cost, HIGHEST_COST)
    halvings = cost * (-1 / LN_2) + ROUNDER - ROUNDER
    return _polynomial(halvings * -LN_2 - cost, EXP_TERMS) * simd.power_of_two(halvings)


@inlined
def log(positive: Vector) -> Vector:
    doublings = simd.exponent(positive * ROOT_2)
    nearest = simd.power_of_two(doublings)
    ratio = (positive - nearest) / (positive + nearest)
    return doublings * LN_2 + ratio * _polynomial(ratio * ratio, LOG_TERMS)


@inlined
def _polynomial(x: Vector, terms: tuple[float, ...]) -> Vector:
    total = x * terms[0] + terms[1]
    for index in range(2, len(terms)):
        total = total * x + terms[index]
    return total
