"""The wire format, a zero-based index in decimal ASCII with no terminator, and the two ends' addresses."""

import re
import socket
from typing import Any
from urllib.parse import urlsplit

from antinoise.errors import InputError

USUAL_PORT = 61_557
LOOPBACK = "127.0.0.1"
_INDEX = re.compile(rb"\s*([0-9]{1,4})\s*")


def encode(index: int) -> bytes:
    return str(index).encode()


def decode(datagram: bytes, filters: int) -> int | None:
    """The index, or None for anything that is not one of the bank's."""
    match = _INDEX.fullmatch(datagram)
    return int(match[1]) if match and int(match[1]) < filters else None


def split_address(address: str | int) -> tuple[str | None, int]:
    """The host, if any, and the port, from ``HOST``, ``HOST:PORT``, ``[IPV6]:PORT`` or ``PORT``."""
    text = str(address).strip()
    location = f":{text}" if text.isdigit() else text
    try:
        parts = urlsplit(f"//{location}")
        if parts.netloc != location or "@" in location or parts.port == 0:
            raise ValueError
        return parts.hostname, parts.port or USUAL_PORT
    except ValueError:
        raise InputError(f"{text!r} is not an address; give HOST:PORT, with a port up to 65535") from None


def open_socket(host: str, port: int) -> tuple[socket.socket, Any]:
    """A UDP socket of the host's family, and the address as that socket takes it."""
    try:
        # A name such as localhost may have both kinds of address, and rigs listen on IPv4.
        family, kind, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))
    except OSError, UnicodeError:
        raise InputError(f"the host {host!r} is not known; check its name, or give its IP address") from None
    return socket.socket(family, kind), address
