"""Binary formats, and making plants and banks of them."""

import io
import json
import struct
import zlib
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.signal import lfilter

from antinoise import Fixed, Plant, World, check, simulate
from antinoise.acoustics.signal import Signal
from antinoise.errors import InputError
from antinoise.files.audio import save_audio
from antinoise.files.importing.assemble import import_bank, import_plant, import_signal
from antinoise.files.stored import load_bank, load_plant, save_plant

RNG = np.random.default_rng(0)
PATH = RNG.uniform(-1, 1, 40).astype(np.float32).astype(float)
PATHS = RNG.uniform(-1, 1, (3, 2, 40))  # microphones, speakers, taps


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_mat73(file, variables):
    """As MATLAB does: HDF5 behind a header, with the axes reversed."""
    with h5py.File(file, "w", userblock_size=512) as hdf5:
        for name, value in variables.items():
            options = value if isinstance(value, dict) else {"data": np.atleast_2d(value).T}
            hdf5.create_dataset(name, **options).attrs["MATLAB_class"] = np.bytes_("double")
    with open(file, "r+b") as stream:  # noqa: PTH123
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "v4.mat": lambda file, variables: savemat(file, variables, format="4"),
    "v5.mat": savemat,
    "v7.MAT": lambda file, variables: savemat(file, variables, do_compression=True, appendmat=False),
    "struct.mat": lambda file, variables: savemat(file, {"rig": variables | {"note": "left ear"}}),
    "v73.mat": save_mat73,
    "arrays.npz": lambda file, variables: np.savez(file, **variables),
}


@pytest.mark.parametrize("file", WRITERS)
def test_the_one_array_and_the_rate_are_found(file):
    WRITERS[file](file, {"Sz": PATH[:, None], "Fs": 8000.0, "N": 40.0})
    plant = import_plant(secondary=file)
    np.testing.assert_array_equal(plant.secondary[0, 0], PATH)
    assert plant.sample_rate == 8000


@pytest.mark.parametrize("file", ["v5.mat", "v73.mat", "arrays.npz"])
def test_an_array_of_paths_needs_its_axis_order(file):
    WRITERS[file](file, {"S": PATHS.transpose(2, 1, 0), "P": PATHS[:, 0]})
    with pytest.raises(InputError, match=r"several variables.*NAME is one of .*S \(40x2x3\)"):
        import_plant(secondary=file, sample_rate=8000)
    with pytest.raises(InputError, match=r"40x2x3.*--secondary-axes"):
        import_plant(secondary=f"{file}:S", sample_rate=8000)
    axes = {"secondary": "Taps, speakers, mics", "primary": "microphone,tap"}
    plant = import_plant(secondary=f"{file}:S", primary=f"{file}:p", sample_rate=8000, axes=axes)
    np.testing.assert_array_equal(plant.secondary, PATHS)
    np.testing.assert_array_equal(plant.primary, PATHS[:, :1])
    np.testing.assert_array_equal(
        import_signal(f"{file}:P:1", sample_rate=8000).samples[0], PATHS[1, 0].astype("f4")
    )


def test_npy_wav_and_text_under_a_mat_name():
    np.save("timed.npy", np.column_stack([np.arange(40) / 8000, PATH]))
    save_audio("two.wav", Signal([-PATH, PATH], 8000))
    np.savetxt("ascii.mat", PATH)
    for source in ("timed.npy", "two.wav:1", "ascii.mat"):
        np.testing.assert_array_equal(import_plant(secondary=source, sample_rate=8000).secondary[0, 0], PATH)
    with pytest.raises(InputError, match=r"two\.wav:NAME"):
        import_plant(secondary="two.wav")


def test_one_file_or_variable_a_path(tmp_path):
    named = {f"S{k + 1}{m + 1}": PATHS[m, k] for m in range(3) for k in range(2)}
    savemat("all.mat", named)
    for name, path in named.items():
        savemat(f"{name}.mat", {name: path})
    for source in ("S{speaker}{microphone}.mat", "all.mat:S{speaker}{microphone}"):
        np.testing.assert_array_equal(import_plant(secondary=source, sample_rate=8000).secondary, PATHS)
    (tmp_path / "S22.mat").unlink()
    with pytest.raises(InputError, match="no path for speaker 2, microphone 2"):
        import_plant(secondary="S{speaker}{microphone}.mat", sample_rate=8000)
    savemat("S110.mat", {"S": PATH})
    with pytest.raises(InputError, match="two ways"):
        import_plant(secondary="S{speaker}{microphone}.mat", sample_rate=8000)


