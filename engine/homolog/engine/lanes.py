"""SIMD vectors for numba, whose optimiser does not find them in stencils and trees. LLVM fits them to any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

_INT = ir.IntType(32)
_FLAGS = ("contract", "reassoc", "nsz")


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = _intrinsic(prefer_literal=True)(definition)
    return compiled


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(picks)), picks))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: Lanes) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(lanes).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` values from a contiguous array, at a flat index."""
    lanes = Lanes(array.dtype, count.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=4)

    return lanes(array, types.intp, count), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], lanes), align=4)

    return types.none(array, types.intp, lanes), build


@intrinsic
def zeros(_: Any, like: Any, count: Any) -> Any:
    lanes = Lanes(like.dtype, count.literal_value)
    return lanes(like, count), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return lanes.dtype(lanes, types.intp), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def any_lane(_: Any, lanes: Any) -> Any:
    """Whether any is not zero."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], ir.Constant(values[0].type, None))
        bits = ir.IntType(lanes.count)
        return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))

    return types.boolean(lanes), build


@intrinsic
def with_lane(_: Any, lanes: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return lanes(lanes, types.intp, lanes.dtype), build


@intrinsic
def outer(_: Any, rows: Any, columns: Any) -> Any:
    """The 16 products of two vectors of 4, by rows."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        repeated = _shuffle(builder, values[0], [k // 4 for k in range(16)])
        return builder.fmul(repeated, _shuffle(builder, values[1], [k % 4 for k in range(16)]), flags=_FLAGS)

    return Lanes(rows.dtype, 16)(rows, columns), build


@intrinsic
def fold(_: Any, rows: Any, block: Any) -> Any:
    """The adjoint of `outer`: a vector of 4 times a 4 x 4 block."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = builder.fmul(_shuffle(builder, values[0], [k // 4 for k in range(16)]), values[1], flags=_FLAGS)
        for half in (8, 4):
            low, high = (_shuffle(builder, total, list(range(start, start + half))) for start in (0, half))
            total = builder.fadd(low, high, flags=_FLAGS)
        return total

    return rows(rows, block), build


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda context, builder, signature, values: builder.select(
        builder.fcmp_ordered(">", *values), *values
    )


def _lane_by_lane(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Between two vectors, or a vector and a number."""

    @intrinsic
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a, b = values
            if other != lanes:
                b = _shuffle(builder, builder.insert_element(a, b, _INT(0)), [0] * lanes.count)
            return getattr(builder, instruction)(a, b, flags=_FLAGS)

        return lanes(lanes, lanes if other == lanes else lanes.dtype), build

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None)


_lane_by_lane(operator.add, "fadd")
_lane_by_lane(operator.mul, "fmul")
