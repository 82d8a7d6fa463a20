"""From what a user calls a sound card to PortAudio's input and output devices.

Windows lists a card's inputs and outputs as separate devices, once for each host API. Other systems list one
duplex device, or a microphone and speakers.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from antinoise.errors import InputError

Name = int | str | None
Wanted = Name | tuple[Name, Name]

_BY_LATENCY = ("ASIO", "JACK", "WASAPI", "Core Audio", "ALSA", "WDM-KS", "DirectSound", "MME")
_MME_NAME_LENGTH = 31  # it cuts longer names short


@dataclass(frozen=True)
class Device:
    """One entry of PortAudio's list.

    Attributes:
        channels: How many it has, for ``input`` and for ``output``.
        default_for: The sides on which it stands for the system's default.
    """

    index: int
    name: str
    host_api: str
    channels: dict[str, int]
    own_rate: int
    default_for: frozenset[str]

    @property
    def card(self) -> str:
        """The part of the name that a card's inputs and outputs have in common."""
        if alsa := re.search(r"\((hw:\d+),\d+\)$", self.name):
            return alsa[1]
        if bracketed := re.search(r"\((.*?)\)?$", self.name):
            return bracketed[1].casefold()
        return re.sub(r" ?\b(microphone|speakers?|input|output)\b", "", self.name.casefold())

    def shares_card(self, other: Device) -> bool:
        short, long = sorted((self, other), key=lambda device: len(device.card))
        cut = len(short.name) == _MME_NAME_LENGTH
        return long.card.startswith(short.card) if cut else long.card == short.card

    def __str__(self) -> str:
        counts = f"{self.channels['input']} in, {self.channels['output']} out"
        return f"{self.index}: {self.name} ({counts}) on {self.host_api}"


def list_devices(sounddevice: Any) -> list[Device]:
    apis, devices = sounddevice.query_hostapis(), []
    for index, entry in enumerate(sounddevice.query_devices()):
        api = apis[entry["hostapi"]]
        # Windows' default is on its slowest host API, and WASAPI's default is the same hardware.
        defaults = {
            side
            for which, side in enumerate(("input", "output"))
            if index == sounddevice.default.device[which]
            or ("WASAPI" in api["name"] and index == api[f"default_{side}_device"])
        }
        channels = {side: entry[f"max_{side}_channels"] for side in ("input", "output")}
        rate = round(entry["default_samplerate"])
        devices.append(Device(index, entry["name"], api["name"], channels, rate, frozenset(defaults)))
    return devices


def routes(devices: list[Device], wanted: Wanted, sides: Sequence[str]) -> list[dict[str, Device]]:
    """The device for each of `sides`, on each host API that has them, from the least latency up."""
    names = _names(devices, wanted)
    found: list[dict[str, Device]] = []
    for api in sorted({device.host_api for device in devices}, key=_rank):
        offered = [device for device in devices if device.host_api == api]
        matches = {side: _matches(offered, names[side], side) for side in sides}
        if wanted is not None and names["input"] == names["output"]:
            # One side's name or number stands for its whole card.
            named = [d for side in ("input", "output") for d in _matches(offered, names[side], side)]
            for side in sides:
                partners = [d for d in offered if d.channels[side] and any(map(d.shares_card, named))]
                matches[side] = matches[side] or partners
        if all(len(match) == 1 for match in matches.values()):
            found.append({side: match[0] for side, match in matches.items()})
        elif all(matches.values()) and not found:
            several = list({d.index: d for match in matches.values() for d in match}.values())
            raise InputError(f"several devices match {wanted!r}; {choices(several)}")
    if not found:
        which = "is the default" if wanted is None else f"matches {wanted!r}"
        raise InputError(f"no {' and '.join(sides)} on one host API {which}; {choices(devices)}")
    return found


def choices(devices: list[Device]) -> str:
    if not devices:
        return "none is connected, so plug one in"
    return f"choose a device, or a pair as INPUT,OUTPUT, from {'; '.join(map(str, devices))}"


def _rank(host_api: str) -> tuple[int, str]:
    return next((n for n, name in enumerate(_BY_LATENCY) if name in host_api), len(_BY_LATENCY)), host_api


def _names(devices: list[Device], wanted: Wanted) -> dict[str, Name]:
    """Names have commas too, as in ``hw:1,0``, so text is a pair only if it is no one device's name."""
    pairs: list[Sequence[Name]] = [wanted if isinstance(wanted, tuple | list) else (wanted, wanted)]
    if isinstance(wanted, str):
        splits = [(wanted[: comma.start()], wanted[comma.end() :]) for comma in re.finditer(",", wanted)]
        pairs = [*splits] if re.fullmatch(r"\s*\d+\s*,\s*\d+\s*", wanted) else [*pairs, *splits]
    if len(pairs[0]) != 2:
        raise InputError(f"a device is one name or number, or a pair of input and output, not {wanted!r}")
    for first, second in pairs:
        hits = _matches(devices, first, "input"), _matches(devices, second, "output")
        if any(hits) if first == second else all(hits):
            return {"input": first, "output": second}
    return {"input": pairs[0][0], "output": pairs[0][1]}


def _matches(devices: list[Device], name: Name, side: str) -> list[Device]:
    """By number, by whole name, or else by words that occur in that order in ``name, host API``."""
    devices = [device for device in devices if device.channels[side]]
    if name is None:
        return [device for device in devices if side in device.default_for]
    text = str(name).strip().casefold()
    if text.isdecimal():
        return [device for device in devices if device.index == int(text)]
    titles = [(device, f"{device.name}, {device.host_api}".casefold()) for device in devices]
    exact = [device for device, title in titles if text in (title, device.name.casefold())]
    return exact or [device for device, title in titles if _in_order(text.split(), title)]


def _in_order(words: list[str], title: str) -> bool:
    for word in words:
        _, found, title = title.partition(word)
        if not found:
            return False
    return True
