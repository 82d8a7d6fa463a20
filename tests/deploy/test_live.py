"""`live` on a card that the tests drive block by block."""

import gc
import itertools
import json
import sys
import tracemalloc

import numpy as np
import pytest
from deploy.air import RATE, SPEAKER, Air, AirCard, hiss, path, rig, tone, with_card
from deploy.compiled import Script

import antinoise as an
from antinoise.control.controller import Controller
from antinoise.control.messages import Command
from antinoise.deploy.card.sound_card import SoundCard
from antinoise.deploy.deployed import deployed
from antinoise.deploy.live.block_loop import BlockLoop
from antinoise.deploy.live.partner import Partner
from antinoise.deploy.live.session import live
from antinoise.errors import RunawayError

TRUTH = rig(100)
MODEL = with_card(TRUTH, 64)


def adaptive(model=MODEL, step_size=0.02):
    return an.FxNLMS(model, taps=64, step_size=step_size)


def test_it_cancels_in_air_that_adds_through_a_channel_map():
    rng = np.random.default_rng(0)
    secondary = np.eye(2)[..., None] * SPEAKER + 0.1 * rng.standard_normal((2, 2, 9)) * (SPEAKER != 0)
    feedback = 0.3 * secondary[:1]
    truth = an.Plant(np.array([TRUTH.primary[0], -0.5 * TRUTH.primary[0]]), secondary, RATE, feedback)
    air = Air(truth, hiss())
    card = AirCard(references=[4], microphones=[2, 0], speakers=[3, 1], air=air)
    last = live(adaptive(with_card(truth, 64), 0.05), card, duration_s=3)
    assert air.reduction_db(0.5) > 15 and last.reduction_db == pytest.approx(air.reduction_db(0.5), abs=2)
    assert last.reference_db == pytest.approx(-26, abs=0.5) and last.muted_error_db > last.error_db + 12


@pytest.mark.parametrize("block", [1, 64, 444])
def test_blocks_give_the_simulated_result(block):
    """Above all, each error is paired with the right drive."""
    model = with_card(rig(block + 30), block)
    air = Air(rig(block + 30), hiss(), floor=0)
    live(adaptive(model, 0.002), AirCard(air=air, block_size=block), duration_s=1.2)
    noise = an.Signal(hiss()(np.arange(RATE)), RATE)
    simulated = an.simulate(noise, model, deployed(adaptive(model, 0.002))).reduction_db(0.1)
    assert simulated[3] < air.reduction_db(0.1) < simulated[9]  # it starts a little later


