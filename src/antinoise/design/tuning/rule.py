"""The rule that picks a preset from the measured secondary path."""

from typing import NamedTuple, Self

import numpy as np

from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.errors import InputError

_PROBE_HZ = np.array([63.0, 125, 250, 500, 1000])  # where the seal shows


class Rule(NamedTuple):
    """Measure the secondary path's gain at `hz`, and take the preset whose row of `levels_db` is nearest."""

    hz: Array
    levels_db: Array  # (presets, frequencies)

    @classmethod
    def for_groups(cls, wearers: list[Plant], groups: Array) -> Self:
        """One preset for each number in `groups`, in rising order."""
        hz, levels = _probed(wearers)
        return cls(hz, np.array([levels[groups == group].mean(0) for group in np.unique(groups)]))

    def pick(self, plant: Plant) -> int:
        return int(((self.levels_db - _levels_db(plant, self.hz)) ** 2).sum(1).argmin())


def group_wearers(wearers: list[Plant], count: int) -> tuple[Rule, Array]:
    """A rule for `count` groups of like paths, and the group that it picks for each wearer."""
    from scipy.cluster import hierarchy

    tree = hierarchy.ward(_probed(wearers)[1])
    rule = Rule.for_groups(wearers, hierarchy.cut_tree(tree, count)[:, 0])
    groups = np.array([rule.pick(plant) for plant in wearers])
    if (found := len(set(groups))) < count:
        raise InputError(
            f"the wearers' secondary paths form {found} group(s), not {count}; ask for fewer presets"
        )
    return rule, groups


def _probed(wearers: list[Plant]) -> tuple[Array, Array]:
    hz = _PROBE_HZ * min(1, 0.4 * wearers[0].sample_rate / _PROBE_HZ[-1])
    return hz, np.array([_levels_db(plant, hz) for plant in wearers])


def _levels_db(plant: Plant, hz: Array) -> Array:
    if (plant.microphones, plant.speakers) != (1, 1) or plant.sample_rate < 2 * hz.max():
        raise InputError(
            f"a preset is picked from one ear's secondary path up to {hz.max():g} Hz, not from {plant}"
        )
    size = power_of_two(max(plant.sample_rate, plant.secondary.size))
    gains = abs(np.fft.rfft(plant.secondary.ravel(), size))
    return 20 * np.log10(np.interp(hz, np.fft.rfftfreq(size, 1 / plant.sample_rate), gains) + 1e-30)
