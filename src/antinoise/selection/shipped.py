"""The trained networks that come with antinoise. ``models/README.md`` is their model card."""

from functools import cache
from pathlib import Path

from antinoise.design.bank import Bank
from antinoise.selection.network import NetworkSelector, read_selector

MODELS = Path(__file__).with_name("models")


def shipped_selector(bank: Bank) -> NetworkSelector | None:
    """The shipped network that was trained for `bank`, if there is one."""
    return next((_ready(selector) for selector in _shipped() if not selector.stamp.mismatch(bank)), None)


@cache
def _shipped() -> list[NetworkSelector]:
    return [read_selector(path) for path in sorted(MODELS.glob("*.onnx"))]


_ready = cache(NetworkSelector.warmed_up)
