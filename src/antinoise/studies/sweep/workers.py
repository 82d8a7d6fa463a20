"""Running cases on local processes or on a Dask cluster. Both are plain executors, so the code is one."""

import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import loky

from antinoise import limits
from antinoise.errors import InputError
from antinoise.studies.sweep.case import Case, Row, failure, run_case

MOST_WORKERS = 1_024
# The cases fill the cores already; threads within each would only get in the way.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_CONNECT_S = 10
_RECHECK_S = 2  # how soon a new worker, or a lost scheduler or parent, is noticed


class Pool(NamedTuple):
    executor: Callable[[], Executor]  # a working one, even after a worker has died
    size: Callable[[], int]  # how many cases can run at once, now
    death: type[Exception]  # what a case raises when its worker dies


def open_pool(workers: int | None, scheduler: str | None, cases: int) -> AbstractContextManager[Pool]:
    if scheduler is not None:
        if workers is not None:
            raise InputError("a cluster has its own workers; give either the workers or the scheduler")
        return _cluster(scheduler)
    count = loky.cpu_count() if workers is None else workers
    return _local(max(1, min(cases, limits.whole_number(count, "the number of workers", 1, MOST_WORKERS))))


def run_cases(cases: Sequence[Case], pool: Pool) -> Iterator[tuple[Case, Row]]:
    """Yield each case with its row, as it ends."""
    lost = yield from _attempt(cases, pool, len(cases))
    # A death takes innocent cases with it. Run one at a time, only the cause is lost again.
    for case in (yield from _attempt(lost, pool, 1)):
        yield case, failure("its worker died, perhaps for lack of memory")


def _attempt(cases: Sequence[Case], pool: Pool, most: int) -> Generator[tuple[Case, Row], None, list[Case]]:
    """Few cases are handed out ahead, since each carries its noise. Returns those whose worker died."""
    waiting, running, lost = deque(cases), dict[Future[Row], Case](), []
    while waiting or running:
        at_once = min(most, 2 * max(1, pool.size()))
        for _ in range(min(len(waiting), at_once - len(running))):
            case = waiting.popleft()
            try:
                running[pool.executor().submit(partial(run_case, case))] = case
            except pool.death:
                lost.append(case)
        for future in wait(running, _RECHECK_S, FIRST_COMPLETED).done:
            case = running.pop(future)
            try:
                row = future.result()
            except pool.death:
                lost.append(case)
                continue
            except CancelledError:
                raise
            except Exception as error:  # it could not be sent, or the worker lacks a module
                row = failure(f"{type(error).__name__}: {error}")
            yield case, row
    return lost


@contextmanager
def _local(count: int) -> Iterator[Pool]:
    executor = partial(loky.get_reusable_executor, count, env=_ONE_THREAD, initializer=_follow_parent)
    try:
        yield Pool(executor, lambda: count, BrokenExecutor)
    finally:
        executor().shutdown(kill_workers=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to the sweep, and does not outlive a sweep that is killed."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(_RECHECK_S)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    if not find_spec("distributed"):
        raise InputError("a scheduler needs Dask; in antinoise's clone, run pip install '.[cluster]'")
    import dask
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error}); check the address") from None
    # A noise travels inside its task, so that a dying worker cannot take the only copy with it.
    large_tasks = dask.config.set({"distributed.admin.large-graph-warning-threshold": "8GB"})
    with large_tasks, _muted("distributed.client"), _muted("tornado.application"), client:
        if not client.nthreads():
            logging.getLogger("antinoise").warning("%s has no workers yet; waiting for one.", address)
        executor = client.get_executor(pure=False)
        try:
            yield Pool(lambda: executor, lambda: sum(client.nthreads().values()), KilledWorker)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"{address}: the scheduler went away; start it, and repeat the sweep") from None


@contextmanager
def _muted(name: str) -> Iterator[None]:
    """Dask logs a traceback for each task that a lost scheduler held."""
    logger = logging.getLogger(name)
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before
