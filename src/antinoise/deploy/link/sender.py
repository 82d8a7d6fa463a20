"""A co-processor on its own device: it hears the noise, and sends the index of the filter to use."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import numpy as np
import soxr

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.signal import Signal
from antinoise.control.controller import Controller
from antinoise.control.controllers import Hybrid
from antinoise.control.switching import ask
from antinoise.deploy.card.sound_card import SoundCard
from antinoise.deploy.deployed import checked_duration
from antinoise.deploy.link.datagrams import encode, open_socket, split_address
from antinoise.errors import InputError

_TICK_S = 0.02
_BLOCKS_KEPT = 4096


def send_indices(
    controller: Controller,
    source: Signal | SoundCard,
    address: str,
    *,
    repeat_s: float | None = None,
    duration_s: float | None = None,
    paced: bool = True,
    show: Callable[[float, int], None] = lambda time_s, index: None,
) -> None:
    """Send 0, and then the choice of the controller's selector whenever it changes, by UDP.

    Args:
        source: A recording, or a sound card whose reference microphones are listened to.
        address: ``HOST`` or ``HOST:PORT``. The usual port is 61557.
        repeat_s: Send the index again this often, since a datagram can be lost.
        duration_s: Stop after this much sound. By default, at the end of a recording.
        paced: Whether a recording takes as long as it would to play.
        show: Called with the time and the index at each change.
    """
    host, port = split_address(address)
    if not host:
        raise InputError(f"{address!r} names no host; give the controller's address as HOST:PORT")
    if not isinstance(controller, Hybrid) or controller.bank is None:
        raise InputError(f"indices come from a selector and a bank, as in Hybrid(plant), not {controller!r}")
    model, hop, rate = controller.model, controller.hop, controller.model.sample_rate
    repeat, end = checked_duration(repeat_s) * rate, checked_duration(duration_s) * rate
    channels = source.channels if isinstance(source, Signal) else len(source.references)
    if channels != model.references:
        raise InputError(f"the plant takes {model.references} reference(s), not {channels}")
    blocks = _played(source, rate, paced) if isinstance(source, Signal) else _heard(source, rate)
    link, destination = open_socket(host, port)
    with link, closing(blocks):
        frame = next(blocks)
        try:
            link.sendto(encode(0), destination)
        except OSError as error:
            raise InputError(f"cannot send to {address} ({error.strerror}); check the address") from None
        show(0.0, 0)
        index = sent = heard = sent_at = 0
        failing = False
        for block in blocks:
            frame, heard = np.hstack([frame, block]), heard + block.shape[1]
            while frame.shape[1] >= hop:
                whole, frame = np.nan_to_num(frame[:, :hop], posinf=0, neginf=0), frame[:, hop:]
                if whole.any() and index != (choice := ask(controller.selector, whole, controller.bank)):
                    index = choice
                    show((heard - frame.shape[1]) / rate, index)
            if index != sent or heard - sent_at >= repeat:
                try:
                    link.sendto(encode(index), destination)
                    sent, sent_at, failing = index, heard, False
                except OSError as error:  # the network may come back, so the next block tries again
                    if not failing:
                        logging.getLogger("antinoise").warning("Sending fails for now (%s).", error.strerror)
                    failing = True
            if heard >= end:
                return


def _played(recording: Signal, rate: int, paced: bool) -> Generator[Array]:
    """Like `_heard`, an empty block once the source is open, and then its sound."""
    if recording.sample_rate != rate:
        raise InputError(f"the noise is at {recording.sample_rate} Hz; use .resample({rate}), the plant's")
    yield recording.samples[:, :0]
    size, start_s = max(1, round(_TICK_S * rate)), time.monotonic()
    for start in range(0, recording.length, size):
        if paced:
            time.sleep(max(0, start_s + (start + size) / rate - time.monotonic()))
        yield recording.samples[:, start : start + size]


def _heard(card: SoundCard, rate: int) -> Generator[Array]:
    card = replace(card, microphones=(), speakers=())
    own_rate = card.likely_rate()
    resampler = soxr.ResampleStream(own_rate, rate, len(card.references))
    blocks: deque[Array] = deque(maxlen=_BLOCKS_KEPT)

    def keep(block: Array, dropped: bool) -> Array:
        blocks.append(block)
        return block[:0]

    with card.stream(own_rate, keep) as stream:
        yield np.zeros((len(card.references), 0), np.float32)
        while True:
            stream.wait(_TICK_S)
            if blocks:
                sound = np.hstack([blocks.popleft() for _ in range(len(blocks))])
                yield resampler.resample_chunk(np.ascontiguousarray(sound.T)).T
