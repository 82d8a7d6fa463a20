"""The co-processor in its own process."""

import os
import signal
from contextlib import closing

import numpy as np
import pytest
from deploy.air import RATE, Air, AirCard, hiss, path, rig, until, with_card

import antinoise as an
from antinoise.control.controller import Controller
from antinoise.control.messages import Command, Report
from antinoise.deploy.live.block_loop import BlockLoop
from antinoise.deploy.live.remote import RemoteCoprocessor

MODEL = with_card(rig(100), 64)


def test_auto_learns_from_afar_and_the_loop_outlives_its_stall_and_its_death(caplog):
    air = Air(rig(100).replace(primary=path(110, -0.5, 0.4)), hiss())
    controller = an.Auto(MODEL, taps=128, step_size=0, without="supervisor")
    with closing(RemoteCoprocessor(controller)) as remote:
        loop = BlockLoop(controller, controller.model, remote)
        with AirCard(air=air).stream(RATE, loop.process) as stream:

            def run(seconds, in_step=False):
                for _ in range(round(seconds * RATE / 64)):
                    hops = (loop.samples - 1) // loop.hop
                    stream.run_block()
                    if in_step and (loop.samples - 1) // loop.hop > max(hops, 8):
                        until(lambda: remote.commands)
                return air.reduction_db(0.25, 0)

            assert run(2, in_step=True) > 25 and remote.condition == "running"
            os.kill(remote.process.pid, signal.SIGSTOP)
            run(0.5)
            learned = loop.controller.filter
            assert run(3) > 25 and remote._reports.qsize() <= 32
            until(lambda: remote.condition == "stalled")
            np.testing.assert_array_equal(loop.controller.filter, learned)

            os.kill(remote.process.pid, signal.SIGCONT)
            until(lambda: remote.condition == "running")
            assert run(1, in_step=True) > 25

            os.kill(remote.process.pid, signal.SIGKILL)
            assert run(2) > 25
            until(lambda: "carries on with its filter" in caplog.text)
            assert remote.condition == "stopped"


def test_it_hears_of_gaps_and_its_error_is_told(caplog):
    class Diary:
        hop, late = 4000, True

        def reset(self):
            self.entries = []

        def gap(self):
            self.entries.append(-1)

        def respond(self, report):
            self.entries.append(report.reference[0, 0])
            if report.reference[0, 0] == 9:
                raise ValueError("nine")
            return Command(index=os.getpid(), filter=np.array([[self.entries]], float))

    controller = Controller(MODEL, taps=8, step_size=0, coprocessor=Diary())
    with closing(RemoteCoprocessor(controller)) as remote:
        for number, spoiled in ((1, False), (2, True), (3, False), (9, False)):
            report = Report(1, 1, 1, Diary.hop)
            report.reference[:] = number
            remote.offer(report, spoiled)
        until(lambda: "ValueError: nine" in caplog.text)
        answer = remote.commands[-1]
        assert answer.index == remote.process.pid and answer.filter.ravel().tolist() == [1, -1, 3]
    assert remote.process.pid != os.getpid() and not remote.process.is_alive()


def test_one_that_cannot_start_is_refused_before_any_sound():
    controller = an.Hybrid(MODEL, taps=64, selector=lambda frame: 99)
    with pytest.raises(an.InputError, match=r"did not start.*returned 99"):
        RemoteCoprocessor(controller)
