"""Fields that hold one of several kinds of part, and calls that go to the routines of the kind held.

Under numba such a call goes through a table that the part points to, so a kind is compiled only when one is
made. The translator to C knows which kind each field holds, and calls its routine by name.
"""

import ctypes
from collections.abc import Callable
from copy import copy
from functools import cache, cached_property
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils

from antinoise.native.compiler import Routine, compiled, exact
from antinoise.native.parts import Part


class Abstract(Part):
    """A field that is declared as a subclass of this may hold any subclass of that."""

    header = (("_table", ctypes.c_void_p),)

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        part = super().__new__(cls)  # copies and pickles come this way too, so no address is ever stored
        part._struct._table = ctypes.addressof(_table(cast(Any, cls)))
        return part


class Virtual(Routine):
    """A routine that each kind of its first argument may replace. Its own body serves those that do not."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, inline=True)
        self._callees = []  # they are loaded when a part is made
        self.owner = next(iter(self.kinds.values()))
        self.routines = {self.owner: Routine(function, inline=False)}
        self._place = len(_virtuals(self.owner))
        _VIRTUALS.append(self)

    def routine_for(self, kind: type) -> Routine:
        return next(self.routines[each] for each in kind.__mro__ if each in self.routines)

    @cached_property
    def numba_type(self) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            result, *parameters = map(context.get_value_type, (signature.return_type, *signature.args))
            entries = ir.FunctionType(result, parameters).as_pointer().as_pointer()
            table = builder.load(builder.bitcast(arguments[0], entries.as_pointer()))
            code = builder.load(builder.gep(table, [ir.IntType(32)(self._place)]))
            usual = next((routine for routine in self.routines.values() if routine.inline), None)
            if usual is None:
                return builder.call(code, arguments)
            with builder.if_else(cgutils.is_null(builder, code), likely=True) as (absent, present):
                with absent:
                    usual.lowering(context, builder, usual.signature, arguments)
                with present:
                    builder.call(code, arguments)
            return context.get_dummy_value()

        return self._called_by(emit)

    def __call__(self, part: Any, *arguments: Any) -> Any:
        return self.routine_for(type(part))(part, *arguments)


_VIRTUALS: list[Virtual] = []


def _virtuals(kind: type) -> list[Virtual]:
    return [each for each in _VIRTUALS if issubclass(kind, each.owner)]


@cache
def _table(kind: type) -> Any:
    routines = (each.routine_for(kind) for each in _virtuals(kind))
    addresses = [0 if routine.inline else routine.address for routine in routines]
    return (ctypes.c_size_t * len(addresses))(*addresses)


def signature_of(declared: Callable[..., Any]) -> Any:
    """For `numba.cfunc`, to make what `replace` takes."""
    return cast(Virtual, declared).signature


def replace(part: Abstract, declared: Callable[..., Any], address: int) -> None:
    """Send one part's calls to other machine code. That is lost in a copy, and has no C."""
    table = vars(part)["_table"] = copy(_table(cast(Any, type(part))))
    table[cast(Virtual, declared)._place] = address
    part._struct._table = ctypes.addressof(table)  # type: ignore[attr-defined]


def virtual[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare these beside the `Abstract` class that is their first parameter."""
    return cast(Function, Virtual(function))


def implements[Function: Callable[..., Any]](
    declared: Callable[..., Any], *, usual: bool = False
) -> Callable[[Function], Function]:
    """Like `compiled`, for what a `virtual` routine does for the kind that is this one's first parameter.

    One kind's may be the `usual` one, which is inlined wherever the call is made, and `exact` so that all
    its copies round alike. It must return nothing, and call only inlined routines.
    """

    def register(function: Function) -> Function:
        routine: Any = (exact if usual else compiled)(function)
        kind, *rest = routine.kinds.values()
        if rest != list(cast(Virtual, declared).kinds.values())[1:]:
            raise TypeError(f"{function.__name__} must take and return what {declared.__name__} does")
        cast(Virtual, declared).routines[kind] = routine
        return cast(Function, routine)

    return register
