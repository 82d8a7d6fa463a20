"""The options that the commands for real hardware share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.control.controller import Controller
    from antinoise.deploy.card.sound_card import SoundCard

_FLAGS = {"feedback": "with-feedback", "targets_db": "order-target"}  # where they differ from the option


def _channels(name: str, what: str) -> Any:
    return typer.Option(name, metavar="N", help=f"The {what}, from 0; repeatable. By default, in order.")


DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        help="A sound card's number or part of its name, or INPUT,OUTPUT. By default, the system's.",
    ),
]
ReferenceOption = Annotated[list[int] | None, _channels("--reference", "input of a reference microphone")]
MicrophoneOption = Annotated[list[int] | None, _channels("--microphone", "input of an error microphone")]
SpeakerOption = Annotated[list[int] | None, _channels("--speaker", "output of a speaker")]
BlockSizeOption = Annotated[
    int, typer.Option("--block-size", help="Samples in a callback; 0 lets the sound card choose.")
]
DurationOption = Annotated[
    float | None, typer.Option("--duration", metavar="SECONDS", help="Stop after this long.")
]
StepSizeOption = Annotated[float | None, typer.Option("--step-size", help="For a controller that adapts.")]
BankOption = Annotated[
    Path | None, typer.Option("--bank", metavar="FILE", help="A bank from `antinoise design`.")
]
WithFeedbackOption = Annotated[
    bool, typer.Option("--with-feedback", help="Auto also cancels, by feedback, what the references miss.")
]
SelectorOption = Annotated[
    Path | None, typer.Option("--selector", metavar="FILE", help="A selector from `antinoise train`.")
]


def open_card(
    device: str | None,
    references: list[int] | None,
    microphones: list[int] | None,
    speakers: list[int] | None,
    block_size: int = 0,
    counts: tuple[int, int, int] = (1, 1, 1),
    tachometer: int | None = None,
) -> SoundCard:
    """Channels that were not given are the first free ones: `counts` references, microphones, speakers."""
    from antinoise.deploy.card.sound_card import SoundCard

    taken = [*(references or []), *(microphones or []), *([] if tachometer is None else [tachometer])]
    free = (channel for channel in range(len(taken) + sum(counts)) if channel not in taken)
    return SoundCard(
        device,
        references or [next(free) for _ in range(counts[0])],
        microphones or [next(free) for _ in range(counts[1])],
        speakers or list(range(counts[2])),
        block_size,
        tachometer,
    )


def wiring(card: SoundCard) -> str:
    sides = {"Reference on input": card.references, "error microphone on input": card.microphones}
    sides["tachometer on input"] = [] if card.tachometer is None else [card.tachometer]
    sides["speaker on output"] = card.speakers
    text = "; ".join(f"{what} {', '.join(map(str, on))}" for what, on in sides.items() if on)
    return f"{text.capitalize()}."


def open_controller(
    name: str,
    plant: Plant,
    taps: int,
    step_size: float | None,
    bank_file: Path | None,
    selector_file: Path | None,
    **more: Any,
) -> Controller:
    """The named controller. An option that it does not take is refused, since it would not be deployed."""
    from antinoise.control.catalogue import make_controller, options_of
    from antinoise.files.stored import load_bank
    from antinoise.selection.network import load_selector

    options = {
        "step_size": step_size,
        "bank": bank_file and load_bank(bank_file),
        "selector": selector_file and load_selector(selector_file),
        **more,
    }
    for option, value in options.items():
        if value is not None and option not in options_of(name):
            flag = _FLAGS.get(option, option.replace("_", "-"))
            raise InputError(f"{name} takes no --{flag}; leave it out")
    return make_controller(name, plant, taps=taps, **options)


@contextmanager
def stopping_gently() -> Iterator[None]:
    """A request to end the process, or a closed terminal, acts as Ctrl-C does."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    for number in before:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