def test_it_fades_in_and_out_and_keeps_the_drive_limit():
    air = Air(TRUTH, tone(level=0.3))
    live(an.Fixed(MODEL, taps=64), AirCard(air=air), duration_s=1)
    drive = np.abs(air.tracks()[2][0])
    first, last = np.flatnonzero(drive)[[0, -1]]
    assert drive[first : first + RATE // 20].max() < 0.25 * drive.max()
    assert drive[last - 32 :].max() < 0.15 * drive.max() and last < len(drive) - 64
    for limit, kept in ((None, 0.5), (0.1, 0.1), (30, 1)):
        air = Air(TRUTH, tone(level=2))
        live(an.Fixed(MODEL.replace(drive_limit=limit), taps=64), AirCard(air=air), duration_s=0.6)
        assert np.abs(air.tracks()[2]).max() == pytest.approx(kept)


@pytest.mark.parametrize(
    "fault", [{"secondary": -TRUTH.secondary}, {"feedback": path(9, 3.0)}, {"feedback": path(9, -3.0)}]
)
def test_a_runaway_is_muted_and_its_recording_kept(fault, tmp_path):
    air = Air(TRUTH.replace(**fault), hiss())
    try:
        live(an.Fixed(MODEL, taps=64), AirCard(air=air), duration_s=4, record=tmp_path / "run.wav")
    except RunawayError as error:
        assert "ran away" in str(error) and not air.tracks()[2][:, -1000:].any()
    else:  # unless the limiter has dealt with it first
        assert air.reduction_db() > -3
    assert an.load_audio(tmp_path / "run.wav").duration_s > 1


@pytest.mark.parametrize("burst_s", [0.25, 0.35, 0.5, 0.9])
def test_bursts_of_noise_and_a_bystander_are_no_runaway(burst_s):
    rng, noise = np.random.default_rng(2), hiss()

    def talk(number, heard):
        heard[:, 1] += 0.1 * np.sin(number / 11) ** 2 * (number % 400 > 200) * rng.standard_normal(len(heard))

    air = Air(rig(20), lambda n: noise(n) * np.where(n / RATE % 1.3 > 1.3 - burst_s, 1, 0.01))
    controller = an.Fixed(with_card(rig(72), 64), taps=64)  # it cancels nothing, and adds a little
    controller.start *= 0.3
    assert live(controller, AirCard(air=air, meddle=talk), duration_s=6).time_s > 5.4


def test_an_error_in_the_callback_mutes_and_is_raised(monkeypatch):
    process, air = BlockLoop.process, Air(TRUTH, hiss())

    def failing(loop, heard, dropped):
        if loop.samples == 150 * 64:
            raise ZeroDivisionError("in the callback")
        return process(loop, heard, dropped)

    monkeypatch.setattr(BlockLoop, "process", failing)
    with pytest.raises(ZeroDivisionError, match="in the callback"):
        live(an.Fixed(MODEL, taps=64), AirCard(air=air, pause_s=0), duration_s=5)
    played = air.tracks()[2]
    assert played[:, 150 * 64].any() and played.shape[1] > 152 * 64 and not played[:, 151 * 64 :].any()


def test_ctrl_c_fades_out_and_the_recording_replays(cli):
    truth = TRUTH.replace(feedback=path(9, 0.4, -0.2))
    model, air = with_card(truth, 64), Air(truth, hiss())

    def spoil(number, heard):
        heard[0] = np.nan if number == 5 else heard[0]

    def interrupt(reading):
        if reading.time_s > 2:
            raise KeyboardInterrupt  # a real signal is ignored when the tests run in the background

    last = live(adaptive(model), AirCard(air=air, meddle=spoil), record="run.wav", show=interrupt)
    off, on, played = air.tracks()
    assert last.status.bad_samples == 2 and not played[:, -64:].any()
    reference, disturbance, error, drive = an.load_audio("run.wav").samples[:, 1000:]
    np.testing.assert_allclose(reference, hiss()(range(air.samples))[air.started + 1000 :], atol=1e-4)
    np.testing.assert_allclose([disturbance, error], [off[0, 1000:], on[0, 1000:]], atol=1e-4)
    np.testing.assert_array_equal(drive[:-64], -played[0, 1064:])
    an.save_plant("rig.npz", model.replace(primary=None))
    replay = ["run.wav", "--disturbance", "run.wav", "--plant", "rig.npz", "--controller", "fxnlms"]
    result = json.loads(cli("simulate", *replay, "--taps", 64, "--step-size", 0.02, "--json").stdout)
    assert result["controllers"]["fxnlms"]["reduction_db"][1] > 20


def test_a_dropped_period_is_counted_and_adaptation_holds():
    block, lost = 444, 30
    truth, reports = rig(500), []
    air, partner = Air(truth, hiss()), Partner()
    partner.offer = lambda report, spoiled: reports.append(spoiled)
    controller = Controller(with_card(truth, block), taps=128, step_size=0.002, coprocessor=Script(hop=512))
    loop = BlockLoop(controller, controller.model, partner)
    filters = []
    with AirCard(air=air, block_size=block, dropped=(lost,)).stream(RATE, loop.process) as stream:
        for number in range(lost + 8):
            if number == lost + 2:  # a command cannot end the hold early
                partner.commands.append(Command(step_size=0.001))
            stream.run_block()
            filters.append(loop.controller.filter)
    changed = np.flatnonzero([(a != b).any() for a, b in itertools.pairwise(filters)]) + 1
    assert loop.dropouts == 1 and list(changed[-6:]) == [lost - 2, lost - 1, *range(lost + 4, lost + 8)]
    assert loop.controller.loop.update.step_size == pytest.approx(0.001)
    assert 2 <= sum(reports) <= 4 and not reports[-1] and not any(reports[: lost * block // loop.hop - 1])


def test_memory_stays_flat_over_ten_minutes_with_a_forced_block_size(tmp_path):
    rate = 2000  # what could grow does so by the block or the second, and tracing is slow
    truth, used = rig(500).replace(sample_rate=rate), []
    model = truth.with_latency(1000 * 444 / rate)

    def show(reading):
        if not tracemalloc.is_tracing():
            tracemalloc.start()
        if reading.time_s > 60 * len(used) + 50:
            sys._clear_internal_caches()  # the interpreter's own caches fill up slowly
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])

    card = AirCard(air=Air(truth, hiss(), keep=False), block_size=444, dropped=(1000,))
    try:
        last = live(adaptive(model, 0.004), card, duration_s=600, record=tmp_path / "run.wav", show=show)
    finally:
        tracemalloc.stop()
    assert last.dropouts == 1 and last.time_s > 599 and last.reduction_db > 20
    assert len(used) == 10 and max(used) - used[0] < 10_000


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (with_card(rig(20), 64), "4.3 ms, 3.1 ms more than the reference's lead, so only tones"),
        (MODEL, "White noise can fall by"),
        (MODEL.replace(primary=None), "expect only tones"),
    ],
)
def test_it_says_what_the_latency_allows_before_it_starts(model, said, caplog):
    def check(number, heard):
        assert said in caplog.text

    live(adaptive(model), AirCard(air=Air(TRUTH), meddle=check), duration_s=0.1)
    assert said in caplog.text


def test_a_plant_without_the_cards_latency_is_given_it(caplog):
    live(adaptive(TRUTH), AirCard(air=Air(TRUTH)), duration_s=0.7)
    assert "64 sample(s) (4.00 ms) more than the plant's" in caplog.text
    assert "is 4.3 ms" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: SoundCard(references=[1]), "input channel 1 is used twice"),
        (lambda: SoundCard(speakers=[-1]), "output channel"),
        (lambda: SoundCard(block_size=10**6), "block size"),
        (lambda: live(adaptive(), AirCard(speakers=[0, 1])), "channel map is 1x2x1"),
        (lambda: live(adaptive(), AirCard(), duration_s=float("nan")), "above zero"),
        (lambda: live(adaptive(), AirCard(), listen=5000), "has none"),
        (lambda: live(adaptive(), AirCard(), record="run.mp3"), "must end in .wav"),
        (lambda: live(object(), AirCard()), "built-in sample loop"),
    ],
)
def test_bad_settings_are_refused(attempt, cause):
    with pytest.raises(an.InputError, match=cause):
        attempt()
