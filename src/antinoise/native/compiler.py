"""How sample-rate code is compiled, and how it is cached between runs."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},  # sums vectorise, and checks for NaN survive
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels never allocate, so they need not count references at each sample
}
_PIECE_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_KERNEL_FOLDERS = ("native", "control/loop", "simulation/air")


def inlined(function: Function) -> Function:
    """A piece of a kernel. It can be called from compiled code only."""
    return cast(Function, numba.njit(function, forceinline=True, **_PIECE_OPTIONS))


def subroutine(function: Function) -> Function:
    """Like `inlined`, for a piece too long to be worth compiling again at each call."""
    return cast(Function, numba.njit(function, **_PIECE_OPTIONS))


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls, cached on disk."""
    # numba names the cache after the function, and would miss a change in a piece from another file.
    function.__qualname__ += f"_{_source_digest():08x}"
    compiled: Any = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no writable cache folder: compile at each start instead
        compiled._cache = _QuickCache(function)
    return compiled


def entry_point(compiled: Any, *arguments: Any) -> Callable[..., Any]:
    """The machine code for arguments like these. It skips the type checks, which cost more than a sample."""
    return compiled.compile(tuple(map(numba.typeof, arguments)))


@cache
def _source_digest() -> int:
    package = Path(__file__).parents[1]
    files = sorted(file for folder in _KERNEL_FOLDERS for file in (package / folder).glob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


class _QuickCache(caching.FunctionCache):
    """numba sets up its whole compiler before it reads the cache: 0.3 s that these kernels do not need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # a file that a crash emptied or cut short; unpickling fails in many ways
            self.flush()
            return None


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("antinoise"):
            self.said = True
            logging.getLogger("antinoise").info("Compiling the sample loop; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
