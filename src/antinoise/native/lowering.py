"""How numba sees parts and arrays: as bare pointers, with nothing to allocate or to count."""

import operator
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import models

from antinoise.native.parts import Double, Doubles, Floats, Part, Rows, Wide, Words, is_number

api: Any = extending  # its stubs know too little of the decorators

_INTEGER, _FLOAT, _BYTE = ir.IntType(64), ir.FloatType(), ir.IntType(8)
_ROWS = ir.LiteralStructType([_FLOAT.as_pointer(), _INTEGER, _INTEGER])
_COMPILED_FOLDERS = ("native", "dsp", "control", "simulation/air")


def _source_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(file for folder in _COMPILED_FOLDERS for file in (package / folder).rglob("*.py"))
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


# numba's cache watches a function's own file only. It is keyed by the arguments' types, though, so with
# this in their names a change to any compiled source is a miss.
_DIGEST = _source_digest()


class FloatsType(types.Type):
    """Also Words and Doubles."""

    def __init__(self, element: Any, stored: Any) -> None:
        self.element, self.stored = element, stored
        super().__init__(f"{element}s_{_DIGEST}")


class RowsType(types.Type):
    pass


class PartType(types.Type):
    def __init__(self, part: type[Part]) -> None:
        self.part = part
        super().__init__(f"{part.__module__}.{part.__name__}_{_DIGEST}")

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        """A struct starts with the fields of its class's base."""
        return Conversion.safe if isinstance(other, PartType) and issubclass(self.part, other.part) else None


floats, rows = FloatsType(types.float32, _FLOAT), RowsType(f"rows_{_DIGEST}")
_ANNOTATED = {
    Floats: floats,
    Rows: rows,
    Words: FloatsType(types.int32, ir.IntType(32)),
    Doubles: FloatsType(types.float64, ir.DoubleType()),
    Wide: types.int64,
    Double: types.float64,
}


@cache
def numba_type(kind: Any) -> Any:
    """For an annotation."""
    if kind is None:
        return types.none
    if is_number(kind):
        return {float: types.float32, bool: types.boolean}.get(kind, types.int64)
    if kind in _ANNOTATED:
        return _ANNOTATED[kind]
    return PartType(kind) if isinstance(kind, type) else kind.__metadata__[0]


def register_value(kind: type, layout: Any) -> None:
    """Hold values of a numba type in one LLVM value, of the type that `layout` gives for it."""
    api.register_model(kind)(lambda manager, own: models.PrimitiveModel(manager, own, layout(own)))


register_value(FloatsType, lambda own: own.stored.as_pointer())
register_value(RowsType, lambda _: _ROWS)
register_value(PartType, lambda _: _BYTE.as_pointer())
api.lower_cast(PartType, PartType)(lambda context, builder, given, wanted, part: part)


def _unboxed(unboxer: Any, value: Any, name: str) -> Any:
    """An attribute. Its name is made a Python string only once, since that takes as long as a sample."""
    builder, python = unboxer.builder, unboxer.pyapi
    key = cgutils.add_global_variable(builder.module, python.pyobj, f"key.{name}")
    key.initializer, key.linkage = python.pyobj(None), "internal"
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(key))):
        text = unboxer.context.insert_const_string(builder.module, name)
        kind = ir.FunctionType(python.pyobj, [text.type])
        intern = cgutils.get_or_insert_function(builder.module, kind, "PyUnicode_InternFromString")
        builder.store(builder.call(intern, [text]), key)
    attribute = python.object_getattr(value, builder.load(key))
    number = python.long_as_longlong(attribute)
    python.decref(attribute)
    return number


@api.unbox(FloatsType)
@api.unbox(PartType)
def _unbox_pointer(kind: Any, value: Any, unboxer: Any) -> Any:
    pointer = unboxer.context.get_value_type(kind)
    return api.NativeValue(unboxer.builder.inttoptr(_unboxed(unboxer, value, "address"), pointer))


@api.unbox(RowsType)
def _unbox_rows(kind: Any, value: Any, unboxer: Any) -> Any:
    first = _unbox_pointer(floats, value, unboxer).value
    sizes = (_unboxed(unboxer, value, name) for name in ("count", "length"))
    return api.NativeValue(cgutils.pack_struct(unboxer.builder, [first, *sizes]))


@api.intrinsic
def pointer(typing: Any, values: Any) -> Any:
    """Floats as `numba.carray` takes them, for code that is outside the subset."""
    return types.CPointer(types.float32)(floats), lambda context, builder, signature, arguments: arguments[0]


def apart(access: Any, memory: str = "arrays") -> Any:
    """Tell LLVM that a load or a store cannot overlap one of another `memory`: a field's name, or arrays.

    Otherwise each store to an array would make it read every field again.
    """
    node = access.module.add_metadata
    kind = node([memory, node(["parts"]), _INTEGER(0)])
    access.set_metadata("tbaa", node([kind, kind, _INTEGER(0)]))
    return access


# ---- Fields


