"""The training loop."""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from antinoise.acoustics.arrays import Array
from antinoise.training.checkpoint import Checkpoint
from antinoise.training.recipes import Recipe

SAVE_EVERY_S = 20.0
# Cross-entropy charges all wrong choices alike. This much of the expected regret is added to it.
REGRET_WEIGHT = 0.25


def descend(
    network: nn.Module,
    batch: Callable[[int], tuple[Array, Array]],
    recipe: Recipe,
    shortest_crop: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: Callable[[float], None],
) -> None:
    """Fit `network` in place. Each step depends on its number alone, so a resumed run ends the same.

    Args:
        batch: From a batch's number to its features and its regrets: how far each filter's score
            lies below the best.
    """
    kind = torch.optim.Adam if recipe.as_published else torch.optim.AdamW
    optimiser = kind(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    device = next(network.parameters()).device
    steps, saved_at = recipe.epochs * recipe.batches, time.monotonic()
    first = checkpoint.restore(network, optimiser)
    network.train()
    for step in range(first, steps):
        epoch, position = divmod(step, recipe.batches)
        if position == 0 or step == first:
            order = np.random.default_rng([seed, epoch]).permutation(recipe.batches)
        features, regrets = batch(int(order[position]))
        length = max(shortest_crop, round(recipe.crop_at(step / steps) * features.shape[-1]))
        start = max(0, features.shape[-1] - length) // 2
        logits = network(torch.tensor(features[..., start : start + length], device=device))
        optimiser.param_groups[0]["lr"] = recipe.rate_at(step / steps)
        optimiser.zero_grad()
        _loss(
            logits, recipe.sharpness * torch.tensor(regrets, device=device), soft=not recipe.as_published
        ).backward()
        optimiser.step()
        if time.monotonic() - saved_at >= SAVE_EVERY_S:
            checkpoint.save(step + 1, network, optimiser)
            saved_at = time.monotonic()
        progress((step + 1) / steps)
    checkpoint.save(steps, network, optimiser)
    network.eval()


def _loss(logits: Tensor, regrets: Tensor, soft: bool) -> Tensor:
    if not soft:
        return nn.functional.cross_entropy(logits, regrets.argmin(1))
    regrets = regrets.clamp(max=30)  # weights past this would be denormal, and slow
    expected_regret = (logits.softmax(1) * regrets).sum(1).mean()
    return nn.functional.cross_entropy(logits, (-regrets).softmax(1)) + REGRET_WEIGHT * expected_regret
