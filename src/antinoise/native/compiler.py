"""Compiling a function for the types that its annotations name, and caching the result between runs."""

import dis
import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, update_wrapper
from types import FunctionType, ModuleType
from typing import Any, cast, get_type_hints

import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core import errors, event
from numba.core.typing.templates import make_concrete_template
from numba.extending import typeof_impl

from antinoise.native.lowering import api, numba_type
from antinoise.native.parts import Part, RowsStruct
from antinoise.native.pipeline import Pipeline, fragment, per_sample_pipeline

OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},  # sums vectorise, and checks for NaN survive
    "error_model": "numpy",
}
_SUBSET_OPTIONS: dict[str, Any] = OPTIONS | {"no_rewrites": True}  # numba's rewrites are for NumPy's arrays
# The final fields that a version of a routine is compiled for, by name. Each version takes seconds to make.
_ONE_CHANNEL = dict.fromkeys(("references", "speakers", "microphones", "count", "inputs", "outputs"), 1)
_ONE_CHANNEL |= dict.fromkeys(("branched", "internal", "mapped"), 0)
_SWITCHES = ("limited", "centred")


class Routine:
    """A function in the subset. It is compiled when it is first called, from Python or from another.

    Routines call one another by name, as C functions do. Left to itself, numba would compile a routine
    again into each caller, and into each caller of that, which takes three times as long in all.
    """

    def __init__(
        self, function: Callable[..., Any], inline: bool, pipeline: type[Pipeline] = Pipeline
    ) -> None:
        self.function, self.inline, self.options = function, inline, _SUBSET_OPTIONS
        self._compiling: dict[str, Any] = _SUBSET_OPTIONS | {"pipeline_class": pipeline}
        update_wrapper(self, function)

    @cached_property
    def kinds(self) -> dict[str, Any]:
        """Each parameter's annotation, and that of "return"."""
        hints = get_type_hints(self.function, include_extras=True)
        return hints | {"return": None} if hints["return"] is type(None) else hints

    @property
    def signature(self) -> Any:
        # Between routines a truth value is an integer, on whose width both sides agree.
        *parameters, result = (numba_type(int if kind is bool else kind) for kind in self.kinds.values())
        return result(*parameters)

    @cached_property
    def _callees(self) -> list[Any]:
        """Their machine code, which must be loaded before this routine's."""
        routines, last = [], None
        for op in dis.get_instructions(self.function):
            if op.opname == "LOAD_GLOBAL":
                last = self.function.__globals__.get(op.argval)
            else:
                last = (
                    getattr(last, op.argval)
                    if isinstance(last, ModuleType) and op.opcode in dis.hasname
                    else None
                )
            routines += [last] if isinstance(last, Routine) else []
        return [routine._callees if routine.inline else routine._linked for routine in routines]

    @cached_property
    def _linked(self) -> Any:
        assert self._callees is not None
        code = _cached(
            lambda cache: numba.cfunc(self.signature, cache=cache, **self._compiling)(self.function),
            self.function,
        )
        add_symbol(self._symbol, code.address)
        return code

    @property
    def address(self) -> int:
        """Of its machine code, as other routines call it."""
        return self._linked.address

    @property
    def _symbol(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}".replace(".", "_")

    @cached_property
    def numba_type(self) -> Any:
        if not self.inline:
            return types.ExternalFunction(self._symbol, self.signature)
        return self._called_by(self.lowering)

    @cached_property
    def lowering(self) -> Callable[..., Any]:
        """What lowers a call into a copy of its body."""
        return fragment(self.function, self.signature, self.options)

    def _called_by(self, emit: Callable[..., Any]) -> Any:
        """The type of a function whose calls `emit` lowers."""
        signature, name = self.signature, lambda: None  # one function may serve several routines
        api.lower_builtin(name, *signature.args)(emit)
        return types.Function(make_concrete_template(self._symbol, name, [signature]))

    @cached_property
    def entry(self) -> Callable[..., Any]:
        """As Python calls it. It checks no types, which would cost more than a sample does."""
        assert self._callees is not None
        # This is not the same key in the cache as `_linked`.
        return cached_code(self.function, self.signature.args, self._compiling | {"no_cfunc_wrapper": True})

    def __call__(self, *arguments: Any) -> Any:
        pairs = zip(arguments, self.kinds.values(), strict=False)
        return self.entry(*(RowsStruct.of(a, kind) if isinstance(a, np.ndarray) else a for a, kind in pairs))


typeof_impl.register(Routine)(lambda routine, context: routine.numba_type)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, Routine(function, inline=False))


def per_sample[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `compiled`, where loops run over a few channels: to unroll or vectorise them would only cost."""
    return cast(Function, Routine(function, inline=False, pipeline=per_sample_pipeline({})))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `compiled`, for a function that is short or runs at every sample."""
    return cast(Function, Routine(function, inline=True))


def exact[Function: Callable[..., Any]](function: Function, **kinds: Any) -> Function:
    """Like `inlined`, but each operation is rounded as it is written. For other routines to call.

    `kinds` replace annotations, and `result` that of the result, so that one function serves two precisions.
    """
    routine = Routine(function, inline=True)
    routine.options = _SUBSET_OPTIONS | {"fastmath": False}
    routine.kinds |= {"return" if name == "result" else name: kind for name, kind in kinds.items()}
    return cast(Function, routine)


def entry(function: Callable[..., Any], *parts: Part) -> Callable[..., Any]:
    """The machine code of a compiled function that takes parts and numbers only.

    Given the `parts` that it will work on, it may be a version for one channel, with no loops over them.
    """
    routine: Any = function
    return (_best_for(routine, *(part.final_numbers for part in parts)) if parts else routine).entry


@lru_cache(maxsize=16)
def _best_for(routine: Routine, *numbers: frozenset[tuple[str, Any]]) -> Routine:
    finals = frozenset().union(*numbers)
    known = _ONE_CHANNEL | {name: value for name, value in finals if name in _SWITCHES}
    fits = all(known.get(name, value) == value for name, value in finals)
    return _version(routine, tuple(sorted(known.items()))) if fits else routine


@cache
def _version(routine: Routine, known: tuple[tuple[str, int], ...]) -> Routine:
    original: Any = routine.function
    function = update_wrapper(FunctionType(original.__code__, original.__globals__), original)
    function.__qualname__ += "_" + "".join(str(int(value)) for _, value in known)  # its name in the cache
    return Routine(function, inline=False, pipeline=per_sample_pipeline(dict(known)))


def cached_code(
    function: Callable[..., Any], signature: Any, options: dict[str, Any] = OPTIONS
) -> Callable[..., Any]:
    """Machine code that Python can call, from the cache on disk if it is there."""
    return _cached(lambda cache: numba.njit(function, cache=cache, **options).compile(signature), function)


def _cached(build: Callable[[bool], Any], function: Callable[..., Any]) -> Any:
    collecting = gc.isenabled()
    gc.disable()  # it would walk numba's own objects again and again, for a tenth of the time
    try:
        return build(True)
    except errors.NumbaError:
        raise
    except Exception:  # no folder can be written, or a crash has left a cache file empty or cut short
        with suppress(RuntimeError, OSError):
            numba.njit(function, cache=True).recompile()  # which empties its cache
            return build(True)
        return build(False)
    finally:
        if collecting:
            gc.enable()


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].__module__ or ""  # a function made by `eval` has none
        if not self.said and module.startswith("antinoise"):
            self.said = True
            logging.getLogger("antinoise").info("Compiling the controllers; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
