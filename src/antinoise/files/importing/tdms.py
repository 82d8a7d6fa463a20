"""National Instruments' TDMS files. Each group is a table of channels."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from antinoise import limits
from antinoise.errors import InputError
from antinoise.files.importing.columns import Column, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.timing import Timing

MOST_TDMS_BYTES = 2**32


def read_tdms(path: Path) -> Contents:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    limits.at_most(path.stat().st_size, MOST_TDMS_BYTES, "bytes in the file")
    log_manager.set_level(logging.CRITICAL)  # it prints what is reported here
    try:
        with TdmsFile.open(path) as file:
            if file.file_status.incomplete_final_segment:
                raise InputError("the file is truncated; copy it again")
            channels = [channel for group in file.groups() for channel in group.channels()]
            limits.at_most(sum(map(len, channels)), limits.MOST_SAMPLES, "samples that the file claims")
            groups: dict[str, list[tuple[Column, Timing]]] = {}
            for channel in channels:
                if len(channel) and channel.dtype.kind in "fiuc":
                    group = groups.setdefault(channel.group_name, [])
                    group.append((Column(channel.name, len(group), channel[:]), _timing(channel.properties)))
    except InputError:
        raise
    except Exception as error:  # the library reports damage in many ways
        raise InputError(f"a damaged TDMS file ({str(error)[:100]}); copy it again") from None
    return Contents(parts={name: partial(_group, group) for name, group in groups.items()})


def _timing(properties: dict[str, Any]) -> Timing:
    step_s, start_s = properties.get("wf_increment", 1), properties.get("wf_start_offset", 0)
    if not 1e-9 < step_s <= 1 / limits.LOWEST_RATE:
        return Timing()
    return Timing.of_step(step_s, 0, round(start_s / step_s) if abs(start_s) < 1 else 0)


def _group(channels: list[tuple[Column, Timing]]) -> Contents:
    if len({timing for _, timing in channels if timing != Timing()}) > 1:
        return Contents(parts={one[0].name: partial(_group, [one]) for one in channels})
    contents = table_contents([column for column, _ in channels])
    return replace(contents, timing=contents.timing & max((t for _, t in channels), key=lambda t: t.lowest))
