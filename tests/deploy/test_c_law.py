"""The C and the Python sample loop, held together sample by sample."""

import copy

import numpy as np
import pytest
from deploy.compiled import BUSY, REFUSED, SENT, CCommand, Compiled
from design.rigs import RATE, band_noise, measured, recording, room

import antinoise as an
from antinoise.control.controller import Controller
from antinoise.control.loop.guard import GUARD
from antinoise.control.messages import Command
from antinoise.deploy.deployed import deployed
from antinoise.simulation.closed_loop import run_in
from antinoise.simulation.world import World

TAPS, HOP = 75, 100
# The C's guard can be read only once it has taken the next reference, which moves these two.
SETTLED = [name for name in GUARD.names if name not in ("reference_offset_rate", "reference_level")]


class Script:
    """A co-processor that sends the given command for each hop, and keeps the reports."""

    hop, late = HOP, True

    def __init__(self, commands=None):
        self.commands = commands or {}
        self.reset()

    def reset(self):
        self.reports, self.guards, self.guard = [], [], None

    def respond(self, report):
        self.reports.append(report)
        self.guards.append(copy.copy(self.guard))
        fields = self.commands.get(len(self.reports))
        return fields and Command("refined", "the script says so", **fields)


def scripted(model, commands=None, **options):
    bank = None if model.primary is None else an.band_bank(model, TAPS - 5)
    options = {"step_size": 0.02, "bank": bank, "start": bank and bank.filters[0]} | options
    return Controller(model, taps=TAPS, coprocessor=Script(commands), guarded=True, **options)


def together(controller, world, folder):
    """Run both in `world`, check that they agree, and return the reports' statuses."""
    c = Compiled(controller, folder, copy.deepcopy(controller.coprocessor))
    python = deployed(controller, controller.coprocessor)
    python.coprocessor.guard = python.loop.state.guard
    ours, theirs = run_in(world, python), run_in(world, c)
    assert ours.diverged_at_s is None and ours.drive.any()
    np.testing.assert_allclose(theirs.drive, ours.drive, atol=2e-4 * np.abs(ours.drive).max())
    assert len(c.reports) >= world.length // HOP - 1
    for expected, found in zip(python.coprocessor.reports, c.reports, strict=False):
        assert found.status == expected.status
        for name in ("reference", "error", "drive", "filter"):
            wanted = getattr(expected, name)
            assert np.abs(getattr(found, name) - wanted).max() <= 2e-3 * np.abs(wanted).max() + 1e-6, name
    for hop, (expected, found) in enumerate(zip(python.coprocessor.guards, c.guards, strict=False), 1):
        if hop - 1 not in python.coprocessor.commands:  # the C has obeyed by the time that it can be read
            assert found[SETTLED][0].item() == pytest.approx(expected[SETTLED][0].item(), rel=5e-3), hop
    return [report.status for report in c.reports]


def leak(model, gain):
    rng = np.random.default_rng(5)
    return gain * rng.standard_normal((model.references, model.speakers, 21)) / np.sqrt(21)


@pytest.mark.parametrize("layout", [(1, 1, 1), (2, 3, 4)])
def test_every_field_of_a_command(layout, tmp_path):
    model = room(*layout)
    model = model.replace(feedback=leak(model, 0.1))
    new = 0.7 * an.Fixed(model, taps=TAPS).filter
    commands = {
        2: {"index": 7},
        4: {"filter": new, "fade": 250},
        5: {"index": 1, "fade": 130},  # in the middle of that fade
        6: {"gain": 0.5, "fade": 170},
        7: {"gain": 1.0, "filter": new, "fade": 30},
        10: {"step_size": 0.0},
        12: {"step_size": 0.1, "secondary": 1.2 * model.secondary[..., :30]},
        20: {"off_gain": 1e-4},
        25: {"bystander_power": 1e3},  # so the guard lets a bang pass
    }
    named = {name for fields in commands.values() for name in fields}
    assert named == Command.__dataclass_fields__.keys() - {"action", "reason"}
    assert named == {name for name, _ in CCommand._fields_} - {"set"}
    world = World(band_noise(100, 2500, 0.5, layout[0]), model, microphone_noise_db=-20)
    world.extra[:, 3000:3020] += 3
    statuses = together(scripted(model, commands), world, tmp_path)
    assert statuses[24].ducks == statuses[-1].ducks


def test_bad_samples_offsets_and_the_drive_limit(tmp_path):
    model = room(2, 2, 2).replace(drive_limit=0.15)
    world = World(band_noise(100, 2500, 1, 2), model, microphone_noise_db=-40)
    world.reference += 0.3
    world.extra -= 0.2
    world.reference[0, 700], world.reference[1, 900], world.reference[0, 1100] = np.nan, -np.inf, 1e30
    world.extra[1, 1300] = 1e30
    last = together(scripted(model), world, tmp_path)[-1]
    assert last.bad_samples == 4 and last.clipped_samples > 100


