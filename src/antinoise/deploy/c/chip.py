"""The controller that goes on the chip: all that this one has learned, and nothing that it does not use."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto import AutoCoprocessor
from antinoise.control.controller import Controller
from antinoise.control.frame.supervisor import State
from antinoise.control.generated import Generating
from antinoise.control.settings import power_ratio
from antinoise.deploy.deployed import deployed

_IDLE_HOP_S = 0.032  # the reports of a controller that has no co-processor of its own
_ECHO_DB = -25.0  # of the secondary path, that a limiter can do without
_LOOP_GAIN_DB = -50.0  # of the feedback that is left in when that path's tail is cut off


def for_a_chip(controller: Controller) -> Controller:
    """Fresh, since the sound that `controller` has heard will not be there when the chip starts."""
    model, own = controller.model, controller.coprocessor
    start = (
        controller.filter if controller.elapsed_s and controller.filter.any() else deployed(controller).start
    )
    if isinstance(own, Generating):
        generating = Generating(model, start, own.settings)
        return deployed(controller, generating, start=start, rule=None, open_loop=True)
    if not isinstance(own, AutoCoprocessor):
        hop = max(1, round(_IDLE_HOP_S * model.sample_rate)) if own is None else own.hop
        if controller.step_size:
            return deployed(controller, start=start, hop=hop)
        filters = start[None] if controller.bank is None else controller.bank.filters
        return deployed(controller, None, _shortened(model, filters), start=start, hop=hop, rule=None)
    # At other times the paths are in doubt. And ears are predicted from paths that were measured together.
    if controller.elapsed_s and own.state == State.CANCELLING and not model.ears:
        model = model.replace(**own.paths())
    on_chip = AutoCoprocessor(model, start, own.bank, None, own.settings, own.without, own.branch)
    return deployed(controller, on_chip, model, start=start)


def _shortened(model: Plant, filters: Array) -> Plant:
    """Measured paths end in long, faint tails, which a filter that never adapts has no use for."""
    if model.ears or not model.references:  # these rebuild the disturbance through the whole path
        return model
    secondary = _without_tail(model.secondary, power_ratio(_ECHO_DB) * (model.secondary**2).sum())
    if model.feedback is None:
        return model.replace(secondary=secondary)
    gain = (filters.astype(float) ** 2).sum((1, 2, 3)).max() + 1e-30
    return model.replace(
        secondary=secondary, feedback=_without_tail(model.feedback, power_ratio(_LOOP_GAIN_DB) / gain)
    )


def _without_tail(paths: Array, energy: float) -> Array:
    tails = np.cumsum((paths[..., ::-1].astype(float) ** 2).sum((0, 1)))
    return paths[..., : max(paths.shape[2] - int(np.searchsorted(tails, energy)), 1)]
