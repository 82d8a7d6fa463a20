"""The standard algorithms against their equations, written out, and a user's own rule."""

import copy
import pickle

import numba
import numpy as np
import pytest
from made_up import RATE, room, rumble, stepped
from numba.core import event

import antinoise as an
from antinoise.control.gfanc import GFANC
from antinoise.native.compiler import _CompileNotice
from antinoise.native.numbers import TINY
from antinoise.studies.bench.suite import generated_noise, generated_rig

TAPS = 41
ALGORITHMS = [an.ModifiedFxLMS, an.FxAP, an.FxRLS, an.FrequencyFxLMS]


def roughness(w):
    """The gradient of half the sum of the squared differences between neighbouring taps."""
    differences = np.eye(TAPS)[:-1] - 0.75 * np.eye(TAPS)[1:]
    return (w.reshape(-1, TAPS) @ differences.T @ differences).ravel()


class Equations:
    """Equation 6 in double precision. `r()` is (microphones, weights), with the newest taps first."""

    caution = 0.0

    def run(self, x, plant, model):
        pad, length = 1024, x.shape[1]
        x, y = np.pad(x.astype(float), [(0, 0), (pad, 0)]), np.zeros((plant.speakers, pad + length))
        r = np.zeros((plant.microphones, plant.speakers, plant.references, pad + length))
        w, peak = np.zeros((plant.speakers, plant.references, TAPS)), 0.0

        rate, means, excess = 1 / (1 + 0.03 * RATE), np.zeros(3), 1.0
        gain, explained = (model.secondary**2).sum(), 2 * (model.primary**2).sum() / plant.references

        def through(paths, signals):
            return np.einsum("oit,it->o", paths, past(signals, paths.shape[2]))

        def past(signals, count, age=0):
            return signals[..., n - age - count + 1 : n - age + 1][..., ::-1]

        self.r = lambda age=0: past(r, TAPS, age).reshape(len(r), -1)
        self.signal = lambda count, age: past(r, count, age)[..., ::-1]
        for n in range(pad, pad + length):
            y[:, n] = through(w, x)
            self.e = through(plant.primary, x) - through(plant.secondary, y)
            self.d = self.e + through(model.secondary, y)
            r[..., n] = np.einsum("mkt,jt->mkj", model.secondary, past(x, model.secondary.shape[2]))
            peak = max(peak * 0.5 ** (1 / (TAPS + model.secondary.shape[2])), x[:, n] @ x[:, n])
            means += rate * (
                [self.e @ self.e, gain * y[:, n] @ y[:, n], explained * x[:, n] @ x[:, n]] - means + TINY
            )
            left, made, allowed = means
            excess = max((left - 100 * made) / (allowed + TINY), excess * (1 - 4 * rate), 1)
            self.power = ((self.r() ** 2).sum() + self.caution * TAPS * gain * peak) * excess**2
            share = left / (min(left + made / plant.speakers, allowed) + TINY)
            self.penalty = 3 * max(1e-4 * RATE, 1) ** 2 * share**2 * (self.r() ** 2).sum() / w.size
            w += self.update(w.ravel(), n - pad).reshape(w.shape)
        return y[:, pad:]


class Modified(Equations):
    caution, kind, options = 0.01, an.ModifiedFxLMS, {"step_size": 0.3, "leak": 1e-4}

    def update(self, w, n):
        return 0.3 * (self.d - self.r() @ w) @ self.r() / self.power - 1e-4 * w


class Projection(Equations):
    caution, kind, options = 1.0, an.FxAP, {"step_size": 0.1, "order": 3}

    def update(self, w, n):
        self.ds = [self.d, *(self.ds[:2] if n else [0 * self.d] * 2)]
        rows = np.vstack([self.r(age) for age in range(3)])
        delta, errors = 0.01 * self.power / len(self.d), np.hstack(self.ds) - rows @ w
        step = 0.1 * np.linalg.solve(rows @ rows.T + delta * np.eye(len(rows)), errors) @ rows
        smoothing = min(0.1 * 0.1 * 3**2 * self.penalty / (delta or 1), 0.25) if n % 3 == 2 else 0
        return step - smoothing * roughness(w + step)


