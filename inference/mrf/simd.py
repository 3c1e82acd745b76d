"""SIMD vectors of float64 for numba's loops, each held in the processor's vector registers.

A loop over a node's few labels is too short for the compiler to vectorise unaided. These operations are LLVM's own, so
they compile for any processor. A vector is a block of `BLOCK` lanes, or is `WIDE`: room for a tile of `BLOCK` rows.
An index counts such vectors from the start of a contiguous array, and nothing checks it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from vidstate.inference.runtime.numba_kernels import compiled

BLOCK = 4
WIDE = BLOCK * BLOCK
FLOAT_BYTES, FRACTION_BITS, EXPONENT_BIAS = 8, 52, 1023  # of a float64
CACHE_LINE = 8  # floats; a vector that straddles two lines takes longer to load

# These functions allocate nothing. Without numba's runtime, handing them an array costs no reference count.
OPTIONS = {"_nrt": False, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel = compiled(nogil=True, **OPTIONS)  # for a function that Python calls
inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)  # for one that only kernels call

Vector = Any  # a value of the type `SimdVector`, which exists only in compiled code


def zeros(*shape: int) -> np.ndarray:
    """An array that starts at a cache line."""
    spare = np.zeros(math.prod(shape) + CACHE_LINE)
    start = -(spare.ctypes.data // spare.itemsize) % CACHE_LINE
    return spare[start : start + math.prod(shape)].reshape(shape)


class SimdVector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"SimdVector({width})")


@register_model(SimdVector)
class SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: SimdVector) -> None:
        super().__init__(manager, lanes, _floats(lanes.width))


def _floats(width: int) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType(), width)


def _pick(builder: ir.IRBuilder, value: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """The chosen lanes of a vector, or as many copies of a number."""
    if not isinstance(value.type, ir.VectorType):
        value, lanes = builder.insert_element(_floats(1)(ir.Undefined), value, ir.IntType(32)(0)), [0] * len(lanes)
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value], width: int) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _floats(width).as_pointer()), [values[1]])


def _is_contiguous(array: types.Array) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


def _loader(width: int) -> Callable:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, signature, values, width), align=FLOAT_BYTES)

    @intrinsic
    def load(_: Any, array: types.Array, index: types.Integer) -> Any:
        return (SimdVector(width)(array, types.intp), write) if _is_contiguous(array) else None

    return load


@intrinsic
def store(_: Any, array: types.Array, index: types.Integer, lanes: SimdVector) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes.width), align=FLOAT_BYTES)

    return (types.none(array, types.intp, lanes), write) if _is_contiguous(array) else None


def _unary(instructions: Callable, result: types.Type | None = None) -> Callable:
    """A function of one value, whose result has the type `result`, or else the value's."""

    @intrinsic
    def function(_: Any, given: types.Type) -> Any:
        return (result or given)(given), lambda context, builder, signature, values: instructions(builder, *values)

    return function


def _binary(function: Callable, instructions: Callable) -> Callable:
    """Let `function` take a vector, and another or a number."""

    @type_callable(function)
    def result_type(_: Any) -> Callable:
        return lambda first, second: (
            first if isinstance(first, SimdVector) and second in (first, types.float64) else None
        )

    @lower_builtin(function, SimdVector, SimdVector)
    @lower_builtin(function, SimdVector, types.float64)
    def write(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        return instructions(builder, values[0], _pick(builder, values[1], range(signature.args[0].width)))

    return function


def _shuffler(lanes: Sequence[int]) -> Callable:
    return _unary(lambda builder, value: _pick(builder, value, lanes), SimdVector(len(lanes)))


def _lesser(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _folded(builder: ir.IRBuilder, value: ir.Value, combine: Callable, width: int) -> ir.Value:
    """Combine a vector's two halves until `width` lanes are left."""
    while (half := value.type.count // 2) >= width:
        value = combine(builder, _pick(builder, value, range(half)), _pick(builder, value, range(half, 2 * half)))
    return value


def _least(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.extract_element(_folded(builder, value, _lesser, 1), ir.IntType(32)(0))


def _power_of_two(builder: ir.IRBuilder, exponent: ir.Value) -> ir.Value:
    """The addition leaves the biased exponent in the fraction's last bits."""
    whole = ir.VectorType(ir.IntType(64), exponent.type.count)
    biased = builder.fadd(exponent, exponent.type(2.0**FRACTION_BITS + EXPONENT_BIAS))
    return builder.bitcast(builder.shl(builder.bitcast(biased, whole), whole(FRACTION_BITS)), exponent.type)


def _exponent(builder: ir.IRBuilder, positive: ir.Value) -> ir.Value:
    whole = ir.VectorType(ir.IntType(64), positive.type.count)
    biased = builder.lshr(builder.bitcast(positive, whole), whole(FRACTION_BITS))
    return builder.sitofp(builder.sub(biased, whole(EXPONENT_BIAS)), positive.type)


block_at, wide_at = _loader(BLOCK), _loader(WIDE)
block_of, wide_of = _shuffler(range(BLOCK)), _shuffler(range(WIDE))  # a number in every lane
by_row = _shuffler([lane // BLOCK for lane in range(WIDE)])  # a tile with one of a block's values along each row
column_minima = _unary(lambda builder, tile: _folded(builder, tile, _lesser, BLOCK), SimdVector(BLOCK))
least = _unary(_least, types.float64)
power_of_two = _unary(_power_of_two)  # of whole numbers
exponent = _unary(_exponent)  # the logarithm to base 2, rounded down
lesser = _binary(lambda first, second: NotImplemented, _lesser)  # the minimum in each lane
_binary(operator.add, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
