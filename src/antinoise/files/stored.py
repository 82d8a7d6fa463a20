"""Plant files and bank files: NumPy archives, never pickled."""

import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.earbuds import SYNTHETIC, synthetic_earbuds
from antinoise.acoustics.engine import CABIN, synthetic_cabin
from antinoise.acoustics.paper import paper_plant
from antinoise.acoustics.plant import Plant
from antinoise.design.filters.bank import Bank
from antinoise.errors import InputError, about
from antinoise.files.output import PathLike, whole_file
from antinoise.files.source import readable_file

# A file states the oldest version that can hold it. Only plants have a second.
FORMAT_VERSION, PLANT_VERSION = 1, 2
_NUMBERS = {
    "format_version",
    "sample_rate",
    "wearer_sample_rate",
    "drive_limit",
    "references",
    "lead_in",
    "latency_ms",
}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    RuntimeError,
    OSError,
    TokenError,
    SyntaxError,
)


def load_plant(source: PathLike) -> Plant:
    """Open a plant file, or a built-in plant: ``"paper"``, ``"synthetic"`` (an earbud) or ``"cabin"``."""
    if str(source).lower() == "paper":
        return paper_plant()
    if str(source).lower() == SYNTHETIC and not Path(source).is_file():
        return next(iter(synthetic_earbuds(1).wearers.values()))
    if str(source).lower() == CABIN and not Path(source).is_file():
        return synthetic_cabin()
    optional = ("primary", "feedback", "drive_limit", "references", "ears", "calibration", "lead_in")
    with stored_fields(source, "plant", ("secondary", "sample_rate"), optional) as fields:
        return Plant(**fields)


def save_plant(target: PathLike, plant: Plant) -> None:
    # A release that knows no ears would take them for microphones, so it must refuse the file.
    version = PLANT_VERSION if plant.ears or not plant.references else FORMAT_VERSION
    save_arrays(
        target,
        format_version=version,
        **vars(plant) | {"ears": plant.ears or None, "lead_in": plant.lead_in or None},
    )


def load_bank(source: PathLike) -> Bank:
    with stored_fields(
        source, "bank", ("filters", "sample_rate"), ("bands_hz", "primary", "unlimited")
    ) as fields:
        return Bank(**fields)


def save_bank(target: PathLike, bank: Bank) -> None:
    save_arrays(target, **vars(bank))


def save_arrays(target: PathLike, format_version: int = FORMAT_VERSION, **arrays: Any) -> None:
    """Write an archive with the format version and each array that is not None."""
    present = {name: value for name, value in arrays.items() if value is not None}
    with whole_file(target) as path, path.open("wb") as file:
        np.savez(file, format_version=format_version, **present)


def load_arrays(source: PathLike) -> dict[str, Array]:
    """Every array in an ``.npz`` archive, by name. An entry that was saved as None is left out."""
    path = readable_file(source)
    try:
        with zipfile.ZipFile(path) as archive:
            claimed = sum(member.file_size for member in archive.infolist())
            limits.at_most(claimed, 16 * limits.MOST_COEFFICIENTS, "bytes that the file claims")
            arrays = {}
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = read_array(member)
            return {name: array for name, array in arrays.items() if array is not None}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path}: damaged or not an .npz archive ({error}); `antinoise import` reads other formats"
        ) from None


def read_array(stream: IO[bytes]) -> Array | None:
    """One ``.npy`` array, after checking the size that its header claims. None for a pickled scalar."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject and shape == ():
        return None  # what numpy.savez makes of primary=None
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never opened; save plain arrays of numbers")
    limits.at_most(
        math.prod(shape) * dtype.itemsize, 8 * limits.MOST_COEFFICIENTS, "bytes that an array claims"
    )
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


@contextmanager
def stored_fields(
    source: PathLike, kind: str, required: tuple[str, ...], optional: tuple[str, ...], maker: str = "import"
) -> Iterator[dict[str, Any]]:
    """Yield a file's known entries, and put the file's name on any complaint about them."""
    found: dict[str, Any] = {name.lower(): array for name, array in load_arrays(source).items()}
    with about(Path(source)):
        for name in found.keys() & _NUMBERS:
            if found[name].size != 1 or found[name].dtype.kind not in "fiu":
                raise InputError(f"`{name}` must be one number")
            found[name] = found[name].item()
        if found.get("format_version", 1) > (PLANT_VERSION if kind == "plant" else FORMAT_VERSION):
            raise InputError("it was written by a newer antinoise; upgrade to open it")
        if missing := [name for name in required if name not in found]:
            raise InputError(
                f"not a {kind} file: it lacks {' and '.join(missing)} "
                f"(it holds {', '.join(found) or 'nothing'}); make one with `antinoise {maker}`"
            )
        yield {name: found[name] for name in (*required, *optional) if name in found}
