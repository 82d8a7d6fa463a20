"""Running a tuning in a world. The loop closes at the chip's rate, and is recorded at the plant's."""

import logging
import math
from collections.abc import Callable, Iterator

import numpy as np
import soxr

from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.resampling import path_behind_chip
from antinoise.control.sample.earbud import overflows
from antinoise.control.tuned import Tuned
from antinoise.design.tuning.ears import lead_in
from antinoise.design.tuning.tuning import Tuning, check_one_ear
from antinoise.native.compiler import entry
from antinoise.simulation.air.chip_rate import CHIP_BLOCK, Cavity, Tails, close_block
from antinoise.simulation.run import Run
from antinoise.simulation.world import World

_CHUNK = 4096  # of the plant's samples, resampled at a time


def run_tuned(world: World, tuned: Tuned, runaway: float, progress: Callable[[float], None] | None) -> Run:
    """`runaway` is the error that counts as divergence."""
    check_one_ear(world.plant)
    rate, chip_rate, earbud = world.sample_rate, tuned.tuning.sample_rate, tuned.earbud
    disturbance = world.disturbance_with(lead_in)
    paths = [_paths(stretch.plant, tuned.tuning) for stretch in world.stretches]
    heard = disturbance + world.extra if world.extra.size else disturbance
    reference = world.reference[0] if len(world.reference) else spool.silence(1, world.length)[0]
    blocks = _chip_blocks(heard[0], reference, rate, chip_rate)
    tails, recorder = Tails(max(each.shape[1] for each in paths)), _Recorder(world.length, chip_rate, rate)
    cavity, clipped, earlier = Cavity(world.saturation, runaway), earbud.clipped_samples, overflows(earbud)
    n, length = 0, math.ceil(world.length * chip_rate / rate)
    for stretch, true_paths in zip(world.stretches, paths, strict=True):
        cavity.set_paths(true_paths)
        tails.set_paths(true_paths)
        stop = math.ceil(stretch.stop * chip_rate / rate)
        while n < stop and not cavity.diverged:
            first = n % CHIP_BLOCK
            if not first:
                cavity.noise[:] = next(blocks)
            cavity.arriving[:, first:] = tails.arriving()[:, first:]
            last = entry(close_block)(earbud, cavity, first, min(CHIP_BLOCK, first + stop - n))
            recorder.add(cavity.drive[first:last], cavity.arriving[0, first:last])
            n += last - first
            if last == CHIP_BLOCK:
                tails.add(cavity.played)
            if progress:
                progress(n / length)
    if overflowed := overflows(earbud) - earlier:
        logging.getLogger("antinoise").warning(
            f"Warning: the {tuned.tuning.number_format} arithmetic overflowed {overflowed:,} time(s), "
            "as it would on the chip. Full scale is 1, so scale the noise as the chip's converters would."
        )
    clipped = min(earbud.clipped_samples - clipped + overflowed, n)
    drive, anti_noise = recorder.finish()
    limit = earbud.drive_limit  # which the resampler overshoots wherever the drive was clipped
    return Run(
        disturbance,
        spool.computed(world.length, lambda part: drive[None, part].clip(-limit, limit)),
        spool.computed(world.length, lambda part: disturbance[:, part] - anti_noise[part]),
        rate,
        clipped_samples=math.ceil(clipped * rate / chip_rate),
        diverged_at_s=n / chip_rate if cavity.diverged else None,
    )


def _paths(plant: Plant, tuning: Tuning) -> Array:
    """The secondary and the feedback path as the chip meets them, (2, taps)."""
    paths = [
        path_behind_chip(plant.paths[name], name, plant.sample_rate, tuning.sample_rate, tuning.latency_ms)
        if name in plant.paths
        else np.zeros(1)
        for name in ("secondary", "feedback")
    ]
    return np.array([fit_length(path.ravel(), max(each.size for each in paths)) for path in paths])


def _chip_blocks(error: Array, reference: Array, rate: int, chip_rate: int) -> Iterator[Array]:
    """Both signals at the chip's rate, a block at a time so that memory does not grow, and then silence."""
    stream, waiting = soxr.ResampleStream(rate, chip_rate, 2, quality="VHQ"), np.zeros((0, 2), np.float32)
    for part in spool.chunks(len(error), _CHUNK):
        chunk = np.column_stack([error[part], reference[part]])
        waiting = np.vstack([waiting, stream.resample_chunk(chunk, last=part.stop == len(error))])
        while len(waiting) >= CHIP_BLOCK:
            yield waiting[:CHIP_BLOCK].T
            waiting = waiting[CHIP_BLOCK:]
    yield fit_length(waiting.T, CHIP_BLOCK)
    yield np.zeros((2, CHIP_BLOCK))


class _Recorder:
    """The drive and the anti-noise, brought down to the plant's rate as they come."""

    def __init__(self, length: int, chip_rate: int, rate: int) -> None:
        self._stream = soxr.ResampleStream(chip_rate, rate, 2, quality="VHQ")
        self._signals, self._done = spool.silence(2, length), 0

    def add(self, drive: Array, anti_noise: Array, *, last: bool = False) -> None:
        new = self._stream.resample_chunk(np.column_stack([drive, anti_noise]), last=last)
        room = self._signals[:, self._done : self._done + len(new)]
        room[:] = new[: room.shape[1]].T
        self._done += len(new)

    def finish(self) -> Array:
        self.add(*self._signals[:, :0], last=True)
        return self._signals
