"""A user's controller by its name: ``module:Name``, ``file.py:Name`` or ``network.onnx``."""

import contextlib
import importlib
import re
import sys
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from antinoise.errors import InputError
from antinoise.simulation.outside.drivers import is_onnx
from antinoise.simulation.outside.whole_signal import WholeSignal

_IN_MODULE = re.compile(r"(.+\.py|[\w.]+):([^\W\d][\w.]*)")


def names_own(name: str) -> bool:
    return is_onnx(name) or bool(_IN_MODULE.fullmatch(name))


def open_own(name: str, folder: Path = Path()) -> Imported | WholeSignal:
    """Files and modules are looked for in `folder`, and modules then in the current one and as usual."""
    if is_onnx(name) or not (parts := _IN_MODULE.fullmatch(name)):
        return WholeSignal(folder / name)
    module, attribute = parts.groups()
    folders = [folder.resolve(), Path.cwd()]
    if module.endswith(".py"):
        if not (file := folder / module).is_file():
            raise InputError(f"{file}: no such file; check the name and the folder")
        module, folders = file.stem, [file.resolve().parent]
    imported = Imported(module, attribute, tuple(map(str, dict.fromkeys(folders))))
    imported.load()
    return imported


@dataclass(frozen=True)
class Imported:
    """It travels as a name: a worker could not unpickle a class whose module is not yet on its path."""

    module: str
    attribute: str
    folders: tuple[str, ...]

    @property
    def __name__(self) -> str:
        return self.attribute

    def load(self) -> Any:
        module = self.load_module()
        try:
            return reduce(getattr, self.attribute.split("."), module)
        except AttributeError:
            own = [n for n, v in vars(module).items() if getattr(v, "__module__", None) == self.module]
            raise InputError(
                f"{getattr(module, '__file__', None) or self.module} has no {self.attribute}; "
                f"it defines {', '.join(own) or 'no class or function'}"
            ) from None

    def load_module(self) -> Any:
        """The folders stay on the path for the module's later imports, but last, where they hide nothing."""
        sys.path[:0] = self.folders
        importlib.invalidate_caches()
        try:
            with contextlib.redirect_stdout(sys.stderr):  # standard output may be promised to JSON
                module = importlib.import_module(self.module)
        except (Exception, SystemExit) as error:
            absent = isinstance(error, ModuleNotFoundError) and f"{self.module}.".startswith(f"{error.name}.")
            raise InputError(
                f"there is no module {self.module} in {' or '.join(self.folders)}, nor an installed one"
                if absent
                else f"importing {self.module} failed: {type(error).__name__}: {error}"
            ) from error
        finally:
            for folder in self.folders:
                sys.path.remove(folder)
            sys.path += [folder for folder in self.folders if folder not in sys.path]
        meant = next(filter(Path.is_file, (Path(f, f"{self.module}.py") for f in self.folders)), None)
        found = getattr(module, "__file__", None)
        if meant and not (found and Path(found).resolve() == meant.resolve()):
            raise InputError(f"{meant} has the name of another module, {found or 'a built-in'}; rename it")
        return module
