"""The commands through real PortAudio, on JACK's dummy back end, with a second JACK client as the air."""

import ctypes.util
import os
import re
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from deploy.air import RATE, Air, hiss, misalignment_db, path, rig, tone, until, with_card
from deploy.tools import missing, need

import antinoise as an

PERIOD = 512
TRUTH = rig(PERIOD + 40, feedback=path(30, 0.2, -0.1))


@contextmanager
def jack_server():
    """Synchronous, so that a busy machine makes it late and never makes it lose samples."""
    try:
        import jack
    except (ImportError, OSError) as error:
        missing(f"JACK-Client cannot be loaded: {error}")
    if not ctypes.util.find_library("portaudio"):
        missing("PortAudio is not installed")
    name = f"antinoise-{uuid.uuid4().hex[:8]}"
    options = f"-n {name} --no-realtime --sync -t 5000 -d dummy -r {RATE} -p {PERIOD} -C 0 -P 0".split()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([need("jackd"), *options], **quiet)
    try:
        clients = []
        jack.set_error_function(lambda message: None)  # it complains until the server is up

        def connected():
            with suppress(jack.JackOpenError):
                clients.append(jack.Client("air", no_start_server=True, servername=name))
            return clients

        until(connected)
        with closing(clients[0]) as client:
            yield Bench(client, name, server)
    finally:
        server.terminate()
        server.wait()
        for left in Path("/dev/shm").glob(f"jack*{name}*"):  # by clients that outlived the server
            left.unlink()


class Bench:
    def __init__(self, client, name, server):
        self.client, self.server, self.air = client, server, Air(TRUTH)
        self.environment = os.environ | {"JACK_DEFAULT_SERVER": name, "JACK_NO_START_SERVER": "1"}
        speaker = client.inports.register("speaker")
        microphones = [client.outports.register(port) for port in ("reference", "error")]

        @client.set_process_callback
        def process(frames):
            for port, heard in zip(microphones, self.air(speaker.get_array()[None]), strict=True):
                port.get_array()[:] = heard

        client.activate()

    @contextmanager
    def started(self, *arguments):
        command = [sys.executable, "-m", "antinoise", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=self.environment, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *arguments, status=0):
        with self.started(*arguments) as process:
            out, err = process.communicate(timeout=120)
        assert process.returncode == status and "Traceback" not in err, out + err
        return out, err


@pytest.fixture
def bench():
    """Never two at once: libjack cannot talk to two servers from one process."""
    with jack_server() as bench:
        yield bench


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    file = tmp_path_factory.mktemp("jack") / "rig.npz"
    options = "--device", "air", "--sweep", 1, "--noise", 2, "--out", file
    with jack_server() as bench, bench.started("measure", *options) as process:
        for line in process.stderr:
            if "Recording the noise" in line:
                bench.air.noise = hiss()
        assert process.wait() == 0, line
        assert "Secondary path from output 0" in process.stdout.read()
    return file


def test_measure_recovers_the_known_paths(measured):
    plant = an.load_plant(measured)
    for name, expected in with_card(TRUTH, PERIOD).paths.items():
        figure = misalignment_db(plant.paths[name], expected)
        print(f"{name}: misalignment {figure:.1f} dB")
        assert figure < -30


@pytest.mark.parametrize(("noise", "least_db"), [(tone, 20), (hiss, 10)])
def test_live_then_cancels(noise, least_db, bench, measured):
    bench.air = air = Air(TRUTH, noise())
    out, err = bench.run("live", "--device", "air", "--plant", measured, "--duration", 2.5)
    print(f"{noise.__name__}: {air.reduction_db():.1f} dB\n{err}{out}")
    assert air.reduction_db() >= least_db
    assert "co-processor running" in out and "only tones" not in err


@pytest.mark.parametrize("name", ["hybrid", "auto"])
def test_a_latency_that_has_changed_is_corrected(name, bench, measured):
    bench.air = air = Air(with_card(TRUTH, 8), hiss())
    out, err = bench.run(
        "live", "--device", "air", "--plant", measured, "--duration", 2.5, "--controller", name
    )
    print(f"{name}: {air.reduction_db():.1f} dB\n{err}{out}")
    assert "8 sample(s) (0.50 ms) more" in err and air.reduction_db() >= 20


def test_with_no_lead_it_says_so_and_cancels_a_tone_until_it_is_stopped(bench, measured, tmp_path):
    bench.air = air = Air(TRUTH.replace(primary=rig(20).primary), tone())
    an.save_plant(tmp_path / "rig.npz", an.load_plant(measured).replace(primary=rig(20).primary))
    options = "--device", "air", "--plant", tmp_path / "rig.npz", "--record", tmp_path / "run.wav"
    with bench.started("live", *options) as process:
        reductions = []
        while len(reductions) < 30 and min(reductions[-3:], default=0) < 22:
            reductions.append(float(re.search(r"about +(\S+) dB", process.stdout.readline())[1]))
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate(timeout=60)
    print(f"{air.reduction_db():.1f} dB after {len(reductions) / 2} s\n{err}{out}")
    assert process.returncode == 0 and "only tones" in err and "Muted" in out
    assert air.reduction_db() >= 20 and an.load_audio(tmp_path / "run.wav").channels == 4


def test_the_coprocessor_listens_to_a_microphone(bench):
    bench.air = Air(TRUTH, tone(7500))
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(5)
        bench.run(
            "coprocessor", "--device", "air", "--to", "{}:{}".format(*link.getsockname()), "--duration", 1.1
        )
        assert link.recv(9) == b"0" and int(link.recv(9)) in (2, 6, 14)  # the bands that hold the tone


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--device", "absent"], "air (2 in, 1 out)"),
        (["--device", "air", "--speaker", 1], "no output 1"),
        (["--device", "air", "--rate", 48_000], "its own rate is 16000 Hz"),
    ],
)
def test_a_card_that_does_not_fit_gets_one_line(options, cause, bench, tmp_path):
    error = bench.run("measure", "--out", tmp_path / "rig.npz", *options, status=1)[1]
    assert cause in error.splitlines()[-1] and not list(tmp_path.iterdir())


def test_a_card_that_vanishes_ends_the_run_and_its_recording_is_kept(bench, tmp_path):
    an.save_plant(tmp_path / "rig.npz", with_card(TRUTH, PERIOD))
    options = "--plant", tmp_path / "rig.npz", "--record", tmp_path / "run.wav", "--controller", "fxnlms"
    with bench.started("live", "--device", "air", *options) as process:
        process.stdout.readline()
        bench.client.close()
        bench.server.terminate()
        error = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "the sound card has stopped" in error and "Traceback" not in error
    assert an.load_audio(tmp_path / "run.wav").duration_s >= 0.5