def test_a_pole_zero_pair_becomes_its_impulse_response():
    b, a = [0, 1, -3], [1, -1.9, 0.995]
    savemat("tf.mat", {"b": b, "a": a})
    path = import_plant(secondary="tf.mat:b/a", sample_rate=8000).secondary[0, 0]
    exact = lfilter(b, a, np.eye(1, 50_000)[0])
    np.testing.assert_allclose(np.pad(path, (0, 50_000 - len(path))), exact, atol=1e-4)
    savemat("tf.mat", {"b": [1, -3], "a": a})
    with pytest.raises(InputError, match="unstable"):
        import_plant(secondary="tf.mat:a/b", sample_rate=8000)


@pytest.mark.parametrize("primary_rate", [48_000, 44_100, 16_000])
def test_resampling_keeps_gain_and_relative_delay(cli, primary_rate):
    save_audio("s.wav", Signal(0.5 * np.eye(200)[3], 48_000))
    save_audio("p.wav", Signal(0.25 * np.eye(200)[primary_rate // 500], primary_rate))
    said = cli("import", "--primary", "p.wav", "--secondary", "s.wav", "--rate", 16_000, "--out", "rig.npz")
    assert "resampled" in said.stderr
    plant, hz = load_plant("rig.npz"), np.fft.rfftfreq(1600, 1 / 16_000)[10:650]
    p, s = (np.fft.rfft(path[0, 0], 1600)[10:650] for path in (plant.primary, plant.secondary))
    np.testing.assert_allclose(20 * np.log10(np.abs([p / 0.25, s / 0.5])), 0, atol=0.1)
    lead_s = primary_rate // 500 / primary_rate - 3 / 48_000
    np.testing.assert_allclose(np.angle(p / s * np.exp(2j * np.pi * hz * lead_s)), 0, atol=0.02)


def test_a_rate_is_never_guessed_from_another_file():
    save_audio("s.wav", Signal(PATH, 48_000))
    np.save("p.npy", PATH)
    with pytest.raises(InputError, match=r"p\.npy states no sample rate \(s\.wav is at 48000"):
        import_plant(primary="p.npy", secondary="s.wav")
    with pytest.raises(InputError, match="in doubt"):
        import_plant(primary="p.npy", secondary="s.wav", sample_rate=16_000)


def test_a_plant_file_imports_as_it_is_and_takes_latency(cli):
    np.savez("old.npz", primary=PATHS[:, :1], secondary=PATHS, sample_rate=8000)
    said = cli("import", "--primary", "old.npz", "--secondary", "old.npz", "--latency", 1, "--out", "new.npz")
    assert "1x2x3" in said.stdout
    np.testing.assert_array_equal(load_plant("new.npz").secondary[..., 8:], PATHS)


def test_a_bank_in_rows_or_columns(cli):
    savemat("rows.mat", {"W": PATHS[:, 0]})
    np.savetxt("columns.csv", PATHS[:, 0].T, delimiter=",")
    cli("import", "--bank", "rows.mat", "--rate", 8000, "--out", "bank.npz")
    for bank in (
        load_bank("bank.npz"),
        import_bank("columns.csv", sample_rate=8000),
        import_bank("bank.npz"),
    ):
        np.testing.assert_allclose(bank.filters[:, 0, 0], PATHS[:, 0], rtol=1e-6)


def test_no_input_is_written_over(cli):
    save_plant("S1.npz", load_plant("paper"))
    for source in ("S1.npz:secondary", "S{speaker}.npz"):
        assert "also an input" in cli("import", "--secondary", source, "--out", "S1.npz", check=False).stderr


def saved(writer, *arguments, **options):
    stream = io.BytesIO()
    writer(stream, *arguments, **options)
    return stream.getvalue()


def test_a_plant_file_keeps_what_it_says_of_its_rig(cli):
    sound = RNG.normal(size=(3, 8000))
    save_plant("a.npz", Plant(None, PATHS, 8000, drive_limit=0.3, references=0, ears=[1], calibration=sound))
    cli("import", "--secondary", "a.npz", "--rate", 4000, "--out", "b.npz")
    kept = load_plant("b.npz")
    assert (kept.drive_limit, kept.references, kept.ears, kept.calibration.shape) == (0.3, 0, (1,), (3, 4000))
    cli("import", "--secondary", "a.npz", "--ears", "", "--drive-limit", 0.1, "--out", "b.npz")
    assert (load_plant("b.npz").ears, load_plant("b.npz").drive_limit) == ((), 0.1)


def test_a_recorded_disturbance_gets_the_lead_in_of_a_resampled_plant():
    fine = Plant(np.eye(16)[8], np.eye(16)[0], 16_000)
    save_plant("rig.npz", fine.resample(8000))
    plant, noise = load_plant("rig.npz"), Signal(RNG.normal(size=32_000), 16_000)
    x, d = noise.resample(8000), Signal(World(noise, fine).disturbance, 16_000).resample(8000)
    assert plant.lead_in > 4 and import_plant(secondary="rig.npz").lead_in == plant.lead_in
    assert simulate(x, plant, Fixed(plant, taps=32), disturbance=d).mean_reduction_db > 15
    assert check(plant, x, disturbance=d, taps=32).best_reduction_db > 15


def test_small_files_that_claim_huge_sizes_are_refused(tmp_path):
    mat = saved(savemat, {"S": np.array([PATH, PATH[:3]], object)})
    bomb = zlib.compress(struct.pack("<II", 14, 2**31))
    files = {
        "cells.mat": mat[:160] + struct.pack("<ii", 50_000, 50_000) + mat[168:],
        "bomb.mat": mat[:128] + struct.pack("<II", 15, len(bomb)) + bomb,
        "huge.npy": saved(np.save, PATH).replace(b"(40,), }" + b" " * 10, b"(400000000000,), }"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    save_mat73("huge.mat", {"S": {"shape": (10**6, 10**6), "dtype": "f8", "chunks": (10, 10)}})
    for name in (*files, "huge.mat"):
        with pytest.raises(InputError, match=f"{name}.*claims"):
            import_plant(secondary=name, sample_rate=8000)


SAMPLES = {
    "a.mat": saved(savemat, {"rig": {"S": PATH[:4], "note": "x"}, "c": np.array([PATH[:1], "y"], object)}),
    "b.mat": saved(savemat, {"S": PATH[:4]}, do_compression=True),
    "c.mat": saved(savemat, {"S": PATH[:4]}, format="4"),
    "d.npy": saved(np.save, PATH[:4]),
    "e.npz": saved(np.savez, S=PATH[:4], fs=8000),
}


@settings(max_examples=300)
@given(
    name=st.sampled_from(list(SAMPLES)),
    damage=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=4),
    cut=st.integers(0, 3000),
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, damage, cut):
    content, file = bytearray(SAMPLES[name]), tmp_path_factory.getbasetemp() / name
    for position, value in damage:
        content[position % len(content)] = value
    file.write_bytes(content[: 3000 - cut])
    with suppress(InputError):
        assert np.isfinite(import_plant(secondary=file, sample_rate=8000).secondary).all()


WEARABLE = "wearable/experiment80(16Khz).mat"
RIGS = {
    "duct": "--primary @duct/Pz1.mat --secondary @duct/Sz.mat --rate 16000",
    "room": "--primary @room_1x4x4/P{microphone}.mat --secondary @room_1x4x4/S{speaker}{microphone}.mat "
    "--rate 16000",
    "headphone": "--primary @headphone/wearer01_48k.npz --secondary @headphone/wearer01_48k.npz --rate 16000",
    "iir": "--primary @iir/TF.mat:P_z/P_p --secondary @iir/TF.mat:S_z/S_p --rate 8000",
    "text": "--primary @text/impulse1.dat --secondary @text/impulse2.dat --rate 16000",
    "car": "--secondary @car/secondary_path.npy --rate 48000",
    "wearable": "--primary p.npz --secondary s.npz",
}


@pytest.mark.parametrize("rig", RIGS)
def test_every_measured_rig_goes_from_its_files_to_a_simulation(cli, data, rig):
    def run(line):
        return cli(*(word.replace("@", f"{data}/plants/") for word in line.split())).stdout

    if rig == "wearable":
        for name, played, recorded in ("s", "noise", "errorMic"), ("p", "referenceMicPrime", "errorMicPrime"):
            files = f"--played @{WEARABLE}:{played} --recorded @{WEARABLE}:{recorded}"
            run(f"identify {files} --rate 16000 --taps 1024 --out {name}.npz")
    run(f"import {RIGS[rig]} --out rig.npz")
    noise = (
        "@car/reference.wav --disturbance @car/disturbance.wav"
        if rig == "car"
        else "@../noise/engine_idle.ogg"
    )
    job = f"{noise} --plant rig.npz --taps 512"
    found = json.loads(run(f"check {job} --json"))
    assert ("no lead over the secondary" in found["verdict"]) == (rig in ("text", "iir", "car"))
    run(f"design {job} --filters 3 --out bank.npz")
    simulated = json.loads(run(f"simulate {job} --bank bank.npz --controller fixed --json"))
    assert found["best_reduction_db"] > 1
    assert simulated["controllers"]["fixed"]["mean_reduction_db"] == pytest.approx(
        found["best_reduction_db"], abs=1.5
    )
