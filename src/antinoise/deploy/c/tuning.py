"""A tuning's C: its translated sample, and a public call for each of a few routines."""

import inspect
from typing import Any

import numpy as np

from antinoise.control.sample import earbud
from antinoise.control.sample.chip_limiter import ChipLimiter
from antinoise.control.tuned import Tuned
from antinoise.deploy.c.cost import Cost
from antinoise.deploy.c.source import primitives_for, templates
from antinoise.deploy.c.translator.program import Program, comment
from antinoise.deploy.c.translator.state import State
from antinoise.deploy.c.translator.statements import translate
from antinoise.deploy.c.trial import Trial
from antinoise.native.parts import Floats

_CALLS = {
    "step": earbud.step,
    "process": earbud.drive_block,
    "clipped_samples": earbud.clipped_samples,
    "ducks": earbud.ducks,
    "bypass_limiter": earbud.bypass_limiter,
}
_INTEGER_CALLS = {"step_integers": earbud.drive_word, "overflows": earbud.overflows}
_OUTPUT = "y"  # every other array is only read
_ALIGNMENT_BYTES = 16
_TRIAL_SAMPLES = 2048
_FLOAT_TOLERANCE = 0.01  # of the largest drive: a compiler may fuse a product and a sum


def describe_tuning(tuned: Tuned) -> dict[str, Any]:
    """What the templates need to know. The C starts from rest, and has the limiter."""
    tuning = tuned.tuning
    limiter = ChipLimiter(tuning, tuned.model)
    program = Program({"earbud": earbud.Earbud(tuning, tuned.drive_limit, limiter)})
    public = _CALLS | (_INTEGER_CALLS if tuning.numbers.fraction_bits else {})
    prototypes, calls = zip(*(_public(program, *each) for each in public.items()), strict=True)
    state = State(program, "antinoise")
    macs = 5 * (len(tuning.feedforward_sos) + len(tuning.feedback_sos) + len(tuning.music_sos))
    cost = Cost(
        state_bytes=state.size + _ALIGNMENT_BYTES,
        table_bytes=state.table_bytes,
        report_bytes=0,
        macs_per_sample=macs + round(limiter.macs / limiter.stride),
        most_macs_per_step=macs + limiter.macs,
        most_macs_per_work=0,
        most_work_macs_per_hop=0,
    )
    channels = dict.fromkeys(("REFERENCES", "SPEAKERS", "MICROPHONES"), 1)
    return {
        "tuned": tuned,
        "limiter": limiter,
        "biquad_macs": macs,
        "program": program,
        "state": state,
        "prototypes": "\n\n".join(prototypes) + "\n",
        "calls": "\n".join([templates.get_template("runtime/memory.c").render(), *calls]),
        "primitives": primitives_for("".join(program.functions.values())),
        "sizes": {"SAMPLE_RATE": tuning.sample_rate, **channels, "STATE_BYTES": cost.state_bytes},
        "cost": cost,
        "trial": _trial(Tuned(tuning, drive_limit=tuned.drive_limit)),
    }


def _public(program: Program, name: str, routine: Any) -> tuple[str, str]:
    """The prototype and the definition of a call that takes the state in place of the routine's part."""
    _, *parameters, (_, result) = routine.kinds.items()
    declared, passed = ["void *state"], ["&state_at(state)->earbud"]
    for parameter, kind in parameters:
        read_only = kind is Floats and parameter != _OUTPUT
        declared.append("const " * read_only + program.type_name(kind) + parameter)
        passed.append("(float *)" * read_only + parameter)
    head = f"{program.type_name(result)}antinoise_{name}({', '.join(declared)})"
    body = f"{'return ' if result else ''}{translate(program, routine)}({', '.join(passed)});"
    return f"{comment(inspect.getdoc(routine.function) or '')}\n{head};", f"{head}\n{{\n    {body}\n}}\n"


def _trial(tuned: Tuned) -> Trial:
    """Noise that swells from faint to past full scale, so that rounding, overflow and the limit all count."""
    noise = np.random.default_rng(0).standard_normal((3, _TRIAL_SAMPLES))
    x, e, music = (noise * np.geomspace(1e-5, 1, _TRIAL_SAMPLES)).astype(np.float32)
    drive = tuned.process(x, e, music)
    tolerance = 0.0 if tuned.tuning.numbers.fraction_bits else _FLOAT_TOLERANCE * float(abs(drive).max())
    return Trial(
        {"SAMPLES": _TRIAL_SAMPLES, "TOLERANCE": tolerance},
        {"REFERENCE": x, "ERROR": e, "MUSIC": music, "DRIVE": drive},
    )
