import copy
import pickle
from functools import cache

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

import antinoise as an
from antinoise.selection.shipped import MODELS, shipped_selector
from antinoise.training.assessment import assess
from antinoise.training.examples import Labeller
from antinoise.training.tracks import band_track, varied_track

PLANT = an.load_plant("paper")


@cache
def default_bank():
    return an.band_bank(PLANT)


@pytest.fixture(scope="module")
def cnn():
    return shipped_selector(default_bank())


def test_the_cnn_loses_little_on_fresh_tracks(cnn):
    rng = np.random.default_rng(2022)
    tracks = (varied_track(16_000, 1, rng) for _ in range(300))
    result = assess(cnn, tracks, Labeller("reduction", PLANT, default_bank()))
    assert result.mean_loss_db < min(0.5, result.constant_loss_db / 4)


def test_the_overlap_cnn_names_the_band_for_the_fxlms_bank():
    bank, rng = an.fxlms_bank(PLANT), np.random.default_rng(2022)
    tracks = (band_track(16_000, 1, rng) for _ in range(150))
    network = an.load_selector(MODELS / "paper-overlap.onnx")
    network.check_fits(bank)
    assert assess(network, tracks, Labeller("overlap", PLANT, bank)).accuracy > 0.95
    assert shipped_selector(bank) is None


@pytest.mark.parametrize("name", ["Mix_Aircraft_Traffic.wav", "Connect_Aircraft_Traffic.wav"])
def test_the_hybrid_with_the_cnn_gives_30_db_on_the_papers_recordings(data, name):
    paths = (("Primary_path.mat", "Pz1"), ("Secondary_path.mat", "S"))
    plant = an.Plant(*(scipy.io.loadmat(data / "paper" / file)[key] for file, key in paths), 16_000)
    hybrid = an.Hybrid(plant)
    assert hybrid.selector_name == "cnn (paper)"
    assert (
        an.simulate(an.load_audio(data / "paper" / name).resample(16_000), plant, hybrid).mean_reduction_db
        > 30
    )


def test_a_bank_that_differs_by_rounding_counts_and_no_other_does(cnn):
    rounded = PLANT.replace(**{name: path.astype(np.float32) for name, path in PLANT.paths.items()})
    assert shipped_selector(an.band_bank(rounded)) is cnn
    filters = default_bank().filters
    others = {
        "trained at 16000 Hz": an.Bank(filters, 48_000),
        "a bank of": an.Bank(filters[:14], 16_000),
        "other filters": an.Bank(filters[[0, 2, 1, *range(3, 15)]], 16_000),
        "with other": an.Bank(1.01 * filters, 16_000),
    }
    for cause, bank in others.items():
        assert shipped_selector(bank) is None
        with pytest.raises(an.InputError, match=cause):
            cnn.check_fits(bank)


@given(st.integers(0, 2**32 - 1), st.floats(-30, 14), st.floats(-100, 100))
def test_level_and_offset_change_nothing(cnn, seed, decades, offset):
    frame = varied_track(16_000, 1, np.random.default_rng(seed)).samples[0].astype(float)
    frame /= frame.std()
    assert cnn.logits((frame + offset) * 10**decades) == pytest.approx(cnn.logits(frame), abs=1e-3)


def test_odd_frames_get_a_choice(cnn):
    frame = np.sin(np.arange(16_000) * 2.95)
    assert cnn(np.zeros(16_000)) == cnn(np.full(16_000, 0.3)) == cnn(np.full(16_000, np.nan)) == 0
    assert cnn(np.append(np.ones(5000), frame)) == cnn(frame) != 0
    assert np.isfinite(cnn.logits(np.append(frame[:99], [np.nan, np.inf]))).all()
    with pytest.raises(an.InputError, match="takes frames of"):
        cnn(np.ones((2, 16_000)))


def test_a_copy_works_without_the_file(cnn, tmp_path):
    (tmp_path / "copy.onnx").write_bytes(cnn.model)
    selector, frame = an.load_selector(tmp_path / "copy.onnx"), np.sin(np.arange(16_000))
    selector.path.unlink()
    for twin in (copy.deepcopy(selector), pickle.loads(pickle.dumps(selector))):
        assert np.array_equal(twin.logits(frame), cnn.logits(frame))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: b"", "not a selector"),
        (lambda model: model[: len(model) // 2], "truncated"),
        (lambda model: model[5000:], "network is damaged"),
        (lambda model: model.replace(b'selector": 1', b'selector": 2'), "newer antinoise"),
        (lambda model: model.replace(b'"waveform"', b'"wavelets"'), "description is damaged"),
        (lambda model: model.replace(b"16000", b"12000"), "network is damaged"),
        (lambda model: model.replace(b"[15, 1, 1,", b"[15, 1, 0,"), "number of references"),
    ],
)
def test_a_damaged_file_is_refused_by_name(cnn, tmp_path, damage, cause, capfd):
    (tmp_path / "bad.onnx").write_bytes(damage(cnn.model))
    with pytest.raises(an.InputError, match=f"bad.onnx: .*{cause}"):
        an.load_selector(tmp_path / "bad.onnx")
    assert capfd.readouterr() == ("", "")


def test_shipped_files_hold_no_source_paths():
    models = [path.read_bytes() for path in MODELS.glob("*.onnx")]
    assert len(models) == 2
    assert not any(b"site-packages" in model or b"networks.py" in model for model in models)
