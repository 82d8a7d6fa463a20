"""A co-processor in a process of its own, so that neither its work nor its death reaches the audio."""

import copy
import logging
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

import numpy as np
from loky.backend import get_context
from loky.backend.reduction import dumps

from antinoise.control.controller import Controller
from antinoise.control.messages import Coprocessor, Report
from antinoise.deploy.live.partner import Partner
from antinoise.errors import InputError

_BACKLOG_S = 1.0  # of reports that may wait; a co-processor that falls further behind loses them
_REHEARSAL_S = 0.5
_START_S = 120.0
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class RemoteCoprocessor(Partner):
    """A thread carries one report at a time to the process, and brings its answer back."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        hop_s = controller.hop / controller.model.sample_rate
        self._most_waiting = max(2, round(_BACKLOG_S / hop_s))
        self._patience_s = self._most_waiting * hop_s
        self._reports: SimpleQueue[tuple[int, Report, bool] | None] = SimpleQueue()
        self._offered = 0
        self._asked_s: float | None = None
        self._fault: str | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._carry, daemon=True)
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        rehearsal = [_made_up_report(controller, seed) for seed in range(1 + int(_REHEARSAL_S / hop_s))]
        arguments = (far_end, bytes(dumps(controller.coprocessor)), rehearsal)
        self.process = context.Process(target=_serve, args=arguments, daemon=True, env=_ONE_THREAD)
        self.process.start()
        far_end.close()
        self._thread.start()
        try:
            self._await_start()
        except BaseException:
            self.close()
            raise

    @property
    def condition(self) -> str:
        if self._fault:
            return "stopped"
        asked_s = self._asked_s
        return "stalled" if asked_s and time.monotonic() - asked_s > self._patience_s else "running"

    def offer(self, report: Report, spoiled: bool) -> None:
        if self._reports.qsize() >= self._most_waiting:
            with suppress(Empty):  # all of them, so that what it gets next is recent and unbroken
                while True:
                    self._reports.get_nowait()
        self._reports.put((self._offered, report, spoiled))
        self._offered += 1

    def close(self) -> None:
        self._closing = True
        with suppress(ProcessLookupError):
            if self.process.is_alive():
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()
        self._reports.put(None)
        self._thread.join()
        self._pipe.close()

    def _await_start(self) -> None:
        try:
            fault = self._pipe.recv() if self._pipe.poll(_START_S) else "it does not answer"
        except EOFError, OSError:
            fault = "its process ended"
        if fault:
            raise InputError(f"the co-processor did not start: {fault}")

    def _carry(self) -> None:
        while not self._fault and (item := self._reports.get()):
            self._asked_s = time.monotonic()
            try:
                self._pipe.send(item)
                answer = self._pipe.recv()
            except EOFError, OSError:
                answer = "its process ended"
            self._asked_s = None
            if isinstance(answer, str):
                self._fault = answer
            elif answer is not None:
                self.commands.append(answer)
        if not self._closing:
            logging.getLogger("antinoise").warning(
                "The co-processor stopped (%s). The controller carries on with its filter.", self._fault
            )


def _made_up_report(controller: Controller, seed: int) -> Report:
    report, rng = copy.deepcopy(controller._report), np.random.default_rng(seed)
    for track in (report.reference, report.error, report.drive):
        track[...] = 0.01 * rng.standard_normal(track.shape)
    return report


def _serve(pipe: Connection, pickled: bytes, rehearsal: list[Report]) -> None:
    """The other process. It answers with a command, None, or the text of the error that ends it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the audio's process, which then ends this
    try:
        coprocessor: Coprocessor = pickle.loads(pickled)
        coprocessor.reset()
        for report in rehearsal:  # whatever must be compiled or loaded is, before the audio starts
            coprocessor.respond(report)
        coprocessor.reset()
        pipe.send(None)
        gap, expected = getattr(coprocessor, "gap", None), 0
        while True:
            number, report, spoiled = pipe.recv()
            if gap and spoiled:  # one that needs unbroken sound gets none of this
                pipe.send(None)
                continue
            if gap and number != expected:
                gap()
            expected = number + 1
            pipe.send(coprocessor.respond(report))
    except Exception as error:
        with suppress(OSError):
            pipe.send(f"{type(error).__name__}: {error}")