@pytest.mark.parametrize("fault", ["reversed", "howl", "bystander", "onset", "no primary path"])
def test_ducks_and_strikes(fault, tmp_path):
    model = truth = room()
    noise, talk, changes = band_noise(100, 2500, 2), None, None
    if fault == "reversed":
        truth = model.replace(secondary=-3 * model.secondary)
    elif fault == "howl":
        changes = {0.5: model.replace(feedback=leak(model, 0.8))}
    elif fault == "bystander":
        talk = an.Signal(
            8 * band_noise(200, 900, 2, seed=2).samples * (np.arange(2 * RATE) % 9000 > 7000), RATE
        )
    elif fault == "onset":
        noise = an.Signal(noise.samples * np.where(np.arange(noise.length) % RATE > 4000, 1, 1e-3), RATE)
    else:
        model = model.replace(primary=None)
    statuses = together(scripted(model), World(noise, truth, bystander=talk, changes=changes), tmp_path)
    assert fault in ("onset", "no primary path") or statuses[-1].ducks >= 1
    assert fault != "reversed" or max(status.strikes for status in statuses) >= 3


def test_fxlms_and_a_loud_past(tmp_path):
    model, noise = room(), band_noise(100, 2500, 1)
    together(scripted(model, normalised=False, step_size=0.01), World(noise, model), tmp_path / "lms")
    faded = an.Signal(noise.samples * np.where(np.arange(noise.length) < 2000, 1e3, 1), RATE)
    together(scripted(model), World(faded, model), tmp_path / "nlms")


def test_bad_commands_are_refused_and_one_waits_at_a_time(tmp_path):
    controller = scripted(room())
    c = Compiled(controller, tmp_path)
    nan = np.full((1, 1, TAPS), np.nan)
    for fields in (
        *({"index": index} for index in (-1, 15)),
        {"filter": nan},
        {"secondary": nan},
        {"gain": 1.0, "fade": -1},
        *({name: v} for name in ("gain", "step_size", "off_gain", "bystander_power") for v in (-1.0, np.nan)),
    ):
        assert c.send(Command("", "", **fields)) == REFUSED, fields
    assert [c.send(Command("", "", index=14)) for _ in range(2)] == [SENT, BUSY]
    c.step(0, 0)
    assert c.send(Command("", "", index=0)) == SENT


def test_a_stalled_coprocessor_loses_reports_and_nothing_else(tmp_path):
    model, noise = room(), band_noise(100, 2500, 0.25)
    controller = scripted(model)
    c = Compiled(controller, tmp_path, queue=3)
    drive = an.simulate(noise, model, c).drive
    np.testing.assert_allclose(drive, an.simulate(noise, model, controller).drive, atol=1e-4)
    assert [c.take()[0] for _ in range(3)] == [0, 1, 2] and c.take() is None
    for _ in range(HOP + 1):
        c.step(0, 0)
    assert c.take()[0] == noise.length // HOP


def medley(data, seconds):
    files = ["city_traffic.ogg", "engine_idle.ogg", "jet_flyby.ogg", "computer_fan.wav"]
    clips = [recording(data, name, 0, seconds).samples for name in files]
    levels = (0.1, 0.05, 0.2, 0.1)
    return an.Signal(np.hstack([c / c.std() * level for c, level in zip(clips, levels, strict=True)]), 16_000)


@pytest.mark.parametrize(("name", "taps"), [("duct", 1024), ("room", 512)])
def test_measured_plants_in_closed_loop(name, taps, data, tmp_path):
    plant, noise = measured(data, name), medley(data, 1)
    controller = an.Hybrid(plant, taps=taps)
    c, python = (an.simulate(noise, plant, k) for k in (Compiled(controller, tmp_path), deployed(controller)))
    assert python.mean_reduction_db > 10
    np.testing.assert_allclose(c.reduction_db(), python.reduction_db(), atol=0.1)


def driven_by_auto(model, truth, noise, taps, folder):
    c = Compiled(an.Auto(model, taps=taps), folder, an.Auto(model, taps=taps).coprocessor)
    controllers = c, an.Auto(model, taps=taps), an.Fixed(model, taps=taps)
    return [an.simulate(noise, truth, k, microphone_noise_db=-50).mean_reduction_db for k in controllers]


def test_auto_drives_the_c_on_a_wrong_model(tmp_path):
    model = room()
    truth = model.replace(primary=room(seed=1).primary)
    c, auto, fixed = driven_by_auto(model, truth, band_noise(100, 2500, 3), 128, tmp_path)
    assert auto > fixed + 5 and c == pytest.approx(auto, abs=0.5)


def test_auto_drives_the_c_on_another_wearer(data, tmp_path):
    model, truth = (
        an.load_plant(data / f"plants/headphone/wearer0{n}_16k.npz").replace(feedback=None) for n in (1, 2)
    )
    c, auto, fixed = driven_by_auto(model, truth, medley(data, 2), 1024, tmp_path)
    assert auto > fixed + 5 and c == pytest.approx(auto, abs=0.5)
