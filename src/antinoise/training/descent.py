"""The training loop."""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from antinoise.training.checkpoint import Checkpoint
from antinoise.training.recipes import Recipe

SAVE_EVERY_S = 20.0
# Cross-entropy charges all wrong choices alike. This much of the expected regret is added to it.
REGRET_WEIGHT = 0.25


def descend(
    network: nn.Sequential,
    batch: Callable[[int], tuple[Tensor, Tensor]],
    recipe: Recipe,
    shortest_crop: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: Callable[[float], None],
) -> None:
    """Fit `network` in place. Each step depends on its number alone, so a resumed run ends the same.

    Args:
        batch: From a batch's number to its features and its regrets: how far each filter's score
            lies below the best. For weights, those are matrices: see `WeightsLabeller`.
    """
    device = next(network.parameters()).device
    halved = recipe.thorough and _has_bfloat16(device)
    if halved:
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kind = (
        torch.optim.Adam if recipe.as_published else Orthogonalised if recipe.thorough else torch.optim.AdamW
    )
    optimiser = kind(network.parameters(), weight_decay=recipe.weight_decay, fused=not recipe.thorough)
    steps, saved_at = recipe.epochs * recipe.batches, time.monotonic()
    first = checkpoint.restore(network, optimiser)
    for step in range(first, steps):
        epoch, position = divmod(step, recipe.batches)
        if position == 0 or step == first:
            order = np.random.default_rng([seed, epoch]).permutation(recipe.batches)
        features, regrets = batch(int(order[position]))
        length = max(shortest_crop, round(recipe.crop_at(step / steps) * features.shape[-1]))
        start = max(0, features.shape[-1] - length) // 2
        # A small batch's statistics are noise, which the last stretch of accuracy cannot bear.
        network.train(not recipe.thorough or step < steps / 5)
        with torch.autocast(device.type, torch.bfloat16, halved):
            hidden = network[:-1](features[..., start : start + length].contiguous())
        logits = network[-1](hidden)
        optimiser.param_groups[0]["lr"] = recipe.rate_at(step / steps)
        optimiser.zero_grad()
        _loss(logits, recipe.sharpness * regrets, soft=not recipe.as_published).backward()
        optimiser.step()
        if time.monotonic() - saved_at >= SAVE_EVERY_S:
            checkpoint.save(step + 1, network, optimiser)
            saved_at = time.monotonic()
        progress((step + 1) / steps)
    checkpoint.save(steps, network, optimiser)
    network.eval()


class Orthogonalised(torch.optim.AdamW):
    """AdamW, whose step for each inner convolution is replaced by the nearest orthogonal matrix.

    That is the idea of Muon (Jordan et al., 2024): weak directions then learn as fast as strong ones.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        inner = [weight for weight in group["params"] if weight.ndim == 4][1:]
        before = [weight.clone() for weight in inner]
        super().step()
        for weight, old in zip(inner, before, strict=True):
            x = self.state[weight]["exp_avg"].flatten(1)
            x = x / (x.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz
                gram = x @ x.T
                x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
            step = 0.2 * max(x.shape) ** 0.5 * x.view(weight.shape)  # about as large as AdamW's
            weight.copy_(old - group["lr"] * (step + group["weight_decay"] * old))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _loss(logits: Tensor, regrets: Tensor, soft: bool) -> Tensor:
    if regrets.ndim == 3:  # the logarithm of the error's power, so that no label is needed
        v = nn.functional.pad(logits.double(), (1, 0), value=1)
        beyond = (logits.abs() - 1).relu().square().sum(1)  # a selector holds its weights from 0 to 2
        return (torch.einsum("ta,tab,tb->t", v, regrets, v).clamp(min=1e-9).log() + beyond).mean()
    if not soft:
        return nn.functional.cross_entropy(logits, regrets.argmin(1))
    regrets = regrets.clamp(max=30)  # weights past this would be denormal, and slow
    expected_regret = (logits.softmax(1) * regrets).sum(1).mean()
    return nn.functional.cross_entropy(logits, (-regrets).softmax(1)) + REGRET_WEIGHT * expected_regret
