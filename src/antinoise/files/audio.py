"""Sound files."""

import re
from pathlib import Path

import numpy as np
import soundfile

from antinoise import limits
from antinoise.acoustics.signal import Signal
from antinoise.errors import InputError
from antinoise.files.output import PathLike, whole_file
from antinoise.files.source import readable_file

# libsndfile reads a cut-off file without complaint, but logs that its sound chunk is short.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
_CUT_STREAM = re.compile(r"lacks an end-of-stream bit.*Junk after", re.DOTALL)
_STREAMED = 0x7FFF_0000  # a recorder that cannot know the size in advance states about 2 or 4 GB


def load_audio(source: PathLike) -> Signal:
    """Read WAV, FLAC, Ogg or MP3, with all its channels, at its own rate."""
    path = readable_file(source)
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            short = _SHORT_CHUNK.search(file.extra_info)
            if short and int(short[2]) + 1 < int(short[1]) < _STREAMED:
                raise InputError(f"the file is truncated, to {short[2]} of {short[1]} bytes; copy it again")
            if _CUT_STREAM.search(file.extra_info):
                raise InputError("the file is truncated, in the middle of its stream; copy it again")
            limits.at_most(file.frames * file.channels, limits.MOST_SAMPLES, "samples that the file claims")
            return Signal(file.read(dtype="float32", always_2d=True).T, file.samplerate)
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(f"{path}: damaged or not audio ({reason}); use WAV, FLAC, Ogg or MP3") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def save_audio(target: PathLike, signal: Signal) -> None:
    """Write a sound file of the kind that its suffix names. WAV is 32-bit float, so it never clips."""
    kind = Path(target).suffix[1:].upper()
    if kind not in ("WAV", "FLAC", "OGG", "MP3"):
        raise InputError(f"{target}: the name must end in .wav, .flac, .ogg or .mp3")
    if kind != "WAV" and np.abs(signal.samples).max() > 1:
        raise InputError(f"{target}: the sound passes full scale and would clip; scale it, or write .wav")
    subtype = {"WAV": "FLOAT", "FLAC": "PCM_24"}.get(kind)
    if kind == "WAV" and signal.samples.nbytes > 2**32 - 2**16:
        kind = "RF64"
    try:
        with (
            whole_file(target) as path,
            soundfile.SoundFile(path, "w", signal.sample_rate, signal.channels, subtype, format=kind) as file,
        ):
            for start in range(0, signal.length, 65_536):  # the Ogg encoder crashes on huge writes
                file.write(signal.samples[:, start : start + 65_536].T)
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(f"{Path(target).name}: writing failed ({reason}); is the disk full?") from None
