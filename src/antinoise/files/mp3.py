"""Whether an MP3 file is whole. Its decoder reads what there is, and does not say."""

import re

_KILOBITS = {
    True: (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),  # MPEG 1
    False: (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),  # MPEG 2 and 2.5
}
_RATES = (44_100, 48_000, 32_000)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
# The encoder's summary in the first frame, with flags that promise a count of frames and one of bytes.
_STATED_BYTES = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}|VBRI.{6})(.{4})", re.DOTALL)


def is_cut_mp3(content: bytes) -> bool:
    """Whether it is Layer III, and ends inside a frame or short of the size that its encoder stated."""
    at = 0
    while content.startswith(b"ID3", at):
        at += 10 + sum(
            byte << shift for byte, shift in zip(content[at + 6 : at + 10], (21, 14, 7, 0), strict=False)
        )
    stated = _STATED_BYTES.search(content, at, at + 64)
    if stated and int.from_bytes(stated[1]) > len(content):
        return True
    while size := _frame_bytes(int.from_bytes(content[at : at + 4])):
        at += size
    return at > len(content)


def _frame_bytes(header: int) -> int:
    """Zero for anything but a frame's header, such as a closing tag."""
    version, layer, bit_rate, rate = header >> 19 & 3, header >> 17 & 3, header >> 12 & 15, header >> 10 & 3
    if header >> 21 != 0x7FF or layer != 1 or version == 1 or bit_rate in (0, 15) or rate == 3:
        return 0
    bits = 1000 * _KILOBITS[version == 3][bit_rate - 1] * (1152 if version == 3 else 576)
    return bits * _RATE_DIVISORS[version] // (8 * _RATES[rate]) + (header >> 9 & 1)
