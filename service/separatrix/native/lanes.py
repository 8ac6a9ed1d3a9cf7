"""A SIMD value for compiled code: some hundred bytes of floats that stay in registers.

LLVM splits it into whatever registers the processor has. `+`, `-` and `*` work lane by lane, with
another such value or with a number. numba's own loops would keep the lanes in memory, and its
`exp` doesn't vectorise.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from separatrix.native.machine_code import register_bytes

BYTES = 8 * register_bytes()
"""Eight registers: with fewer sums under way, each multiply-add would wait for the last."""
LINE_BYTES = 64
PANEL_BYTES = 256 if register_bytes() == 64 else 64
"""Six sums of this size fill three quarters of the registers."""
_FUSED = ("contract",)


def width(dtype: np.dtype[Any]) -> int:
    return BYTES // dtype.itemsize


class Lanes(types.Type):
    def __init__(self, element: Any, size: int = BYTES) -> None:
        self.element = element
        self.count = size * 8 // element.bitwidth
        super().__init__(f"Lanes({element}, {size})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, kind: Any, lanes: Lanes, array: Any, offset: Any) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if value_type == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    number = context.cast(builder, value, value_type, lanes.element)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _call(builder: Any, name: str, lanes: Lanes, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"{name}.v{lanes.count}f{lanes.element.bitwidth}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=("reassoc",))


def _loader(size: int) -> Any:
    @intrinsic
    def load(_typing: Any, array: Any, offset: Any) -> Any:
        lanes = Lanes(array.dtype, size)

        def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, lanes, *values), align=4)

        return lanes(array, types.int64), build

    return load


load = _loader(BYTES)
"""The lanes that start at a flat offset of an array."""
load_line = _loader(LINE_BYTES)
"""Only one cache line of them, for loads that jump about in a large array."""
load_panel = _loader(PANEL_BYTES)


@intrinsic
def store(_typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, lanes, *values[:2]), align=4)

    return types.void(array, types.int64, lanes), build


@intrinsic
def zeros_for(_typing: Any, array: Any) -> Any:
    lanes = Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def zeros_like(_typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        number = values[0].type.element
        return _call(builder, "llvm.vector.reduce.fadd", lanes, number, [number(-0.0), *values])

    return lanes.element(lanes), build


@intrinsic
def positive(_typing: Any, lanes: Any) -> Any:
    """1 in each lane that is above zero, and 0 in the others."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        real = values[0].type
        return builder.select(builder.fcmp_ordered(">", values[0], real(0.0)), real(1.0), real(0.0))

    return lanes(lanes), build


@intrinsic
def exp2(_typing: Any, lanes: Any) -> Any:
    """2^t for t ≤ 0, to the last digit or so. It is 0 where it would nearly underflow."""
    bits = lanes.element.bitwidth
    mantissa, degree, lowest = (23, 6, -100.0) if bits == 32 else (52, 12, -1000.0)

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        power = values[0]
        real, whole = power.type, ir.VectorType(ir.IntType(bits), lanes.count)
        rounded = _call(builder, "llvm.rint", lanes, real, [power])
        fraction = builder.fsub(power, rounded)
        terms = [real(math.log(2) ** k / math.factorial(k)) for k in range(degree + 1)]
        series = terms.pop()
        for term in reversed(terms):
            series = builder.fadd(builder.fmul(series, fraction, flags=_FUSED), term, flags=_FUSED)
        # Adding this leaves a whole number in the low bits, from where it moves to the exponent.
        in_low_bits = builder.fadd(rounded, real(1.5 * 2.0**mantissa))
        exponent = builder.shl(builder.bitcast(in_low_bits, whole), whole(mantissa))
        result = builder.bitcast(builder.add(builder.bitcast(series, whole), exponent), real)
        return builder.select(builder.fcmp_ordered(">", power, real(lowest)), result, real(0.0))

    return lanes(lanes), build


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_typing: Any, lanes: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            right = _spread(context, builder, values[1], other, lanes)
            return getattr(builder, instruction)(values[0], right, flags=_FUSED)

        return lanes(lanes, other), build

    @overload(symbol, jit_options={"forceinline": True})
    def _for_lanes(left, right):  # type: ignore[no-untyped-def]  # must match the lambda's
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
