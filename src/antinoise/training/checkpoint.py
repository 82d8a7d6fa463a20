"""An unfinished run on disk, from which the same job carries on."""

import logging
import pickle
from dataclasses import dataclass
from pathlib import Path

import torch

from antinoise.errors import InputError
from antinoise.files.output import whole_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    job: str  # a digest of all that decides the result

    def save(self, step: int, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        with whole_file(self.path) as path, path.open("wb") as file:
            torch.save({"format_version": FORMAT_VERSION, "job": self.job, "step": step, **state}, file)

    def restore(self, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Load the saved state, if there is one, and return the number of steps that it has taken."""
        if not self.path.exists():
            return 0
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            same = (state["format_version"], state["job"]) == (FORMAT_VERSION, self.job)
        except pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError:
            raise InputError(f"{self.path} is damaged, or no checkpoint; delete it to start again") from None
        if not same:
            raise InputError(
                f"{self.path} holds an unfinished run with other settings; repeat those to finish it, "
                "delete it, or choose another output"
            )
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        logging.getLogger("antinoise").info(f"Resuming from {self.path}, at step {state['step']:,}.")
        return state["step"]
