"""All of `Auto` in closed loop on an emulated Cortex-M7."""

import subprocess
from pathlib import Path

from deploy.compiled import run
from deploy.test_export import CORTEX_M7
from deploy.tools import need
from made_up import room

import antinoise as an
from antinoise.acoustics.arrays import fit_length
from antinoise.deploy.c.translator.state import definition

MEMORY = """SECTIONS {
    .text 0 : { KEEP(*(.start)) *(.text*) *(.rodata*) }
    .data 0x20010000 : { *(.data*) *(.bss*) end = .; }
}"""


def test_it_learns_a_reversed_speaker_within_the_stated_work_and_stack(tmp_path):
    model = room(rate=16_000, drive_limit=10)
    cost = an.export(an.Auto(model, taps=512), tmp_path)
    paths = {"PRIMARY": model.primary, "SECONDARY": -model.secondary}
    tables = [definition(fit_length(path, 72), name) for name, path in paths.items()]
    (tmp_path / "paths.h").write_text("\n".join(["#define PATH_TAPS 72", *tables, ""]))
    (tmp_path / "memory.ld").write_text(MEMORY)
    flags = (
        *CORTEX_M7,
        "-O2",
        "-I.",
        "-Tmemory.ld",
        "-nostartfiles",
        "--specs=nosys.specs",
        "-Wl,--no-warn-rwx-segments",
    )
    sources = Path(__file__).with_name("cortex_loop.c"), "antinoise.c"
    subprocess.run(
        [need("arm-none-eabi-gcc"), *flags, *sources, "-lm", "-o", "loop.elf"], cwd=tmp_path, check=True
    )
    board = "-M mps2-an500 -nographic -icount shift=0 -chardev file,id=out,path=out.txt"
    run(
        need("qemu-system-arm"),
        *board.split(),
        "-semihosting-config",
        "chardev=out",
        "-kernel",
        "loop.elf",
        cwd=tmp_path,
    )
    left, step, work, hop, stack = map(int, (tmp_path / "out.txt").read_text().split())
    assert left < 1e6 / 100 and stack <= cost.stack_bytes
    # A multiply-accumulate takes one instruction, and up to four more to load and store its numbers.
    stated = cost.most_macs_per_step, cost.most_macs_per_work, cost.most_work_macs_per_hop
    for macs, spent in zip(stated, (step, work, hop), strict=True):
        assert macs / 2 < spent < 5 * macs
