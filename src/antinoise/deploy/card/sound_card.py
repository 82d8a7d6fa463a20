"""A sound card, and which of its channels are wired to what."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from antinoise import limits
from antinoise.deploy.card.stream import Process, Stream
from antinoise.errors import InputError

USUAL_RATE = 16_000
_LARGEST_BLOCK = 16_384
_HIGHEST_CHANNEL = 1023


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
    def stream(self, sample_rate: int, process: Process) -> Iterator[Stream]:
        """Call `process` on each block while the context lasts. With no speakers, nothing is played."""
        settings = {"blocksize": self.block_size, "dtype": "float32", "latency": "low"}
        settings |= {"device": self.device, "samplerate": sample_rate}
        self.check(sample_rate)
        stream = Stream(self.inputs, self.speakers, process)
        with self._portaudio() as sounddevice:
            if self.speakers:
                channels = max(self.inputs) + 1, max(self.speakers) + 1
                opened = sounddevice.Stream(channels=channels, callback=stream.duplex, **settings)
            else:
                channels_in = max(self.inputs) + 1
                opened = sounddevice.InputStream(channels=channels_in, callback=stream.record, **settings)
            try:
                opened.start()
                yield stream
            finally:
                if opened.stopped or stream.answers():
                    opened.stop()
                    opened.close()
                else:  # PortAudio waits minutes for a device that has gone, both here and at exit
                    atexit.unregister(sounddevice._exit_handler)
                    threading.Thread(target=opened.close, daemon=True).start()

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
                f"a sound card needs sounddevice and PortAudio ({error}); "
                "run pip install '.[live]' in the clone, and on Linux install libportaudio2"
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
