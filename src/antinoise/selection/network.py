"""A trained selector, run by ONNX Runtime."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.design.filters.bank import Bank
from antinoise.errors import InputError, about
from antinoise.selection.features import FEATURES
from antinoise.selection.spectral import MOST_WEIGHT
from antinoise.selection.stamp import WEIGHTS, Stamp, read_stamp

MOST_MODEL_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class NetworkSelector:
    """From one frame of reference samples, (references, time) or (time,), to a bank index.

    It holds the file's bytes, so a pickled copy works on a machine that lacks the file.
    """

    path: Path
    stamp: Stamp = field(repr=False)
    model: bytes = field(repr=False)

    @property
    def name(self) -> str:
        return f"cnn ({self.stamp.network})"

    @property
    def sample_rate(self) -> int:
        return self.stamp.sample_rate

    @property
    def frame_length(self) -> int:
        return self.stamp.frame_length

    @property
    def macs(self) -> float:
        """The network's multiply-accumulates for a frame. NaN if its file does not say."""
        return self.stamp.macs if isinstance(self.stamp.macs, int) else np.nan

    def check_fits(self, bank: Bank, *, weighs: bool = False) -> None:
        """Refuse a bank other than the one that the network was trained for, or another use of it."""
        if weighs != (self.stamp.labels == WEIGHTS):
            raise InputError(
                f"{self.path} chooses a filter, and GFANC needs weights; train it with `--labels weights`"
                if weighs
                else f"{self.path} gives weights, which only GFANC takes; run that controller alone with it"
            )
        if mismatch := self.stamp.mismatch(bank):
            raise InputError(f"{self.path} {mismatch}; use that bank, or train a selector for this one")

    def __call__(self, frame: ArrayLike) -> int:
        """Silence gets filter 0, the all-round one."""
        samples = self._fitted(frame)
        return int(self._run(samples).argmax()) if np.ptp(samples, axis=1).any() else 0

    def weights(self, frame: ArrayLike) -> Array:
        """For a network that was trained on `weights` labels: one for each sub-band filter."""
        return np.clip(1 + self.logits(frame), 0, MOST_WEIGHT)

    def logits(self, frame: ArrayLike) -> Array:
        """The network's output, one value a filter. The largest is its choice."""
        return self._run(self._fitted(frame))

    def _run(self, samples: Array) -> Array:
        features = FEATURES[self.stamp.features](samples[None])
        return open_session(self.model).run(None, {"features": features})[0][0]

    def _fitted(self, frame: ArrayLike) -> Array:
        """The newest `frame_length` samples, with a shorter frame mirrored to fill them."""
        samples, references = np.atleast_2d(np.asarray(frame, float)), self.stamp.bank_shape[2]
        if samples.shape[:-1] != (references,) or samples.size == 0:
            raise InputError(f"{self.path} takes frames of ({references}, time), not {np.shape(frame)}")
        samples = samples[:, -self.frame_length :]
        if not np.isfinite(samples).all():
            samples = np.nan_to_num(samples, posinf=0, neginf=0)
        if missing := self.frame_length - samples.shape[1]:
            samples = np.pad(samples, [(0, 0), (missing, 0)], "reflect")
        return samples

    def warmed_up(self) -> NetworkSelector:
        """Run the network once, so that damage shows now and the first real frame is not late."""
        try:
            outputs = self.logits(np.zeros((self.stamp.bank_shape[2], 1))).shape
        except ImportError:
            raise
        except Exception:  # ONNX Runtime's errors share no narrower base
            outputs = None
        if outputs != (self.stamp.bank_shape[0],):
            raise InputError(f"{self.path}: its network is damaged; copy it or train it again")
        return self


def load_selector(source: str | os.PathLike[str]) -> NetworkSelector:
    """Open an ONNX file that `antinoise train` wrote."""
    return read_selector(Path(source)).warmed_up()


def read_selector(path: Path) -> NetworkSelector:
    """Read the file and its stamp, without running the network."""
    with about(path):
        if not path.is_file():
            raise InputError("no such file; check the name and the folder")
        limits.at_most(path.stat().st_size, MOST_MODEL_BYTES, "bytes in the file")
        model = path.read_bytes()
        stamp = read_stamp(_description(model))
        limits.checked_rate(stamp.sample_rate)
        limits.whole_number(stamp.bank_shape[2], "the number of references", 1, limits.MOST_CHANNELS)
    return NetworkSelector(path, stamp, model)


def _description(model: bytes) -> str:
    try:
        return str(open_session(model).get_modelmeta().custom_metadata_map["antinoise"])
    except ImportError:
        raise
    except Exception:  # ONNX Runtime's errors share no narrower base
        raise InputError(
            "not a selector, or it is truncated or its network is damaged; copy it again, or make one with "
            "`antinoise train`"
        ) from None


@lru_cache(maxsize=8)
def open_session(model: bytes, weights: tuple[tuple[str, bytes], ...] = ()) -> Any:
    """`weights` are the name and the content of each file in which the model keeps them."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One thread starts no pool, so nothing spins beside the sample loop.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    for name, content in weights:
        options.add_external_initializers_from_files_in_memory([name], [content], [len(content)])
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
