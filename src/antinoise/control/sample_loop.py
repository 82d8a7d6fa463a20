"""The sample loop's side of the two messages."""

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.loop.guard import RECOVERY
from antinoise.control.loop.state import new_state
from antinoise.control.messages import Command, Report, Status
from antinoise.design.bank import Bank

# Equation 7's beta, relative to the power that r would have if x stayed at its recent peak.
REGULARISER = 1e-7


class SampleLoop:
    """Holds the compiled loop's state, reports what it heard, and obeys commands."""

    def __init__(
        self, model: Plant, taps: int, hop: int, bank: Bank | None, *, normalised: bool, guarded: bool
    ) -> None:
        self.state = new_state(model, taps, hop, normalised=normalised, guarded=guarded)
        self._taps, self._bank = taps, bank
        self._set_secondary(model.secondary)

    @property
    def filter(self) -> Array:
        """A copy of the control filter, (speakers, references, taps)."""
        return self.state.weights[..., self._taps - 1 :: -1].copy()

    @property
    def status(self) -> Status:
        registers, guard = self.state.registers[0], self.state.guard[0]
        counts = registers["bad_samples"], registers["clipped_samples"], guard["ducks"], guard["strikes"]
        return Status(*map(int, counts))

    def report(self) -> Report:
        """What was heard in the hop that has just filled. The next hop starts."""
        state = self.state
        log, errors, drives = state.log.copy(), len(state.references), -len(state.drives)
        state.registers["logged"] = 0
        return Report(log[:errors], log[errors:drives], log[drives:], self.filter, self.status)

    def obey(self, command: Command) -> None:
        """Carry out a command between two samples. The delay lines are kept."""
        state = self.state
        registers = state.registers[0]
        new = command.filter
        if command.index is not None and self._bank is not None:
            new = fit_length(self._bank.filters[command.index], self._taps)
        if new is not None or command.gain is not None:
            # The fade starts from what sounds now, even in the middle of another.
            leaving = registers["fade_left"] * registers["fade_slope"]
            state.fading[:] *= leaving
            if new is not None:
                state.fading[:] += (self.filter - new)[..., ::-1]
                state.weights[..., : self._taps] = new[..., ::-1]
                registers["shrinking"] = 0
            sounding = registers["gain"] - leaving * registers["gain_change"]
            if command.gain is not None:
                registers["gain"] = command.gain
            registers["gain_change"] = registers["gain"] - sounding
            registers["fade_left"], registers["fade_slope"] = command.fade, 1 / max(command.fade, 1)
        if command.step_size is not None:
            registers["step_size"] = command.step_size
        if command.off_gain is not None:
            state.guard["off_gain"] = command.off_gain
        if command.bystander_power is not None:
            guard = state.guard[0]
            guard["heard_off"] = max(guard["heard_off"], command.bystander_power)
            guard["strikes"] = guard["hold_left"] = guard["probation_left"] = 0
            guard["recovery"] = RECOVERY * guard["fast"]
        if command.secondary is not None:
            self._set_secondary(command.secondary)

    def _set_secondary(self, secondary: Array) -> None:
        self.state.secondary[:] = fit_length(secondary, self.state.secondary.shape[2])[..., ::-1]
        self.state.registers["regulariser_scale"] = REGULARISER * self._taps * (secondary**2).sum()
