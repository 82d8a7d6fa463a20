"""Bank indices over UDP, on loopback."""

import socket
import time
from contextlib import closing, suppress

import numpy as np
import pytest
from deploy.air import RATE, Air, AirCard, hiss, rig, tone, until, with_card
from design.rigs import band_noise
from hypothesis import given
from hypothesis import strategies as st

import antinoise as an
from antinoise.deploy.link.datagrams import decode, encode, split_address
from antinoise.deploy.link.sender import send_indices
from antinoise.deploy.live.listener import IndexListener
from antinoise.deploy.live.session import live

MODEL = with_card(rig(100), 64)


@pytest.fixture
def rig_socket():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(0.05)
        yield link


def address_of(link):
    return "{}:{}".format(*link.getsockname())


def received(link):
    datagrams = []
    with suppress(TimeoutError):
        while True:
            datagrams.append(link.recv(100))
    return datagrams


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        return link.getsockname()[1]


def by_level(model=MODEL):
    return an.Hybrid(model, taps=16, selector=lambda frame: round(float(np.abs(frame).max())))


STEPS = an.Signal(np.repeat([0.1, 12, 12, 0, 3, 3], RATE), RATE)


def test_zero_at_the_start_and_then_only_changes(rig_socket):
    shown = []
    send_indices(by_level(), STEPS, address_of(rig_socket), paced=False, show=lambda *a: shown.append(a))
    assert received(rig_socket) == [b"0", b"12", b"3"]
    assert shown == [(0, 0), (2, 12), (5, 3)]


def test_repeats(rig_socket):
    send_indices(by_level(), STEPS, address_of(rig_socket), repeat_s=0.5, duration_s=3.2, paced=False)
    assert received(rig_socket) == [b"0"] * 4 + [b"12"] * 3


def test_a_recording_is_paced_and_nobody_need_listen():
    start = time.monotonic()
    send_indices(by_level(), STEPS, f"127.0.0.1:{free_port()}", repeat_s=0.02, duration_s=0.2)
    assert time.monotonic() - start >= 0.2


def test_a_microphone_at_another_rate(rig_socket):
    card = AirCard(air=Air(rig(10), tone(level=7)))
    send_indices(by_level(MODEL.replace(sample_rate=8000)), card, address_of(rig_socket), duration_s=1.5)
    assert received(rig_socket) == [b"0", b"7"] and 1.5 <= card.air.samples / RATE < 1.7


def test_the_command_follows_a_file_and_has_no_default_address(cli, rig_socket):
    bands = [band_noise(low, low + 500, 1).samples for low in (1200, 3200)]
    an.save_audio("noise.wav", an.Signal(np.hstack(bands), 8000))
    out = cli("coprocessor", "noise.wav", "--to", address_of(rig_socket), "--fast").stdout
    selector = an.Hybrid(an.load_plant("paper")).selector
    chosen = [0, *map(selector, an.load_audio("noise.wav").resample(RATE).samples.reshape(2, -1))]
    assert len(set(chosen)) == 3 and received(rig_socket) == [b"%d" % index for index in chosen]
    assert f"2.00 s  filter {chosen[2]}" in out
    assert "--to" in cli("coprocessor", "noise.wav", check=False).stderr
    assert "names no host" in cli("coprocessor", "noise.wav", "--to", 61557, check=False).stderr


@given(st.binary(max_size=8) | st.text("0123456789 +-_.e\n\0\u0663", max_size=6).map(str.encode))
def test_only_a_plain_index_of_the_bank_is_decoded(datagram):
    plain = datagram.strip().isdigit() and len(datagram.strip()) <= 4 and int(datagram) < 15
    assert decode(datagram, 15) == (int(datagram) if plain else None)


@given(st.integers(0, 1023))
def test_every_index_gets_through(index):
    assert decode(encode(index), 1024) == index


def test_addresses():
    assert split_address("localhost") == ("localhost", 61557)
    assert split_address(" 127.0.0.1:9 ") == ("127.0.0.1", 9)
    assert split_address("[::1]:9") == ("::1", 9)
    assert split_address(9) == split_address(":9") == (None, 9)
    for bad in ("localhost:99999", "localhost:0", "localhost:x", "udp://localhost:9", "[::1", "a@localhost"):
        with pytest.raises(an.InputError, match="not an address"):
            split_address(bad)


def test_the_listener_keeps_to_loopback_and_ignores_junk_and_repeats(rig_socket):
    port, bank = free_port(), an.band_bank(MODEL, 16)
    with closing(IndexListener(port, bank)) as listener:
        assert listener.condition == f"listening on 127.0.0.1:{port}"
        with pytest.raises(an.InputError, match="cannot listen"):
            IndexListener(port, bank)
        for datagram in (b"", b"15", b"-1", b"\xff", b"1" * 9000, b"2.0", b"7", b"7", b"3\n"):
            rig_socket.sendto(datagram, ("127.0.0.1", port))
        until(lambda: len(listener.commands) == 2)
        assert [command.index for command in listener.commands] == [7, 3]
        assert listener.condition == "sent filter 3, 6 datagram(s) ignored"


def test_live_takes_indices_from_a_sender():
    right = an.Fixed(MODEL, taps=64).filter
    controller = an.SFANC(MODEL, taps=64, bank=an.Bank([0 * right, right], RATE), selector=lambda frame: 1)
    air, port, readings = Air(rig(100), hiss()), free_port(), []

    def show(reading):
        readings.append(reading)
        if len(readings) == 1:
            send_indices(controller, STEPS, f"127.0.0.1:{port}", paced=False)
        if sum(r.coprocessor == "sent filter 1" for r in readings) == 3:
            raise KeyboardInterrupt

    live(controller, AirCard(air=air), listen=port, show=show, duration_s=60)
    assert abs(readings[0].reduction_db) < 0.1 and air.reduction_db(0.5) > 25
