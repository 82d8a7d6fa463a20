"""The compiled signal processing against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal

from antinoise.dsp import arithmetic, bands, fft, fir, spectra, toeplitz
from antinoise.dsp.cross_spectrum import Spectrum, follow_spectrum
from antinoise.dsp.minimum_phase import MinimumPhase, earliest_responses
from antinoise.dsp.noise import Noise, next_block
from antinoise.native.compiler import compiled
from antinoise.native.parts import Floats, Rows, aligned, zeros
from antinoise.native.vectors import SPAN
from antinoise.simulation.air.convolve import convolve_into

SEEDS = st.integers(0, 999)


def random(seed, *shape):
    return aligned(np.random.default_rng(seed).standard_normal(shape))


def as_complex(rows):
    real, imaginary = np.split(rows, 2, -1)
    return real + 1j * imaginary


@given(count=st.integers(0, 200), seed=SEEDS)
def test_dot_and_scaled_add(count, seed):
    a, b = random(seed, 2, 200)
    assert arithmetic.dot(a, b, count) == pytest.approx(a[:count] @ b[:count], abs=1e-4)
    expected = a + 0.5 * b * (np.arange(200) < count)
    arithmetic.add_scaled(a, 0.5, b, count)
    np.testing.assert_allclose(a, expected, atol=1e-6)


@given(
    outputs=st.sampled_from([32, 96, 192]),
    spans=st.integers(0, 1),
    taps=st.sampled_from([1, 31, 32, 33, 48, 64, 100]),
    seed=SEEDS,
)
def test_the_correlation(outputs, spans, taps, seed):
    out, coefficients, samples = random(seed, 3, 384)
    outputs += spans * SPAN
    expected = out + np.pad(np.correlate(samples, coefficients[:taps])[:outputs], (0, 384 - outputs))
    fir.add_correlation(out, outputs, coefficients, taps, samples)
    np.testing.assert_allclose(out, expected, atol=1e-4)


@given(taps=st.sampled_from([1, 127, 128, 301, 5000]), length=st.sampled_from([1, 700, 40_000]), seed=SEEDS)
@settings(max_examples=20)
def test_the_fast_convolution_is_a_convolution_and_not_even_its_rounding_looks_ahead(taps, length, seed):
    paths, x = random(seed, 2, 3, taps), random(seed + 1, 3, 50 + length)
    expected, cut = signal.fftconvolve(paths.astype(float), x[None], axes=2).sum(1), seed % length
    out, other = np.zeros((2, 2, length), np.float32)
    convolve_into(out, paths, x[:, 50:], 0, length, x[:, :50])
    np.testing.assert_allclose(out, expected[:, 50 : 50 + length], atol=1e-4 * np.sqrt(taps))
    x[:, 50 + cut :] *= 1e6
    convolve_into(other, paths, x[:, 50:], 0, length, x[:, :50])
    np.testing.assert_array_equal(other[:, :cut], out[:, :cut])


@compiled
def lost_to_rounding(x: float, n: int) -> float:
    return max(x * 0.1, x / n, 1 / n) - x


def test_literals_and_integers_keep_arithmetic_in_single_precision_as_in_c():
    assert lost_to_rounding(0.3333333, 3) == np.float32(1) / np.float32(3) - np.float32(0.3333333)


@pytest.mark.parametrize("size", [512, 1024, 4096, 32_768])
def test_the_transform_is_the_dft_at_odd_frequencies_and_can_be_inverted(size):
    plan, signals, out = fft.Fft(size), random(size, 2, size), zeros(2, size)
    fft.transform(plan, out, signals)
    turns = (2 * np.arange(0, plan.bins, 37) + 0.5) / size
    expected = signals @ np.exp(-2j * np.pi * np.outer(np.arange(size), turns))
    np.testing.assert_allclose(as_complex(out)[:, ::37], expected, atol=1e-5 * size)
    fft.invert(plan, out, out)
    np.testing.assert_allclose(out, signals, atol=1e-5)


@given(outputs=st.integers(1, 3), inputs=st.integers(1, 3), seed=SEEDS)
def test_a_product_of_spectra_is_a_convolution(outputs, inputs, seed):
    plan, paths, x, out = (
        fft.Fft(512),
        random(seed, outputs, inputs, 40),
        random(seed + 1, inputs, 400),
        zeros(outputs, 512),
    )
    spectra.add_through(out, 1.0, plan.spectra(paths), plan.spectra(x), inputs)
    fft.invert(plan, out, out)
    np.testing.assert_allclose(out[:, :439], signal.fftconvolve(paths, x[None], axes=2).sum(1), atol=1e-3)


@compiled
def filter_in_blocks(out: Rows, block: Rows, filters: fir.Fir, line: fir.Line, x: Rows, size: int) -> None:
    """As a closed loop does: each sample is known only once the one before has been worked out."""
    for start in range(0, x.shape[1], size):
        fir.advance(line, size)
        fir.filter_block(block, size, filters, line)
        for t in range(size):
            fir.put(line, 0, t, x[0][start + t])
            fir.add_onset(block[0], filters, 0, t, x[0][start + t])
            out[0][start + t] = block[0][t]


@given(taps=st.integers(1, 150), size=st.sampled_from([1, 5, 32]), seed=SEEDS)
def test_a_fir_in_blocks_is_a_convolution(taps, size, seed):
    response, x, out = random(seed, 1, 1, taps), random(seed + 1, 1, 480), zeros(1, 480)
    filter_in_blocks(out, zeros(1, 32), fir.Fir(response), fir.Line(1, taps), x, size)
    np.testing.assert_allclose(out, signal.lfilter(response[0, 0], 1, x), atol=1e-4)


@compiled
def solve_toeplitz(out: Rows, system: toeplitz.Toeplitz, lags: Rows, values: Rows) -> bool:
    for pair in range(len(lags)):
        toeplitz.set_correlation(system, pair // system.channels, pair % system.channels, lags[pair])
    solvable = toeplitz.factorise(system)
    arithmetic.mix(out, 0.0, 1.0, toeplitz.apply_inverse(system, values))
    return solvable


@given(channels=st.integers(1, 3), taps=st.integers(2, 40), seed=SEEDS)
def test_the_block_toeplitz_solver(channels, taps, seed):
    x = signal.lfilter([1], [1, -0.5], random(seed, channels, 2000)) + random(seed + 1, 2000)
    lags = np.array([[np.correlate(a, b, "full")[1999:][:taps] / 2000 for b in x] for a in x])
    matrix = np.block(
        [[linalg.toeplitz(lags[a, b], lags[b, a]) for b in range(channels)] for a in range(channels)]
    )
    values, out = random(seed + 2, channels, taps), zeros(channels, 512)
    assert solve_toeplitz(out, toeplitz.Toeplitz(channels, taps, taps), aligned(lags), values)
    np.testing.assert_allclose(matrix @ out[:, :taps].ravel(), values.ravel(), atol=1e-3)
    assert not solve_toeplitz(out, toeplitz.Toeplitz(channels, taps, taps), aligned(-lags), values)


@compiled
def make_earliest(room: MinimumPhase, paths: Rows) -> None:
    earliest_responses(room, paths)


def test_the_earliest_response_has_no_delay_and_its_zeros_inside_the_circle():
    room = MinimumPhase(1, 32)
    make_earliest(room, aligned([np.pad([0.5, 1.0], (20, 20))]))
    np.testing.assert_allclose(room.responses[0], np.pad([1.0, 0.5], (0, 30)), atol=1e-3)


@compiled
def noise_in_bands(out: Rows, noise: Noise, grid: bands.Bands, amplitudes: Floats) -> None:
    for block in range(len(out)):
        next_block(noise, out[block], 0, bands.spread(grid, amplitudes))


def test_noise_has_the_spectrum_that_is_asked_for_and_the_cross_spectrum_finds_it():
    plan, out, found = fft.Fft(512), zeros(400, 256), zeros(5)
    grid, amplitudes = bands.Bands(plan, np.linspace(0, 0.5, 5)), aligned([2, 2, 2, 1, 1])
    noise_in_bands(out, Noise(plan, 1, 256), grid, amplitudes)
    hz, density = signal.welch(out.ravel(), return_onesided=False)
    assert [density[(low < hz) & (hz < low + 0.1)].mean() for low in (0.1, 0.39)] == pytest.approx(
        [4, 1], rel=0.1
    )
    spectrum = Spectrum(512, 1, 1.0)
    for frame in out.reshape(-1, 1, 512):
        follow_spectrum(spectrum, plan.spectra(frame))
    bands.average(found, grid, spectrum.matrix)
    assert found[0] / found[4] == pytest.approx(4, rel=0.15)
    assert bands.overall(grid, found) == pytest.approx(1, rel=0.01)
