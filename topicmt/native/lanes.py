"""Eight float32 values as one, for loops too short for the compiler to vectorise well.

Lanes add, subtract and multiply, with each other and with a number on the right. The order of every sum is
fixed, so results do not depend on the processor's vector width.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from topicmt.native.intrinsics import element_pointer
from topicmt.native.jit import Array, inline

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("topicmt.Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(element_pointer(context, builder, array_type, array, index), _VECTOR.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(cgutils.int32_t, LANES), order))


@intrinsic
def spread(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), arguments[0], cgutils.int32_t(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _lanes(types.float32), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4, typ=_VECTOR)

    return (_lanes(array, types.int64), generate) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return (types.void(array, types.int64, _lanes), generate) if array.dtype == types.float32 else None


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for step in (4, 2, 1):
            vector = builder.fadd(
                vector, _shuffle(builder, vector, vector, [lane ^ step for lane in range(LANES)])
            )
        return builder.extract_element(vector, cgutils.int32_t(0))

    return types.float32(_lanes), generate


@intrinsic
def above(_: Any, lanes: Any, limits: Any) -> Any:
    """A bit for each lane that exceeds its limit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), generate


@intrinsic
def where_positive(_: Any, tests: Any, lanes: Any) -> Any:
    """Each lane whose test is above 0, and 0 for the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(_VECTOR, [0.0] * LANES)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[1], zeros)

    return _lanes(_lanes, _lanes), generate


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v8f32"), arguments
        )

    return _lanes(_lanes), generate


@intrinsic
def _transpose_block(_: Any, source: Any, start: Any, step: Any, target: Any, to: Any, to_step: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row_addresses(array_type: Any, array: Any, first: Any, stride: Any) -> list[Any]:
            starts = (builder.add(first, builder.mul(stride, stride.type(row))) for row in range(LANES))
            return [_address(context, builder, array_type, array, at) for at in starts]

        rows = [builder.load(at, align=4, typ=_VECTOR) for at in row_addresses(source, *arguments[:3])]
        half = LANES // 2
        zips = [[first + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for first in (0, half)]
        for _ in range(3):  # three perfect shuffles of 64 values swap row and column
            rows = [
                _shuffle(builder, rows[at], rows[at + half], order) for at in range(half) for order in zips
            ]
        for row, at in zip(rows, row_addresses(target, *arguments[3:]), strict=True):
            builder.store(row, at, align=4)

    return types.void(source, types.int64, types.int64, target, types.int64, types.int64), generate


@inline
def transpose(
    source: Array, source_width: int, rows: int, columns: int, target: Array, target_width: int
) -> None:
    """Works in whole blocks, so it reads and writes up to LANES - 1 rows and columns too many."""
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            _transpose_block(
                source,
                row * source_width + column,
                source_width,
                target,
                column * target_width + row,
                target_width,
            )


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    @overload(operation, strict=False, jit_options={"forceinline": True})
    def implement(left: Any, right: Any) -> Any:
        if left != _lanes:
            return None
        if right == _lanes:
            return lambda left, right: apply(left, right)
        return lambda left, right: apply(left, spread(right))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