class LeastSquares(Equations):
    """With the correlation matrix itself, and no recursion for its inverse."""

    caution, kind, options = 0.01, an.FxRLS, {"memory_s": 400 / RATE}

    def update(self, w, n):
        size, r = len(w), self.r()
        if n == 0:
            self.correlation, self.samples = size * np.eye(size), 0
        if not r.any():
            return 0 * w
        period, self.samples = 400 // (2 * size), self.samples + 1
        self.correlation *= 1 - 1 / 400
        apart = np.zeros(size)
        if self.samples % period == 0:
            row, oldest = divmod((self.samples // period - 1) % size, TAPS)
            turn = row * TAPS + TAPS - 1 - oldest
            self.correlation[turn, turn] += 1e-4 * period * size
            if oldest:
                apart[turn : turn + 2] = np.sqrt(self.penalty * period * size) * np.array([1, -0.75])
        r, d = np.vstack([r, apart]), np.append(self.d, 0)
        self.correlation += size / self.power * r.T @ r
        return np.linalg.solve(self.correlation, size / self.power * (d - r @ w) @ r)


class Partitioned(Equations):
    caution, kind, options = 4.0, an.FrequencyFxLMS, {"step_size": 0.2, "block": 24}

    def update(self, w, n):
        block, size = 24, 512
        self.es = [*(self.es if n % block else []), self.e]
        if len(self.es) < block:
            return 0 * w
        bins = np.arange(size // 2)
        dft = np.exp(-2j * np.pi * np.outer(np.arange(size), bins + 0.5) / size)
        spectra = np.array([self.signal(size, age) @ dft for age in range(0, TAPS, block)])
        floor = 0.03 * self.power * len(spectra) * block / TAPS
        floor += self.penalty * len(spectra) * block * abs(1 - 0.75 * dft[1]) ** 2
        now = block / size * (abs(spectra) ** 2).sum((0, 1, 2, 3)) + floor
        self.density = np.maximum(now, 0.8 * self.density + 0.2 * now) if n > block else now
        skirts = 0.6 ** (2 * block / size * abs(bins[:, None] - bins))
        descent = np.einsum("pmkjf,mf->kjpf", spectra.conj(), np.transpose(self.es) @ dft[-block:])
        rough = np.pad(roughness(w).reshape(-1, TAPS), [(0, 0), (0, -TAPS % block)])
        descent -= self.penalty * block * rough.reshape(*descent.shape[:3], block) @ dft[:block]
        steps = (descent / (skirts * self.density).max(1) @ dft[:block].conj().T).real * 2 / size
        return 0.2 * steps.reshape(*steps.shape[:2], -1)[..., :TAPS]


@pytest.mark.parametrize("channels", [(1, 1, 1), (2, 2, 2), (1, 3, 2)])
@pytest.mark.parametrize("equations", [Modified, Projection, LeastSquares, Partitioned])
def test_each_algorithm_follows_its_equations(equations, channels):
    plant, noise = room(*channels), rumble(0.1, channels[0])
    model = plant.replace(secondary=0.9 * plant.secondary[..., :30])
    drive = equations().run(noise.samples, plant, model)
    for wrap in (lambda controller: controller, stepped):
        run = an.simulate(noise, plant, wrap(equations.kind(model, taps=TAPS, **equations.options)))
        assert run.reduction_db(0.025)[-1] > 2
        assert np.abs(run.drive - drive).max() < 1e-3 * drive.std()


@pytest.mark.parametrize("kind", [*ALGORITHMS, an.Generated])
def test_the_defaults_work_at_any_level_after_silence_and_across_a_jump(kind):
    plant, samples = room(), np.pad(rumble(2).samples, [(0, 0), (RATE, 0)])

    def reduction(samples):
        return an.simulate(an.Signal(samples, RATE), plant, kind(plant, taps=64)).reduction_db(0.5)

    usual = reduction(samples)
    assert usual[-1] > 10
    for gain in (1e-4, 1e4):
        np.testing.assert_allclose(reduction(gain * samples), usual, atol=0.2)
    jumps = np.hstack([1e-4 * samples, 1e4 * samples[:, RATE:], 1e-4 * samples])
    across = reduction(jumps)
    assert across[6:10].min() > 10 and across[-1] > usual[-1] - 1


@pytest.mark.parametrize("delay", [0, 700])
@pytest.mark.parametrize("kind", ALGORITHMS)
def test_no_default_diverges_on_a_tone(kind, delay):
    plant = room()
    plant = plant.replace(secondary=np.pad(plant.secondary, [(0, 0), (0, 0), (delay, 0)]))
    for hz in (93.0, 445.3, 1007.8):
        tone = an.Signal(np.sin(2 * np.pi * hz / RATE * np.arange(4 * RATE)), RATE)
        reduction = an.simulate(tone, plant, kind(plant, taps=64)).reduction_db(0.5)
        assert reduction.min() > 0 and reduction[-1] > 20


@pytest.mark.parametrize("kind", [an.FxNLMS, *ALGORITHMS])
def test_other_sound_in_a_quiet_room_does_not_make_the_next_noise_louder(kind):
    plant, (hiss, other) = room(), np.random.default_rng(0).standard_normal((2, 2 * RATE))
    noise = rumble(0.25).samples[0]
    sound = an.Signal(np.r_[1e-4 * noise.std() * hiss, noise], RATE)
    bystander = an.Signal(0.03 * noise.std() * other, RATE)
    run = an.simulate(sound, plant, kind(plant, taps=64), bystander=bystander)
    assert run.diverged_at_s is None and np.abs(run.error).max() < 1.5 * np.abs(run.disturbance).max()


@pytest.mark.parametrize("kind", [an.FxNLMS, *ALGORITHMS])
def test_a_resonance_of_the_primary_path_does_not_excuse_other_sound(kind):
    plant, (hiss, other) = room(), np.random.default_rng(0).standard_normal((2, 2 * RATE))
    ringing = 0.99 ** np.arange(300) * np.cos(2.5 * np.arange(300))
    plant = plant.replace(primary=np.convolve(plant.primary[0, 0], np.eye(300)[0] + ringing))
    noise = rumble(0.25).samples[0]
    sound = an.Signal(np.r_[1e-4 * noise.std() * hiss, noise], RATE)
    level = 1e-4 * noise.std() * np.abs(np.fft.rfft(plant.primary, 4096)).max()
    run = an.simulate(sound, plant, kind(plant, taps=64), bystander=an.Signal(level * other, RATE))
    onset = np.s_[:, 2 * RATE : 2 * RATE + RATE // 20]
    assert run.error[onset].std() < 1.1 * run.disturbance[onset].std()


@pytest.mark.parametrize("rig", range(3))
@pytest.mark.parametrize("kind", [an.FxAP, an.FxRLS, an.FrequencyFxLMS])
def test_a_speaker_that_is_a_little_late_does_not_make_a_whitening_rule_run_away(kind, rig):
    model, noise = generated_rig(rig, 7, 16_000, "1x1x1")[1], generated_noise(rig, 7, 16_000, 1, 6)[1]
    run = an.simulate(noise, model.with_latency(0.125), kind(model, taps=128))
    assert run.diverged_at_s is None and run.reduction_db().min() > 0


def test_rls_does_not_wind_up_beside_a_tone():
    plant, tone = room(), 0.1 * np.sin(0.3 * np.arange(10 * RATE))  # for 500 memories
    noise = an.Signal(np.r_[tone, rumble(1).samples[0]], RATE)
    reduction = an.simulate(noise, plant, an.FxRLS(plant, taps=48, memory_s=0.02)).reduction_db(0.5)
    assert reduction[-3] > 60 and reduction[-2] > 0 and reduction[-1] > 10


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (an.FxRLS, {"taps": 4096}, "limit of 2,048"),
        (an.FxRLS, {"memory_s": 0}, "memory_s must be"),
        (an.FxAP, {"order": 0}, "order"),
        (an.FrequencyFxLMS, {"block": 0}, "block length"),
        (an.FxNLMS, {"leak": 1.5}, "leak"),
        (an.OwnRule, {}, "has no rule"),
    ],
)
def test_bad_options_are_refused(kind, options, words):
    with pytest.raises(an.InputError, match=words):
        kind(room(), **options)


class Leaky(an.OwnRule):
    @staticmethod
    @numba.njit
    def update(state, e, r, w, step_size, power, x, y):
        if state[1] < 0:
            raise ValueError("asked for")
        state[1:] = x[-1, -1], y[-1]
        state[1] = abs(state[1])
        for i in range(len(w)):
            step = -state[0] * w[i]
            for m in range(len(e)):
                step += step_size * e[m] * r[m, i] / power
            w[i] += step


@pytest.mark.parametrize("channels", [(1, 1, 1), (2, 3, 2)])
def test_an_own_rule_matches_the_built_in_one_and_so_do_its_copies(channels):
    plant, noise = room(*channels), rumble(0.3, channels[0])
    own = Leaky(plant, taps=TAPS, step_size=0.1, state=[1e-3, 0, 0])
    expected = an.simulate(noise, plant, an.FxNLMS(plant, taps=TAPS, step_size=0.1, leak=1e-3)).drive
    for each in (copy.deepcopy(own), pickle.loads(pickle.dumps(own)), own):
        run = an.simulate(noise, plant, each)
        np.testing.assert_allclose(run.drive, expected, atol=1e-3 * expected.std())
        assert each.state[1:].tolist() == [abs(noise.samples[-1, -1]), run.drive[-1, -1]]


def test_an_own_rule_compiles_when_all_else_came_from_the_cache():
    with event.install_listener("numba:compile", _CompileNotice()):  # one that has had nothing to say yet
        type("Idle", (an.OwnRule,), {"update": staticmethod(lambda w: None)})(room())


def test_what_has_no_c_is_refused(tmp_path):
    plant = room(drive_limit=1)
    for controller in (Leaky(plant, state=[0, 0, 0]), GFANC(plant, taps=64)):
        with pytest.raises(an.InputError, match="cannot be exported"):
            an.export(controller, tmp_path)


def test_an_own_rule_that_raises_ends_the_run():
    own = Leaky(room(), taps=TAPS, state=[0, 0, 0])
    own.state[1] = -1
    assert not own.process(rumble(0.01).samples, rumble(0.01).samples).any() and own.loop.overflowed


@pytest.mark.parametrize(
    ("update", "words"),
    [
        (lambda w, mu: None, "takes w and any of r, e"),
        (lambda w, state: state[0], "fails on a first sample: IndexError"),
        (
            lambda w: room(),
            r"numba cannot compile .* at line \d+ of .*test_rules.py: Untyped global name 'room'",
        ),
    ],
)
def test_a_faulty_own_rule_gets_a_message(update, words):
    with pytest.raises(an.InputError, match=words) as caught:
        type("Faulty", (an.OwnRule,), {"update": staticmethod(update)})(room())
    assert "\n" not in str(caught.value)


def predicting():
    """The speaker is later than the noise, so the best filter depends on the noise."""
    plant = room()
    return plant.replace(secondary=np.pad(plant.secondary, [(0, 0), (0, 0), (30, 0)]))


def test_generated_follows_the_noise_without_reading_the_error():
    plant, time = predicting(), np.arange(2 * RATE)
    noise = an.Signal(np.r_[np.sin(0.2 * time), np.sin(0.7 * time)] + rumble(4).samples[0] / 100, RATE)
    run = an.simulate(noise, plant, an.Generated(plant, taps=64))
    assert (
        run.reduction_db()[1::2].min()
        > 20
        > 3
        > an.simulate(noise, plant, an.Fixed(plant, taps=64)).mean_reduction_db
    )
    deaf = an.Generated(plant, taps=64).process(noise.samples, np.full_like(noise.samples, np.nan))
    np.testing.assert_allclose(deaf, run.drive, atol=1e-2)


def test_generated_does_no_harm_when_a_loud_noise_follows_a_tone():
    plant = predicting()
    noise = an.Signal(np.r_[1e-3 * np.sin(0.2 * np.arange(2 * RATE)), 1e3 * rumble(1).samples[0]], RATE)
    assert an.simulate(noise, plant, an.Generated(plant, taps=64)).reduction_db(0.05).min() > -3


def test_the_count_of_multiply_accumulates():
    plant = room(2, 3, 4)
    weights, paths = 2 * 3 * 100, plant.secondary.size
    assert an.macs_per_sample(an.Fixed(plant, taps=100)) == weights
    assert an.macs_per_sample(an.FxNLMS(plant, taps=100)) == (1 + 4) * weights + 2 * paths
    assert an.macs_per_sample(an.ModifiedFxLMS(plant, taps=100)) == (1 + 2 * 4) * weights + 3 * paths
    assert (
        weights
        < an.macs_per_sample(an.Generated(plant, taps=100))
        < an.macs_per_sample(an.Auto(plant, taps=100))
    )
    assert weights < an.macs_per_sample(an.SFANC(plant, taps=100)) < 3 * weights
    assert an.macs_per_sample(an.SFANC(plant, taps=100, selector=lambda frame: 0)) is None
    assert an.macs_per_sample(Leaky(plant, state=[0, 0, 0])) is None
    assert an.macs_per_sample(stepped(an.Fixed(plant, taps=100))) is None
