"""State that compiled code works on: a C struct that Python can read, write, copy and pickle."""

import ctypes
import math
from enum import IntEnum
from functools import cached_property
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Final, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

# To compiled code, `floats[i]` is a value and `floats[i:]` a pointer. No index is negative or checked.
Floats = Annotated[NDArray[np.float32], "floats"]
# Likewise `rows[i]` is Floats, and `rows[a:b]` is Rows. `len(rows)` and `rows.shape[1]` are its size.
Rows = Annotated[NDArray[np.float32], "rows"]
# Like Floats, for 32-bit integers and for double precision.
Words = Annotated[NDArray[np.int32], "words"]
Doubles = Annotated[NDArray[np.float64], "doubles"]
# In C an `int` has 32 bits and a `float` is single. These have 64 bits, and are never fields.
Wide = Annotated[int, "wide"]
Double = Annotated[float, "double"]
ELEMENTS: dict[Any, Any] = {Floats: float, Words: int, Doubles: Double}
_DTYPES: dict[Any, Any] = {Words: np.int32, Doubles: np.float64}

_CACHE_LINE = 16  # floats


class Field(NamedTuple):
    kind: Any  # float, int, bool, an IntEnum, an array, or a Part
    final: bool  # compiled code never writes to it, nor to the array that it is


class RowsStruct(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("count", ctypes.c_int64), ("length", ctypes.c_int64))

    @classmethod
    def of(cls, array: NDArray[Any], kind: Any = None) -> RowsStruct:
        dtype = _DTYPES.get(kind, np.float32)
        if array.dtype != dtype or not array.flags.c_contiguous:
            raise TypeError(f"compiled code takes contiguous {dtype.__name__} arrays")
        return cls(array.ctypes.data, math.prod(array.shape[:-1]), array.shape[-1])


class Part:
    """Each annotation in a subclass is a field. Numbers start at zero.

    An array of more than two axes is Rows with its leading axes merged. Parts may be shared; arrays may not.
    """

    fields: ClassVar[dict[str, Field]]
    struct: ClassVar[Any]
    _finals: ClassVar[list[str]]
    header: ClassVar[tuple[Any, ...]] = ()  # what the struct holds before the fields

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        cls.fields = {
            name: Field(get_args(hint)[0], True) if get_origin(hint) is Final else Field(hint, False)
            for name, hint in hints.items()
            if get_origin(hint) is not ClassVar
        }
        cls._finals = [name for name, (kind, final) in cls.fields.items() if final and is_number(kind)]
        layout = [*cls.header, *((name, _storage(field.kind)) for name, field in cls.fields.items())]
        cls.struct = type(cls.__name__, (ctypes.Structure,), {"_fields_": layout})
        for name, (kind, _) in cls.fields.items():
            setattr(cls, name, _number(name, kind) if is_number(kind) else _reference(name, kind))

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        part = super().__new__(cls)
        struct = cls.struct()
        vars(part).update(_struct=struct, _held={}, address=ctypes.addressof(struct))
        return part

    @cached_property
    def final_numbers(self) -> frozenset[tuple[str, Any]]:
        """The name and value of each, here and in the parts that this one holds."""
        return frozenset((name, getattr(self, name)) for name in self._finals).union(
            *(part.final_numbers for part in vars(self)["_held"].values() if isinstance(part, Part))
        )

    def __getstate__(self) -> dict[str, Any]:
        """The fields that have a value."""
        return {name: value for name in self.fields if (value := getattr(self, name)) is not None}

    def __setstate__(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value = aligned(value) if value.dtype == np.float32 else value.copy()
            setattr(self, name, value)


def is_number(kind: Any) -> bool:
    return kind in (float, int, bool) or (isinstance(kind, type) and issubclass(kind, IntEnum))


def _storage(kind: Any) -> Any:
    if is_number(kind):
        return {float: ctypes.c_float, bool: ctypes.c_bool}.get(kind, ctypes.c_int64)
    return RowsStruct if kind is Rows else ctypes.c_void_p


def _number(name: str, kind: Any) -> property:
    read = attrgetter(f"_struct.{name}")
    return property(
        read if kind in (float, int, bool) else lambda part: kind(read(part)),
        lambda part, value: setattr(part._struct, name, kind(value)),
    )


def _reference(name: str, kind: Any) -> property:
    def point(part: Any, value: Any) -> None:
        part._held[name] = value
        target = value if isinstance(value, Part) else RowsStruct.of(value, kind)
        setattr(part._struct, name, target if kind is Rows else target.address)  # type: ignore[union-attr]

    return property(lambda part: part._held.get(name), point)


def zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    size = math.prod(shape)
    raw = np.zeros(size + _CACHE_LINE, np.float32)
    start = -raw.ctypes.data // raw.itemsize % _CACHE_LINE
    return raw[start : start + size].reshape(shape)


def aligned(values: ArrayLike) -> NDArray[np.float32]:
    """A copy in single precision that starts on a cache line."""
    copy = zeros(*np.shape(values))
    copy[...] = values
    return copy
