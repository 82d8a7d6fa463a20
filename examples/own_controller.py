"""Put your own controller beside ours. Any object with `step(x, e)` will do."""

import numpy as np

import antinoise as an


class LeakyFxNLMS:
    """Filtered-x NLMS whose filter slowly forgets."""

    def __init__(self, model: an.Plant, taps: int, step_size: float = 0.02, leak: float = 1e-6) -> None:
        self.secondary, self.step_size, self.leak = model.secondary[0, 0], step_size, leak
        self.weights, self.filtered = np.zeros(taps), np.zeros(taps)
        self.reference = np.zeros(max(taps, len(self.secondary)))  # newest first

    def step(self, x: float, e: float) -> float:
        """The drive now. `e` is one sample old, so it belongs with the lines as they still are."""
        gain = self.step_size * e / (self.filtered @ self.filtered + 1e-6)
        self.weights = (1 - self.leak) * self.weights + gain * self.filtered
        self.reference = np.concatenate([[x], self.reference[:-1]])
        heard = self.secondary @ self.reference[: len(self.secondary)]
        self.filtered = np.concatenate([[heard], self.filtered[:-1]])
        return float(self.weights @ self.reference[: len(self.weights)])


plant = an.load_plant("paper")
noise = an.Signal(an.synthetic_noise().samples[:, :64_000], 16_000)
comparison = an.compare(noise, plant, [LeakyFxNLMS(plant, taps=512), "hybrid"], taps=512)
print(comparison)
an.figures.reduction_over_time(comparison).savefig("own_controller.png", dpi=150)
