"""Heat maps: confusion matrices, and McNemar's tests."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from reports import words
from reports.figures import canvas
from reports.figures.canvas import ACCENT, INK, MUTED, Picture
from reports.results import Results
from reports.tables.details import confusions
from reports.tables.table import Table

_MOST_CELLS = 600
"""Confusion matrices are drawn for as many configs as fit in this many cells."""
_MOST_WITH_NUMBERS = 14
_MOST_NAMED_CLASSES = 80
_P_EDGES = [0.001, 0.01, 0.05]
_P_SHADES = {"p < 0.001": "#083a70", "p < 0.01": ACCENT, "p < 0.05": "#a3c6ea", "p ≥ 0.05": "white"}


def confusion_picture(results: Results) -> Picture | None:
    if not results.finished:
        return None
    classes = len(results.labels)
    by_merit = sorted(
        results.finished, key=lambda c: (c is not results.baseline, -(c.mean(results.score) or 0))
    )
    configs = [c for c in results.finished if c in by_merit[: max(2, _MOST_CELLS // classes**2)]]
    numbered = classes <= _MOST_WITH_NUMBERS
    side = min(max(1.2, classes * (0.3 if numbered else 0.14)), 11)
    figure, panels = canvas.new_panels([config.name for config in configs], side, side)
    names = [
        canvas.short(label, 24)
        for label in results.labels[: classes * (classes <= _MOST_NAMED_CLASSES)]
    ]
    for config, axes in zip(configs, panels, strict=True):
        counts = confusions(results, config).sum(0)
        shares = counts / np.where(counts.any(1), counts.sum(1), np.nan)[:, None]
        _cells(axes, shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        if numbered:
            for row, column in np.argwhere(~np.isnan(shares)):
                share = shares[row, column]
                _write(axes, row, column, f"{100 * share:.0f}", on_dark=share > 0.55)
    canvas.label_axes(figure, "Predicted", "True")
    caption = "Of each true class's test rows, the percentage given each label, over all seeds."
    if not numbered:
        caption += " White is 0 and the darkest shade is 100."
    if len(configs) < len(results.finished):
        caption += f" It shows the baseline and the best of {len(results.finished)} configs."
    return Picture(caption, figure)


def mcnemar_picture(results: Results, table: Table | None) -> Picture | None:
    if table is None:
        return None
    accuracy = (results.chosen_predicted(results.finished) == results.truth).mean(1)
    names = [results.finished[index].name for index in np.argsort(-accuracy, kind="stable")]
    p = np.full((len(names), len(names)), np.nan)
    first, second = (table.data[side].map(names.index) for side in ("first", "second"))
    p[first, second] = p[second, first] = table.data["p_holm"]

    numbered = len(names) <= 10
    side = max(1.8, len(names) * (0.52 if numbered else 0.2))
    figure, axes = canvas.new_axes(side, side)
    shades = ListedColormap(list(_P_SHADES.values())).with_extremes(bad="none")
    levels = np.where(np.isnan(p), np.nan, np.digitize(p, _P_EDGES))
    _cells(axes, levels, cmap=shades, vmin=-0.5, vmax=3.5, edgecolors="#d5dae0", linewidth=0.4)
    axes.axline((0, 0), slope=1, color=MUTED, lw=0.5)
    positions = range(len(names))
    axes.set_xticks(positions, [str(at + 1) for at in positions], size=canvas.SMALL_PT)
    axes.set_yticks(
        positions,
        [f"{canvas.short(names[at])}  {at + 1}" for at in positions],
        size=canvas.SMALL_PT,
    )
    if numbered:
        for row, column in np.argwhere(~np.isnan(p)):
            _write(axes, row, column, words.p_value(p[row, column]), on_dark=p[row, column] < 0.01)
    key = [Patch(fc=shade, ec=MUTED, lw=0.5, label=label) for label, shade in _P_SHADES.items()]
    axes.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1))
    caption = (
        "McNemar's test for each pair, the most accurate first. White marks pairs that it cannot "
        f"tell apart. {table.caption}"
    )
    return Picture(caption, figure)


def _cells(axes: Axes, values: np.ndarray, **style: object) -> None:
    edges = np.arange(len(values) + 1) - 0.5
    axes.pcolormesh(edges, edges, values, **style)  # type: ignore[arg-type]
    axes.set(xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write(axes: Axes, row: int, column: int, text: str, on_dark: bool) -> None:
    colour = "white" if on_dark else INK
    axes.text(
        column,
        row,
        text,
        ha="center",
        va="center",
        size=canvas.SMALL_PT,
        color=colour,
        in_layout=False,
    )
