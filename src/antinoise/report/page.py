"""Pages that are one file and work offline. Whatever a template is given is escaped, so it stays text."""

import base64
import io
import re
import warnings
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup, escape
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from antinoise.files.output import PathLike, whole_file

PAGE_FILE = "report.html"


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(version=version("antinoise"), **context)


def write_page(target: PathLike, template: str, **context: Any) -> None:
    page = render(template, **context)
    with whole_file(target) as path:
        path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def svg_url(figure: Figure) -> str:
    """The figure as an image, which stays sharp on a phone and in print."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        FigureCanvasSVG(figure).print_svg(file, metadata={"Date": None})  # savefig would draw twice
    return data_url(file.getvalue(), "image/svg+xml")


def _prose(sentence: str) -> Markup:
    """Text in which `backticks` mark a command."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(sentence)))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("antinoise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(svg_url=svg_url, prose=_prose)
    return environment
