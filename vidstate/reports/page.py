"""What every report shares: escaped templates, one palette, and figures embedded in the page."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler

from vidstate.inference.wording import counted
from vidstate.models.wording import printable

PALETTE = (
    *("#2a6fdb", "#e8871a", "#1f9d6b", "#d6455d", "#8a5cd6", "#17a2b8"),
    *("#b8860b", "#d45fb5", "#6b8e23", "#8c564b", "#1b3f7a", "#7f7f7f"),
)
INK, GREY = "#1c232b", "#d5dae0"
STYLE: Any = {
    "axes.edgecolor": "#9aa3ad",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "vidstate",
    "text.parse_math": False,  # a column named "$x$" is text
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("vidstate.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(colour=colour, counted=counted, **values)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """A figure in the reports' style, sized in inches. Draw on it and call `embed` inside the block."""
    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def panels(drawing: Figure, count: int, across: int) -> list[Axes]:
    across = min(across, max(count, 2))
    return [drawing.add_subplot(-(-count // across), across, place + 1) for place in range(count)]


def state_legend(drawing: Figure, order: int, more: dict[str, str] | None = None) -> None:
    colours = {f"state {state}": colour(state) for state in range(min(order, len(PALETTE)))} | (more or {})
    drawing.legend([Patch(color=own) for own in colours.values()], colours, loc="outside lower left", ncols=8)


def shortened(name: Any, characters: int = 90) -> str:
    """A name as a figure can hold it."""
    text = printable(name)
    return text if len(text) <= characters else text[:characters] + "…"


def embed(drawing: Figure) -> str:
    """A figure as the `src` of an image. Its text is left to the browser, whose fonts cover every script."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        drawing.savefig(svg, format="svg", dpi=144, metadata={"Date": None, "Creator": None})
    return data_uri(svg.getvalue(), "image/svg+xml")
