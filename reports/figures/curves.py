"""Figures over time: validation scores, and memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports import costs, words
from reports.figures import canvas
from reports.figures.canvas import ACCENT, FAINT, Picture
from reports.results import Results
from reports.tables.summary import conditions, metric_name

_MOST_IN_ONE_PLOT = 8


@dataclass(frozen=True)
class _Curve:
    name: str
    xy: np.ndarray
    other_seeds: Sequence[np.ndarray] = ()


def validation_picture(results: Results) -> Picture | None:
    metric = results.suite.metric
    curves = []
    for config in results.finished:
        chosen = results.chosen(config)
        by_seed = {
            trial.key: np.array([(epoch.elapsed_s, epoch.scores[metric]) for epoch in trial.epochs])
            for trial in config.ok
            if trial.epochs
        }
        if chosen.key in by_seed:
            curves.append(_Curve(config.name, by_seed.pop(chosen.key), list(by_seed.values())))
    if not curves:
        return None
    caption = "Validation score after each epoch, against the fit time spent. "
    if any(curve.other_seeds for curve in curves):
        caption += "The best seed is in bold, and the others are faint. "
    caption += conditions(results)
    label = f"Validation {metric_name(results)}"
    return Picture(caption, _draw(curves, "Fit time (s)", label, marked=True))


def memory_picture(results: Results) -> Picture | None:
    memory = costs.memory(results)
    column = "device_bytes" if results.on_gpu else "host_bytes"
    curves = []
    for config in results.finished:
        if config.values(memory.read):
            trace = results.trace(results.chosen(config), column)
            if len(trace):
                curves.append(_Curve(config.name, trace / (1, memory.unit_size)))
    if not curves:
        return None
    title = words.capital(memory.title)
    caption = (
        f"{title} during one trial of each config. It is sampled, so a brief peak may not show. "
        f"{conditions(results)}"
    )
    return Picture(caption, _draw(curves, "Time (s)", f"{title} ({memory.unit})", marked=False))


def _draw(curves: list[_Curve], xlabel: str, ylabel: str, marked: bool) -> Figure:
    """`marked` curves have a marker at each point; the rest, one at the end and an axis from 0."""
    together = len(curves) <= _MOST_IN_ONE_PLOT
    if together:
        figure, axes = canvas.new_axes()
        plots = [axes] * len(curves)
    else:
        figure, plots = canvas.new_panels([curve.name for curve in curves], 1.55, 0.85)
    lines = []
    for number, (curve, axes) in enumerate(zip(curves, plots, strict=True)):
        for xy in curve.other_seeds:
            axes.plot(*xy.T, color=FAINT, lw=0.7, marker=".", ms=2.5)
        style = canvas.line_style(number) if together else {"color": ACCENT, "marker": "o", "ms": 3}
        style["markevery"] = None if marked else [len(curve.xy) - 1]
        lines += axes.plot(*curve.xy.T, lw=1.4, zorder=3, **style)

    everything = np.vstack([xy for curve in curves for xy in (curve.xy, *curve.other_seeds)])
    (_, low), (longest, high) = everything.min(0), everything.max(0)
    room = 0.12 * (high - (low if marked else 0)) or 0.01
    for axes in set(plots):
        axes.set_xlim(0, 1.06 * longest or 1)
        axes.set_ylim(low - room if marked else 0, high + room)
        axes.grid(True)
        if not together:
            axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 1.5, 2, 3, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    canvas.label_axes(figure, xlabel, ylabel)
    if together:
        names = [canvas.short(curve.name) for curve in curves]
        plots[0].legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), handlelength=3.5)
    return figure
