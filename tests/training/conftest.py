import numpy as np
import pytest

import antinoise as an


@pytest.fixture(scope="session")
def earbud():
    """A resonant speaker with one sample of lead, at a low rate so that training is quick."""
    time = np.arange(96)
    ring = np.exp(-time / 9) * np.cos(2 * np.pi * 0.17 * time)
    shell = np.exp(-time / 5) * np.cos(2 * np.pi * 0.04 * time)
    return an.Plant(
        primary=np.pad(shell, (3, 0)), secondary=np.pad(np.convolve(ring, [0.6, 1]), (2, 0)), sample_rate=2000
    )
