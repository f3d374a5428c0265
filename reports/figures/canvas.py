"""What all figures share: the style, the axes, and how they are saved."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from harness.store.folder import written_whole
from reports import words
from reports.words import one_line

INK = "#1c2430"
ACCENT = "#0b5cad"
MUTED = "#6b7480"
FAINT = "#b9c0c9"
LABEL_PT = 10
SMALL_PT = 9
MARKERS = "osD^vP<>Xh"
SUFFIXES: dict[str, dict[str, Any]] = {
    ".png": {"pil_kwargs": {"compress_level": 3}},
    ".pdf": {"metadata": {"CreationDate": None}},  # the same run gives the same bytes
}

_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    # STIX goes with a paper's text, and is three times as quick to embed in a PDF as DejaVu.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 11,
    "figure.dpi": 150,
    "axes.titley": 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.fontsize": LABEL_PT,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
MOST_NAMES = 12
"""Past this, points get numbers and the names go in a key."""

_LONGEST_NAME = 48
_LINE_COLOURS = [ACCENT, INK, "#b4500a", "#1f7a4d", "#7a4aa8"]
_DASHES = ["-", "--", ":", "-."]
_PANELS_WIDTH = 9


@dataclass(frozen=True)
class Picture:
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


def new_axes_for(points: int) -> tuple[Figure, Axes]:
    """With room for a label at each point."""
    return new_axes(6.4, max(4.8, 0.17 * points)) if points > MOST_NAMES else new_axes()


def new_panels(titles: Sequence[str], width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A grid of plots of this size each, in which only the outer ones have tick labels."""
    titles = [wrapped(title, int(width * 14)) for title in titles]
    rows = ceil(len(titles) / max(1, int(_PANELS_WIDTH / (width + 0.25))))
    columns = ceil(len(titles) / rows)
    step_x = width + 0.25
    step_y = height + 0.2 + 0.15 * max(title.count("\n") + 1 for title in titles)
    whole = np.array([(columns - 1) * step_x + width, (rows - 1) * step_y + height])
    figure = new_figure(*whole)
    panels = []
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        corner = column * step_x, (rows - 1 - row) * step_y
        axes = figure.add_axes((*(corner / whole), *((width, height) / whole)))
        axes.set_title(title, size=SMALL_PT, pad=4)
        bottom = index + columns >= len(titles)
        axes.tick_params(labelleft=not column, labelbottom=bottom, labelsize=SMALL_PT, length=0)
        panels.append(axes)
    return figure, panels


def label_axes(figure: Figure, xlabel: str, ylabel: str) -> None:
    """Outside the tick labels of all panels; call it once the ticks are final."""
    to_figure = figure.transFigure.inverted().transform
    left = figure.axes[0].yaxis.get_tightbbox() or figure.bbox
    bottom = figure.axes[-1].xaxis.get_tightbbox() or figure.bbox
    x, y = to_figure(np.array([left.x0, bottom.y0]) - 0.07 * figure.dpi)
    figure.text(0.5, y, short(xlabel), ha="center", va="top")
    figure.text(x, 0.5, short(ylabel), ha="right", va="center", rotation=90)


def line_style(number: int) -> dict[str, Any]:
    return {
        "color": _LINE_COLOURS[number % len(_LINE_COLOURS)],
        "ls": _DASHES[number % len(_DASHES)],
        "marker": MARKERS[number % len(MARKERS)],
        "ms": 4.5,
    }


def margin_band(axes: Axes, band: tuple[float, float]) -> Artist:
    return axes.axhspan(*band, color=FAINT, alpha=0.3, lw=0, zorder=0, label="baseline's margin")


def legend_above(axes: Axes, handles: Sequence[Artist] = ()) -> None:
    handles = handles or axes.get_legend_handles_labels()[0]
    labels = [short(str(handle.get_label()), 24) for handle in handles]
    axes.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=5,
        borderpad=0,
        columnspacing=1.2,
    )


def short(name: str, most: int = _LONGEST_NAME) -> str:
    """Cut in the middle, because a grid's names differ at their ends."""
    name = one_line(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def wrapped(name: str, width: int) -> str:
    return fill(short(name), width)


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


def save(figure: Figure, directory: Path, name: str) -> Path:
    """Write a PNG and a PDF, and return the PNG's path."""
    box = figure.get_tightbbox().padded(0.08)
    for suffix, options in SUFFIXES.items():
        with written_whole(directory / f"{name}{suffix}") as draft:
            figure.savefig(draft, bbox_inches=box, **options)
    return directory / f"{name}.png"
