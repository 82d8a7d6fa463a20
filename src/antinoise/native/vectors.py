"""A vector of `LANES` floats that lives in registers.

numba vectorises a loop along one index only, and filtering written that way waits on memory. With
this type a kernel keeps a whole block of outputs in registers, and runs at the multiplier's pace.
LLVM splits it into whatever the processor has: SSE, AVX, AVX-512 or NEON.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs do not drop the typing context from the signature

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType(name="vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def address(typing: Any, array: Any, index: Any) -> Any:
    """A pointer to ``array[index]``. It can be indexed in turn, and nothing checks its bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True)
        indices = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
        opened = context.make_array(array)(context, builder, arguments[0])
        return cgutils.get_item_pointer(context, builder, array, opened, indices)

    return types.CPointer(array.dtype)(array, index), emit


def _vector_at(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, pointer: Any, offset: Any) -> Any:
    """``pointer[offset : offset + LANES]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_vector_at(builder, *arguments), align=4, typ=_VECTOR)

    return vector(types.CPointer(types.float32), types.intp), emit


@intrinsic
def store(typing: Any, pointer: Any, offset: Any, values: Any) -> Any:
    """``pointer[offset : offset + LANES] = values``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _vector_at(builder, *arguments[:2]), align=4)
        return context.get_dummy_value()

    return types.none(types.CPointer(types.float32), types.intp, vector), emit


@intrinsic
def zeros(typing: Any) -> Any:
    return vector(), lambda *_: _VECTOR(None)


@intrinsic
def add_product(typing: Any, total: Any, scale: Any, values: Any) -> Any:
    """``total + scale * values``, for a scalar `scale`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = ir.IntType(32)
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[1], lane(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(lane, LANES)(None))
        product = builder.fmul(scales, arguments[2], flags=("contract",))
        return builder.fadd(arguments[0], product, flags=("contract",))

    return vector(vector, types.float32, vector), emit
