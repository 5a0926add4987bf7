"""Charts as inline SVG, and the templates that hold them."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triage.compiled import Floats

# Told apart with any kind of colour vision.
GOOD, BAD, PLAIN, INK = "#0072b2", "#d55e00", "#9aa3ad", "#222b33"
STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": PLAIN,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff2",
    "legend.frameon": False,
    "date.converter": "concise",
}
_styling = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    note: str


def chart(title: str, draw: Callable[[Axes], object], note: str = "", **labels: Any) -> Chart:
    out = io.StringIO()
    style: Any = STYLE | {"svg.hashsalt": title}
    # The warnings are of glyphs that matplotlib's own font lacks.
    with _styling, matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(4.6, 3.1))
        axes = figure.add_axes((0.18, 0.17, 0.78, 0.72))
        draw(axes)
        axes.set(**labels)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower left",
                bbox_to_anchor=(-0.03, 1),
                ncols=3,
                borderaxespad=0.2,
                columnspacing=1,
                handlelength=1.2,
            )
        figure.savefig(
            out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = out.getvalue()
    return Chart(
        title, Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)), note
    )


def histogram(counts: Sequence[float] | Floats, low: float, high: float, note: str) -> Chart:
    edges = np.linspace(0, 1, len(counts) + 1)

    def draw(axes: Axes) -> None:
        middles = (edges[:-1] + edges[1:]) / 2
        for colour, part in ((PLAIN, middles >= 0), (BAD, middles < low), (GOOD, middles > high)):
            axes.stairs(np.where(part, counts, 0), edges, fill=True, color=colour)
        axes.axvline(low, color=BAD, linestyle="--", label=f"low {low:.4g}")
        axes.axvline(high, color=GOOD, linestyle="--", label=f"high {high:.4g}")
        axes.yaxis.set_major_formatter(matplotlib.ticker.EngFormatter(sep=""))

    return chart("Scores and thresholds", draw, note, xlabel="score", ylabel="articles")


def _formatter(pattern: str) -> Callable[[float | None], str]:
    return lambda value: "–" if value is None else format(value, pattern)


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("triage.pages", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    patterns = {"whole": ",.0f", "tenths": ",.1f", "figure": ".3f", "percent": ".1%"}
    pages.filters |= {name: _formatter(pattern) for name, pattern in patterns.items()}
    return pages.get_template(template).render(**values)