@api.infer_getattr
class _Fields(AttributeTemplate):
    key = PartType

    def generic_resolve(self, owner: PartType, name: str) -> Any:  # type: ignore[override]
        return numba_type(owner.part.fields[name].kind) if name in owner.part.fields else None


def _field(context: Any, builder: Any, owner: PartType, part: Any, name: str) -> tuple[Any, Any]:
    kind = numba_type(owner.part.fields[name].kind)
    at = builder.gep(part, [_INTEGER(getattr(owner.part.struct, name).offset)], inbounds=True)
    return kind, builder.bitcast(at, context.get_data_type(kind).as_pointer())


def known_value(module: Any, name: str, value: int) -> Any:
    """The constant that stands for the final fields of this name, unless it is -1.

    When modules are linked, one with a value overrides those without, so it reaches all inlined routines.
    """
    constant = module.globals.get(f"known.{name}") or ir.GlobalVariable(module, _INTEGER, f"known.{name}")
    if constant.initializer is None or value >= 0:
        constant.initializer, constant.global_constant = _INTEGER(int(value)), True
        constant.linkage = "weak_odr" if value >= 0 else "linkonce_odr"
    return constant


@api.lower_getattr_generic(PartType)
def _read(context: Any, builder: Any, owner: PartType, part: Any, name: str) -> Any:
    kind, at = _field(context, builder, owner, part, name)
    field = owner.part.fields[name]

    def load(pointer: Any) -> Any:
        value = apart(builder.load(pointer), f".{name}")
        if field.final or not is_number(field.kind):  # so it is read once, and not after every store
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if kind == rows:
        return cgutils.pack_struct(builder, [load(cgutils.gep_inbounds(builder, at, 0, i)) for i in range(3)])
    value = load(at)
    if field.final and field.kind in (int, bool):
        known = builder.load(known_value(builder.module, name, -1))
        value = builder.select(
            builder.icmp_signed("<", known, known.type(0)), value, builder.trunc(known, value.type)
        )
    return context.data_model_manager[kind].from_data(builder, value)


@api.lower_setattr_generic(PartType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    owner, given = signature.args
    if owner.part.fields[name].final or not is_number(owner.part.fields[name].kind):
        raise TypeError(f"compiled code cannot assign to {owner.part.__name__}.{name}")
    kind, at = _field(context, builder, owner, arguments[0], name)
    value = context.cast(builder, arguments[1], given, kind)
    apart(builder.store(context.data_model_manager[kind].as_data(builder, value), at), f".{name}")


@api.infer_getattr
class _Shape(AttributeTemplate):
    key = RowsType

    def resolve_shape(self, _: RowsType) -> Any:
        return types.UniTuple(types.int64, 2)


@api.lower_getattr(RowsType, "shape")
def _shape(context: Any, builder: Any, _: RowsType, value: Any) -> Any:
    return cgutils.pack_array(builder, [builder.extract_value(value, i) for i in (1, 2)])


@api.type_callable(len)
def _len_type(_: Any) -> Any:
    return lambda value: types.int64 if value == rows else None


@api.lower_builtin(len, RowsType)
def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


# ---- Indexing


@api.type_callable(operator.getitem)
def _item_type(_: Any) -> Any:
    def typer(array: Any, index: Any) -> Any:
        if isinstance(array, FloatsType | RowsType) and isinstance(index, types.SliceType):
            return array
        if isinstance(array, FloatsType | RowsType) and isinstance(index, types.Integer):
            return array.element if isinstance(array, FloatsType) else floats
        return None

    return typer


@api.type_callable(operator.setitem)
def _store_type(_: Any) -> Any:
    return lambda array, index, value: types.none if isinstance(array, FloatsType) else None


def _index(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[1]
    if isinstance(kind, types.SliceType):
        return context.make_helper(builder, kind, arguments[1]).start
    return context.cast(builder, arguments[1], kind, types.int64)


@api.lower_builtin(operator.getitem, FloatsType, types.Integer)
@api.lower_builtin(operator.getitem, FloatsType, types.SliceType)
def _floats_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    at = builder.gep(arguments[0], [_index(context, builder, signature, arguments)], inbounds=True)
    return at if isinstance(signature.return_type, FloatsType) else apart(builder.load(at))


@api.lower_builtin(operator.setitem, FloatsType, types.Integer, types.Number)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    at = builder.gep(arguments[0], [_index(context, builder, signature, arguments)], inbounds=True)
    apart(
        builder.store(context.cast(builder, arguments[2], signature.args[2], signature.args[0].element), at)
    )
    return context.get_dummy_value()


@api.lower_builtin(operator.getitem, RowsType, types.Integer)
@api.lower_builtin(operator.getitem, RowsType, types.SliceType)
def _rows_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, count, length = (builder.extract_value(arguments[0], i) for i in range(3))
    start = _index(context, builder, signature, arguments)
    row = builder.gep(first, [builder.mul(start, length)], inbounds=True)
    if signature.return_type == floats:
        return row
    stop = context.make_helper(builder, signature.args[1], arguments[1]).stop
    stop = builder.select(builder.icmp_signed("<", stop, count), stop, count)
    return cgutils.pack_struct(builder, [row, builder.sub(stop, start), length])
