"""A path, written in each text layout that is read."""

import json

import numpy as np


def rew(path, rate, lead=0, normalised=False):
    peak = np.abs(path).max()
    values = np.r_[np.zeros(lead), path] / (peak if normalised else 1)
    facts = {
        "Peak value before normalisation": peak,
        "Peak index": np.abs(values).argmax(),
        "Response length": len(values),
        "Sample interval (seconds)": 1 / rate,
        "Start time (seconds)": -lead / rate,
    }
    head = ["* Impulse Response data saved by REW", f"* IR is {'' if normalised else 'not '}normalised"]
    return [
        *head,
        *(f"{value} // {name}" for name, value in facts.items()),
        "* Data start",
        *map(str, values),
    ]


def labview(channels, rate, separator="\t", mark=".", x_columns="One", segments=1, step="{:.6E}"):
    def line(*cells):
        return separator.join(cell.replace(".", mark) for cell in map(str, cells))

    channels = np.atleast_2d(channels)
    count, end = len(channels), "***End_of_Header***"
    lines = [line("LabVIEW Measurement", ""), line("Separator", "Tab" if separator == "\t" else "Comma")]
    lines += [line("Decimal_Separator", "."), line("X_Columns", x_columns), line("Time", "15:07:04.99"), end]
    for samples in np.array_split(np.arange(channels.shape[1]), segments):
        lines += [line("", ""), line("Channels", count), line("Samples", *[len(samples)] * count)]
        lines += [line("X0", *[f"{samples[0] / rate:.16E}"] * count)]
        lines += [line("Delta_X", *[step.format(1 / rate)] * count), end]
        rows = [("X_Value", [f"Mic {index}" for index in range(count)], "Comment")]
        rows += [(f"{at / rate:.6f}" * (x_columns != "No"), channels[:, at], "") for at in samples]
        for time, values, comment in rows:
            cells = (
                [c for value in values for c in (time, value)] if x_columns == "Multi" else [time, *values]
            )
            lines.append(line(*cells, comment))
    return lines


def wrapped(path, width, joint, form="{}"):
    return [joint.join(map(form.format, path[at : at + width])) for at in range(0, len(path), width)]


def c_array(path, width=4, kind="float", form="{}f"):
    first, *rest = [f"{line}," for line in wrapped(path, width, ", ", form)]
    return [f"#define TAPS {len(path)}", f"static const {kind} s[TAPS] = {{{first}", *rest, "};"]


def matlab_array(path, width=1):
    first, *rest = [line + " ..." * (width > 1) for line in wrapped(path, width, " ")]
    return [f"s = [{first}", *rest, "]';"]


def table(columns, separator, mark=".", heading=None, across=False):
    cells = [[str(value).replace(".", mark) for value in column] for column in columns]
    cells = [[name, *column] for name, column in zip(heading, cells, strict=True)] if heading else cells
    return [separator.join(row) for row in (cells if across else zip(*cells, strict=True))]


def any_layout(rng, path, rate):
    """Its suffix, its lines, and the mark that starts a comment in it."""

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    separator, mark = one_of(*((s, ".") for s in (",", ", ", ";", "\t", " ", "|")), (";", ","), ("\t", ","))
    count = np.arange(len(path))
    axis, name = one_of(
        (count, "n"), (count + 1, "Tap"), (count / rate, "Time"), (1000 * count / rate, "t_ms")
    )
    plain = {"separator": separator, "mark": mark, "across": one_of(False, False, True)}
    width = one_of(1, 3, 4, 8)
    return one_of(
        (".txt", table([path], **plain, heading=one_of(None, ["Amplitude"])), "#"),
        (".csv", table([axis, path], **plain, heading=one_of(None, [name, "Amplitude"])), "#"),
        (".txt", rew(path, rate, one_of(0, 20), one_of(False, True)), "*"),
        (".lvm", labview(path, rate, *one_of("\t.", "\t,", ",."), one_of("No", "One"), one_of(1, 2)), None),
        (".h", c_array(path, width), "//"),
        (".m", matlab_array(path, width), "%"),
        (".json", json.dumps({"path": path.tolist(), "fs": rate}, indent=one_of(None, 2)).split("\n"), None),
    )
