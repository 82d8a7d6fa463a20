"""Vectors of floats that live in registers, with the arithmetic operators.

numba vectorises few loops by itself, and filtering written for it waits on memory. With this type a
routine keeps a whole block of values in registers. LLVM splits it into whatever the processor has: SSE,
AVX, AVX-512 or NEON. In C a vector is one float, and `LANES` and `BLOCK` are 1.
"""

import operator
from typing import Annotated, Any, Final

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from antinoise.native.lowering import apart, api, floats, register_value

BLOCK: Final = 32  # for blocks of samples
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
# One of the processor's registers, for whole arrays, whose lengths are multiples of 16. More would spill.
LANES: Final = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
SPAN: Final = 2 * LANES


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"vector{width}")


register_value(_VectorType, lambda kind: ir.VectorType(ir.FloatType(), kind.width))
Vector = Annotated[Any, _VectorType(LANES)]
Span = Annotated[Any, _VectorType(SPAN)]
_FLAGS = ("contract",)  # reordered, sums that are kept apart would wait on one another


def _loader(width: int) -> Any:
    def load(typing: Any, values: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            first = builder.gep(arguments[0], [arguments[1]], inbounds=True)
            return apart(builder.load(builder.bitcast(first, vector.as_pointer()), align=4))

        return _VectorType(width)(floats, types.int64), emit

    return api.intrinsic(load)


def _widen(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """A number in every lane. A vector stays as it is."""
    if kind == wanted:
        return value
    lane = ir.IntType(32)
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float32), lane(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(lane, wanted.width)(None))


def _repeater(width: int) -> Any:
    def repeat(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _widen(context, builder, arguments[0], types.float32, signature.return_type)

        return _VectorType(width)(types.float32), emit

    return api.intrinsic(repeat)


load, load_block, load_span = map(_loader, (LANES, BLOCK, SPAN))  # (values, at): ``values[at : at + width]``
repeat, repeat_block, repeat_span = map(_repeater, (LANES, BLOCK, SPAN))  # (value): in every lane


@api.intrinsic
def store(typing: Any, values: Any, at: Any, vector: Any) -> Any:
    """``values[at : at + width] = vector``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(arguments[0], [arguments[1]], inbounds=True)
        apart(builder.store(arguments[2], builder.bitcast(first, arguments[2].type.as_pointer()), align=4))
        return context.get_dummy_value()

    return types.none(floats, types.int64, vector), emit


def _masked(builder: Any, access: str, values: Any, count: Any, vector: Any) -> Any:
    """LLVM's masked load or store of the first `count` lanes."""
    width, lane = vector.type.count, ir.IntType(32)
    counts = builder.insert_element(ir.VectorType(lane, width)(None), builder.trunc(count, lane), lane(0))
    counts = builder.shuffle_vector(counts, counts, counts.type(None))
    mask = builder.icmp_signed("<", counts.type(list(range(width))), counts)
    place = [builder.bitcast(values, vector.type.as_pointer()), lane(4), mask]
    result, arguments = (
        (vector.type, [*place, vector]) if access == "load" else (ir.VoidType(), [vector, *place])
    )
    kind = ir.FunctionType(result, [each.type for each in arguments])
    name = f"llvm.masked.{access}.v{width}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@api.intrinsic
def load_some(typing: Any, values: Any, count: Any) -> Any:
    """A block of ``values[:count]`` and then zeros. Nothing past those is read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = context.get_value_type(signature.return_type)(None)
        return _masked(builder, "load", arguments[0], arguments[1], zeros)

    return _VectorType(BLOCK)(floats, types.int64), emit


@api.intrinsic
def store_some(typing: Any, values: Any, count: Any, vector: Any) -> Any:
    """``values[:count] = vector[:count]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _masked(builder, "store", *arguments)
        return context.get_dummy_value()

    return types.none(floats, types.int64, vector), emit


@api.intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, width, lane = arguments[0], vector.width, ir.IntType(32)
        while width := width // 2:
            low, high = (ir.VectorType(lane, width)(list(range(at, at + width))) for at in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in (low, high)))
        return builder.extract_element(value, lane(0))

    return types.float32(vector), emit


@api.intrinsic(prefer_literal=True)
def slide(typing: Any, first: Any, second: Any, quarters: Any) -> Any:
    """The vector that starts a constant number of `quarters` into the first of two that are adjacent."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = [quarters.literal_value * first.width // 4 + i for i in range(first.width)]
        return builder.shuffle_vector(*arguments[:2], ir.VectorType(ir.IntType(32), first.width)(lanes))

    return first(first, second, quarters), emit


@api.intrinsic
def transpose_tile(typing: Any, out: Any, out_stride: Any, values: Any, stride: Any) -> Any:
    """``out[j * out_stride + i] = values[i * stride + j]``, for i and j below `LANES`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def rows(first: Any, step: Any) -> list[Any]:
            starts = (builder.gep(first, [builder.mul(step, step.type(i))]) for i in range(LANES))
            return [builder.bitcast(at, ir.VectorType(ir.FloatType(), LANES).as_pointer()) for at in starts]

        half, picks = LANES // 2, ir.VectorType(ir.IntType(32), LANES)
        zips = [picks([at + i // 2 + i % 2 * LANES for i in range(LANES)]) for at in (0, half)]
        tile = [builder.load(row, align=4) for row in rows(*arguments[2:])]
        for _ in range(half.bit_length()):  # each round of interleaving moves one bit of the index
            tile = [
                builder.shuffle_vector(tile[i], tile[i + half], pick) for i in range(half) for pick in zips
            ]
        for vector, row in zip(tile, rows(*arguments[:2]), strict=True):
            builder.store(vector, row, align=4)
        return context.get_dummy_value()

    return types.none(floats, types.int64, floats, types.int64), emit


def _operator(functions: tuple[Any, ...], instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _VectorType)), None)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        a, b = (_widen(context, builder, value, kind, signature.return_type) for value, kind in pairs)
        return getattr(builder, instruction)(a, b, flags=_FLAGS)

    for function in functions:
        api.type_callable(function)(lambda context: typer)
        for kinds in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
            api.lower_builtin(function, *kinds)(emit)


_operator((operator.add, operator.iadd), "fadd")
_operator((operator.sub, operator.isub), "fsub")
_operator((operator.mul, operator.imul), "fmul")
_operator((operator.truediv, operator.itruediv), "fdiv")
