"""A sound card, and which of its channels are wired to what."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError

# From the microphones' block, (references + error microphones, time), and whether samples were lost
# before it, to what the speakers play, (speakers, time).
Process = Callable[[Array, bool], Array]

USUAL_RATE = 16_000
_LARGEST_BLOCK = 16_384
_HIGHEST_CHANNEL = 1023
_PATIENCE_S = 5.0


@dataclass(frozen=True)
class SoundCard:
    """One duplex device, so that playing and recording share a clock. Channels count from 0.

    Args:
        device: Its number, or part of its name. By default, the system's.
        references: The inputs of the reference microphones.
        microphones: The inputs of the error microphones.
        speakers: The outputs. Every other output stays silent.
        block_size: Samples in a callback. By default, whatever gives the device its least latency.
    """

    device: int | str | None = None
    references: Sequence[int] = (0,)
    microphones: Sequence[int] = (1,)
    speakers: Sequence[int] = (0,)
    block_size: int = 0

    def __post_init__(self) -> None:
        limits.whole_number(self.block_size, "the block size", 0, _LARGEST_BLOCK)
        for side, channels in (("input", self.inputs), ("output", list(self.speakers))):
            for channel in channels:
                limits.whole_number(channel, f"an {side} channel", 0, _HIGHEST_CHANNEL)
                if channels.count(channel) > 1:
                    raise InputError(f"{side} channel {channel} is used twice; give each its own channel")

    @property
    def inputs(self) -> list[int]:
        return [*self.references, *self.microphones]

    @property
    def layout(self) -> str:
        return f"{len(self.references)}x{len(self.speakers)}x{len(self.microphones)}"

    def likely_rate(self) -> int:
        """16 kHz if the device can record at it, and otherwise its own rate."""
        with self._portaudio() as sounddevice:
            own_rate = self._device(sounddevice, "input")["default_samplerate"]
            try:
                sounddevice.check_input_settings(self.device, max(self.inputs) + 1, samplerate=USUAL_RATE)
            except sounddevice.PortAudioError:
                return round(own_rate)
        return USUAL_RATE

    @contextmanager
    def stream(self, sample_rate: int, process: Process) -> Iterator["Stream"]:
        """Call `process` on each block while the context lasts. With no speakers, nothing is played."""
        stream = Stream(self, process)
        settings = {"blocksize": self.block_size, "dtype": "float32", "latency": "low"}
        settings |= {"device": self.device, "samplerate": sample_rate}
        self.check(sample_rate)
        with self._portaudio() as sounddevice:
            if self.speakers:
                channels = max(self.inputs) + 1, max(self.speakers) + 1
                opened = sounddevice.Stream(channels=channels, callback=stream.duplex, **settings)
            else:
                channels_in = max(self.inputs) + 1
                opened = sounddevice.InputStream(channels=channels_in, callback=stream.record, **settings)
            with opened:
                yield stream

    def check(self, sample_rate: int) -> None:
        """Refuse a device that is missing, or lacks the channels or the rate."""
        self._check_side("input", self.inputs, sample_rate)
        if self.speakers:
            self._check_side("output", self.speakers, sample_rate)

    def _check_side(self, side: str, channels: Sequence[int], sample_rate: int) -> None:
        with self._portaudio() as sounddevice:
            device = self._device(sounddevice, side)
            if max(channels) >= (count := device[f"max_{side}_channels"]):
                raise InputError(
                    f"{device['name']} has {count} {side}(s), counted from 0, so no {side} {max(channels)}; "
                    "choose other channels or another device"
                )
            try:
                getattr(sounddevice, f"check_{side}_settings")(
                    self.device, max(channels) + 1, samplerate=sample_rate
                )
            except sounddevice.PortAudioError as error:
                raise InputError(
                    f"{device['name']} cannot run at {sample_rate} Hz ({error.args[0]}); its own rate is "
                    f"{device['default_samplerate']:.0f} Hz, so measure the plant at that"
                ) from None

    @contextmanager
    def _portaudio(self) -> Iterator[Any]:
        try:
            import sounddevice
        except (ImportError, OSError) as error:
            raise InputError(
                f"a sound card needs sounddevice and PortAudio ({error}); run pip install 'antinoise[live]', "
                "and on Linux install libportaudio2"
            ) from None
        try:
            yield sounddevice
        except sounddevice.PortAudioError as error:
            raise InputError(f"the sound card failed ({error.args[0]}); {_choices(sounddevice)}") from None

    def _device(self, sounddevice: Any, side: str) -> dict[str, Any]:
        try:
            return sounddevice.query_devices(self.device, side)
        except (ValueError, OverflowError, sounddevice.PortAudioError):
            which = "is the default" if self.device is None else f"matches {self.device!r}"
            raise InputError(f"no one sound card with an {side} {which}; {_choices(sounddevice)}") from None


def _choices(sounddevice: Any) -> str:
    devices = [
        f"{d['index']}: {d['name']} ({d['max_input_channels']} in, {d['max_output_channels']} out)"
        for d in sounddevice.query_devices()
    ]
    return f"choose a device from {', '.join(devices)}" if devices else "none is connected, so plug one in"


class Stream:
    """The audio callback. An error in it mutes the speakers for good, and `wait` raises it."""

    def __init__(self, card: SoundCard, process: Process) -> None:
        self._process = process
        self._inputs, self._speakers = np.array(card.inputs), np.array(card.speakers, int)
        self._failed = threading.Event()
        self._error: BaseException | None = None
        self._called_s = time.monotonic()
        self._started = False

    def duplex(self, heard: Array, played: Array, frames: int, times: Any, status: Any) -> None:
        played.fill(0)
        if self._error is not None:
            return
        try:
            # Many devices flag their very first block, before which there was nothing to lose.
            block = self._process(heard.T[self._inputs], bool(status) and self._started)
            played[:, self._speakers] = block.T
        except BaseException as error:
            self._error = error
            self._failed.set()
        self._started, self._called_s = True, time.monotonic()

    def record(self, heard: Array, frames: int, times: Any, status: Any) -> None:
        self.duplex(heard, heard[:, :0].copy(), frames, times, status)

    def wait(self, seconds: float) -> None:
        """Let the stream run for a while."""
        self._failed.wait(seconds)
        if self._error is not None:
            raise self._error
        if time.monotonic() - self._called_s > _PATIENCE_S:
            raise InputError("the sound card has stopped; check that it is still connected")
