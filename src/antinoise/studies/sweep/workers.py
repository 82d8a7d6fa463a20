"""Running cases on local processes or on a Dask cluster. Both are plain executors, so the code is one."""

import logging
import math
import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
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
_PATIENCE_S = 60  # for a cluster that has lost its last worker to start another
_RECHECK_S = 2  # how soon a new worker, or a lost scheduler or parent, is noticed


class Pool(NamedTuple):
    submit: Callable[[Case], Future[Row]]  # it works even after a worker has died
    size: Callable[[], int]  # how many cases can run at once, now
    death: tuple[type[Exception], ...]  # what a case raises when its worker dies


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
                running[pool.submit(case)] = case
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
        yield Pool(lambda case: executor().submit(run_case, case), lambda: count, (BrokenExecutor,))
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
        executor = client.get_executor(pure=False)
        try:
            yield Pool(
                lambda case: executor.submit(partial(_run_once, case, f"antinoise-{uuid.uuid4().hex}")),
                _Threads(address, client.nthreads),
                (KilledWorker, BrokenExecutor),
            )
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"{address}: the scheduler went away; start it, and repeat the sweep") from None


def _run_once(case: Case, ticket: str) -> Row:
    """Dask would take a case that kills its worker to three more. The scheduler remembers that it began."""
    from distributed import Event

    begun = Event(ticket)
    if begun.is_set():
        raise BrokenExecutor
    begun.set()
    row = run_case(case)
    begun.clear()
    return row


class _Threads:
    """Counts a cluster's threads. It waits for the first for ever, since that may be in a job queue."""

    def __init__(self, address: str, by_worker: Callable[[], dict[str, int]]) -> None:
        self._address, self._by_worker = address, by_worker
        self._count, self._deadline = 1, math.inf
        self._started = False

    def __call__(self) -> int:
        before, self._count = self._count, sum(self._by_worker().values())
        if self._count:
            self._started, self._deadline = True, math.inf
        elif before:
            self._deadline = time.monotonic() + _PATIENCE_S if self._started else math.inf
            state = f"left; waiting {_PATIENCE_S} s" if self._started else "yet; waiting"
            logging.getLogger("antinoise").warning(f"{self._address} has no workers {state} for one.")
        elif time.monotonic() > self._deadline:
            raise InputError(f"{self._address} has no workers left; start some, and repeat the sweep")
        return self._count


@contextmanager
def _muted(name: str) -> Iterator[None]:
    """Dask logs a traceback for each task that a lost scheduler held."""
    logger = logging.getLogger(name)
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before
