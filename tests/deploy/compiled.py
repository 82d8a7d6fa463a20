"""The exported C, built and called through ctypes, with a Python co-processor on its message calls."""

import ctypes as ct
import re
import subprocess

import numpy as np
from deploy.tools import need

from antinoise.acoustics.arrays import fit_length
from antinoise.control.loop.guard import GUARD
from antinoise.control.messages import Report, Status
from antinoise.deploy.c.export import export

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SENT, BUSY, REFUSED = range(3)
FLOATS = ct.POINTER(ct.c_float)
OPENED = '#include "antinoise.c"\nvoid read_guard(void *state, Guard *to) { *to = aligned(state)->guard; }\n'
COUNTS = list(Status.__dataclass_fields__)


class CCommand(ct.Structure):
    _fields_ = (
        ("set", ct.c_uint),
        ("index", ct.c_long),
        ("filter", FLOATS),
        ("fade", ct.c_long),
        ("gain", ct.c_float),
        ("step_size", ct.c_float),
        ("secondary", FLOATS),
        ("off_gain", ct.c_float),
        ("bystander_power", ct.c_float),
    )


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return done.stdout


class Compiled:
    """Has a `step`, so `simulate` can run it. `coprocessor` must be a late one, as a real one is."""

    def __init__(self, controller, folder, coprocessor=None, queue=2):
        export(controller, folder)
        library = folder / "antinoise.so"
        (folder / "opened.c").write_text(OPENED)
        run(need("gcc"), *STRICT, "-O1", "-shared", "-fPIC", folder / "opened.c", "-o", library)
        header = (folder / "antinoise.h").read_text()
        self.sizes = sizes = {k: int(v) for k, v in re.findall(r"ANTINOISE_(\w+) (?:= )?(\d+)", header)}
        self.c = ct.CDLL(str(library))
        self.c.antinoise_size.restype = ct.c_size_t
        self.memory = np.full(self.c.antinoise_size() + 1, 255, np.uint8)
        self.state = ct.c_void_p(self.memory.ctypes.data + 1)  # any alignment and any content will do
        self.c.antinoise_init(self.state)
        channels = [sizes[name] for name in ("REFERENCES", "MICROPHONES", "SPEAKERS")]
        self.x, self.e, self.y = signals = [np.zeros(count, np.float32) for count in channels]
        self.arguments = self.state, *(ct.c_void_p(signal.ctypes.data) for signal in signals)
        signals = zip(("reference", "error", "drive"), channels, strict=True)
        fields = [(name, ct.c_ulong) for name in ("hop", *COUNTS)]
        fields += [(name, "f4", (count, sizes["HOP"])) for name, count in signals]
        fields += [("filter", "f4", (channels[2], channels[0], sizes["TAPS"]))]
        self.queue = np.zeros(queue, np.dtype(fields, align=True))
        self.c.antinoise_attach(self.state, ct.c_void_p(self.queue.ctypes.data), queue)
        self.coprocessor, self.samples, self.due = coprocessor, 0, None
        self.reports, self.guards = [], []

    def step(self, x, e):
        self.x[:], self.e[:] = x, e
        boundary = self.coprocessor and self.samples and self.samples % self.sizes["HOP"] == 0
        if boundary and self.due:
            assert self.send(self.due) == SENT
        self.c.antinoise_step(*self.arguments)
        self.samples += 1
        if boundary:
            self.reports.append(self.take()[1])
            self.guards.append(np.zeros(1, GUARD))
            self.c.read_guard(self.state, ct.c_void_p(self.guards[-1].ctypes.data))
            self.due = self.coprocessor.respond(self.reports[-1])
        return self.y

    def take(self):
        """The oldest waiting report, with its hop's number."""
        out = np.zeros(1, self.queue.dtype)
        if not self.c.antinoise_take_report(self.state, ct.c_void_p(out.ctypes.data)):
            return None
        arrays = (out[name][0] for name in ("reference", "error", "drive", "filter"))
        return out["hop"][0], Report(*arrays, Status(*(int(out[name][0]) for name in COUNTS)))

    def send(self, command):
        message, lengths = CCommand(fade=command.fade), {"filter": "TAPS", "secondary": "SECONDARY_TAPS"}
        kept = []  # the message's pointers do not keep their arrays alive
        for name in command.__dataclass_fields__.keys() - {"action", "reason", "fade"}:
            if (value := getattr(command, name)) is not None:
                message.set |= self.sizes[f"SET_{name.upper()}"]
                if name in lengths:
                    kept.append(fit_length(value, self.sizes[lengths[name]]).astype(np.float32))
                    value = kept[-1].ctypes.data_as(FLOATS)
                setattr(message, name, value)
        return self.c.antinoise_send_command(self.state, ct.byref(message))
