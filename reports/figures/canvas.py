"""What all figures share: the style, the axes, and how they are saved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from harness.store.folder import written_whole
from reports import words
from reports.tables.formats import one_line

INK = "#1c2430"
ACCENT = "#0b5cad"
MUTED = "#6b7480"
FAINT = "#b9c0c9"
MARKERS = "osD^vP<>Xh"
SUFFIXES = (".png", ".pdf")

_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "figure.dpi": 150,
    "axes.titlesize": 9,
    "axes.titley": 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_LONGEST_NAME = 48


@dataclass(frozen=True)
class Picture:
    name: str
    """The stem of its files."""
    caption: str
    figure: Figure


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this; the user's own matplotlib settings neither apply nor change."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(width: float, height: float) -> Figure:
    """Its size is that of the plotting area, in inches; `save` adds room for what is outside."""
    figure = Figure(figsize=(width, height))
    FigureCanvasAgg(figure)
    return figure


def new_axes(width: float = 5.6, height: float = 3.6) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    return figure, figure.add_axes((0, 0, 1, 1))


def short(name: str, most: int = _LONGEST_NAME) -> str:
    """Cut in the middle, because a grid's names differ at their ends."""
    name = one_line(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def wrapped(name: str, width: int) -> str:
    return fill(short(name, 2 * width), width)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    decades = np.log10(high / low)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.7 else (1,), numticks=10))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(plain_number))


def plain_number(value: float, _position: int | None = None) -> str:
    if value < 1e5:
        return f"{value:,g}"
    text = words.count(value)
    return f"{float(text[:-1]):g}{text[-1]}"


def save(picture: Picture, directory: Path) -> Path:
    """Write a PNG and a PDF, and return the PNG's path."""
    box = picture.figure.get_tightbbox().padded(0.08)
    options: dict[str, dict[str, Any]] = {".png": {}, ".pdf": {"metadata": {"CreationDate": None}}}
    for suffix in SUFFIXES:
        with written_whole(directory / f"{picture.name}{suffix}") as draft:
            picture.figure.savefig(draft, bbox_inches=box, **options[suffix])
    return directory / f"{picture.name}.png"
