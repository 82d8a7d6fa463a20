"""The ``antinoise`` program: finds the commands, and turns bad input into one line."""

import importlib
import logging
import pkgutil
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from antinoise.cli import commands
from antinoise.cli.inputs import SEVERAL_PLANTS
from antinoise.errors import InputError, RunawayError

app = typer.Typer(
    help="Active noise control. In order: import or identify, check, design or tune, simulate, export.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _show_notices() -> None:
    logger = logging.getLogger("antinoise")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one, where the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _repeated(args, {name for p in self.params if p.metavar == SEVERAL_PLANTS for name in p.opts})
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter[Any](given).items():
            if count > 1 and not (option.multiple or option.is_flag):
                raise InputError(
                    f"{option.opts[0]} is given {count} times, and `{self.name}` takes one; give it once"
                )
        return super().parse_args(ctx, args)


def _repeated(args: list[str], options: set[str]) -> list[str]:
    """``--plant a.npz b.npz``, as a shell's pattern gives it, becomes ``--plant a.npz --plant b.npz``."""
    words: list[str] = []
    for word in args:
        if len(words) > 1 and words[-2] in options and word.lower().endswith(".npz") and word[0] != "-":
            words.append(words[-2])
        name, _, value = word.partition("=")
        words += [name, value] if name in options and value else [word]
    return words


for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name.rstrip("_"), cls=_Command)(
        importlib.import_module(f"{commands.__name__}.{_module.name}").command
    )


def main() -> None:
    try:
        app(prog_name="antinoise")
    except (InputError, RunawayError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory; use a shorter recording, fewer taps or fewer channels")
