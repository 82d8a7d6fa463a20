"""A tuning's figures from its coefficients alone, through SciPy and none of the product's measures."""

import numpy as np
from scipy import signal

import antinoise as an

SIZE = 2**16
HZ = np.fft.rfftfreq(SIZE, 1 / 48_000)
EDGES_HZ = 10 ** (np.arange(12.5, 44) / 10)


def response(sos, tuning, hz=HZ):
    return signal.sosfreqz(sos, hz, fs=tuning.sample_rate)[1] if len(sos) else np.zeros(len(hz))


def primaries(plants):
    """The measured ones are circular, with their lead-in in the last quarter; the others have died away."""
    taps = np.array([plant.primary.ravel() for plant in plants])
    body, lead_in = np.hsplit(taps, [3 * taps.shape[1] // 4])
    return np.fft.rfft(np.hstack([body, np.zeros((len(taps), SIZE - taps.shape[1])), lead_in]))


def speakers(plants, tuning, path="secondary"):
    delay = np.exp(-2j * np.pi * HZ * tuning.latency_ms / 1000)
    return delay * np.fft.rfft([getattr(plant, path).ravel() for plant in plants], SIZE)


def levels_db(spectra):
    """Of pink noise, in third octaves from 20 Hz."""
    pink, edges = abs(spectra) ** 2 / (HZ + 1e-9), np.searchsorted(HZ, EDGES_HZ)
    return 10 * np.log10(np.add.reduceat(pink, edges, axis=1)[:, :-1])


def band_reductions_db(tuning, wearers):
    p, s = primaries(wearers), speakers(wearers, tuning)
    ff, fb = response(tuning.feedforward_sos, tuning), response(tuning.feedback_sos, tuning)
    return levels_db(p) - levels_db((p - s * ff) / (1 + s * fb))


def reductions_db(tuning, wearers):
    """From 50 Hz to 1 kHz."""
    return band_reductions_db(tuning, wearers)[:, 4:18].mean(1)


def assert_safe(tuning, wearers, handled, sensitivity=6, gain=6, phase=30, boost=6, rumble=14):
    """The margins are checked by their meaning: with that gain or that phase added, the loop is stable."""
    loops = speakers([*wearers, *handled], tuning) * response(tuning.feedback_sos, tuning)
    assert abs(1 + loops).min() >= 10 ** (-sensitivity / 20)
    turn = np.exp(1j * np.radians(phase))
    for factor in (0.03, 0.1, 0.3, 1, 10 ** (gain / 20), turn, 1 / turn):
        angles = np.unwrap(np.angle(1 + factor * loops))
        assert abs(angles[:, -1] - angles[:, 0]).max() < np.pi
    assert band_reductions_db(tuning, wearers).min() >= -boost
    assert abs(response(tuning.feedforward_sos, tuning, np.linspace(0, 20, 200))).max() <= 10 ** (rumble / 20)


def music_error_db(tuning, wearers):
    """The largest change from 50 Hz to 8 kHz, for the median wearer."""
    fb, music = response(tuning.feedback_sos, tuning), response(tuning.music_sos, tuning)
    change = 20 * np.log10(abs((1 + fb * music) / (1 + fb * speakers(wearers, tuning))))
    return abs(np.median(change, axis=0)[(HZ >= 50) & (HZ <= 8000)]).max()


def simulated_db(tuning, plant):
    """`band_reductions_db` in a closed loop. The noise repeats, so one period's spectra are exact."""
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(HZ)))
    noise = np.fft.irfft(phases * (HZ > 10) / np.sqrt(HZ + 1))
    noise = np.r_[noise[-24_000:], noise, noise[:4800]] * 0.003 / noise.std()
    run = an.simulate(an.Signal(noise, 48_000), plant, tuning)
    spectra = np.fft.rfft(np.vstack([run.disturbance, run.error])[:, 24_000:-4800]) * np.sqrt(HZ)
    off, on = levels_db(spectra)
    return off - on
