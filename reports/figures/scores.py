"""Figures of test scores: against the baseline, and against LoRA's rank."""

import json
from collections import defaultdict

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from reports import words
from reports.figures import canvas
from reports.figures.canvas import ACCENT, FAINT, INK, MUTED, Picture
from reports.figures.labels import name_points
from reports.results import Results
from reports.tables.comparisons import noise_covered
from reports.tables.summary import bars, conditions, metric_name
from reports.verdict.compare import Comparison

_STATUS_MARKERS = {"within": ("o", ACCENT), "undecided": ("o", "white"), "worse": ("X", INK)}


def differences_picture(results: Results, comparisons: list[Comparison]) -> Picture | None:
    if not comparisons:
        return None
    ordered = sorted(comparisons, key=lambda found: found.difference.value)
    rows = np.arange(len(ordered))
    value, low, high = np.array(
        [(c.difference.value, c.difference.low, c.difference.high) for c in ordered]
    ).T
    figure, axes = canvas.new_axes(4.8, 0.5 + 0.2 * len(rows))
    axes.hlines(rows, low, high, color=MUTED, lw=1.2)
    for status, (marker, face) in _STATUS_MARKERS.items():
        members = [row for row in rows if ordered[row].status == status]
        if members:
            style = {"marker": marker, "mfc": face, "mec": INK, "mew": 0.7}
            axes.plot(value[members], members, ls="", label=status, **style)  # type: ignore[arg-type]
    axes.axvline(0, color=FAINT, lw=1, zorder=1)
    axes.axvline(-results.suite.margin, color=INK, lw=0.9, ls="--", label="margin", zorder=1)
    axes.set_yticks(rows, [canvas.short(found.config) for found in ordered])
    axes.set_ylim(-0.8, len(rows) - 0.2)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"Difference in {canvas.short(metric_name(results))}")
    canvas.legend_above(axes)
    caption = (
        f"Each config's score less that of {results.baseline.name}, with its 95% interval. The "
        "status is corrected for the number of configs, so it can be stricter than the interval. "
        f"{noise_covered(comparisons)}"
    )
    return Picture(caption, figure)


def rank_picture(results: Results) -> Picture | None:
    configs = [c for c in results.finished if c.count_setting("rank")]
    ranks = sorted({config.settings["rank"] for config in configs})
    if len(ranks) < 2:
        return None
    xy = np.array([(config.settings["rank"], config.mean(results.score)) for config in configs])
    spread = np.array([config.sd(results.score) or 0 for config in configs])
    series = defaultdict(list)
    for index, config in sorted(enumerate(configs), key=lambda pair: pair[1].settings["rank"]):
        rest = {key: value for key, value in config.settings.items() if key != "rank"}
        series[json.dumps([config.method, rest], sort_keys=True)].append(index)

    figure, axes = canvas.new_axes_for(len(configs))
    for number, members in enumerate(series.values()):
        style = canvas.line_style(number)
        x, y = xy[members].T
        axes.errorbar(x, y, spread[members], lw=1.2, elinewidth=0.7, capsize=2, **style)
    baseline = results.baseline.mean(results.score)
    if baseline is not None:
        axes.axhline(baseline, color=MUTED, lw=0.9, label="baseline")
        canvas.margin_band(axes, (baseline - results.suite.margin, baseline))
        canvas.legend_above(axes)
    axes.set_xscale("log")
    axes.set_xticks(ranks, [str(rank) for rank in ranks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(0.15)
    metric = metric_name(results)
    canvas.label_axes(figure, "Rank (log scale)", f"Test {metric}")
    name_points(axes, xy, [config.name for config in configs])
    caption = (
        f"{words.capital(metric)} against LoRA's rank. A line joins configs that differ in rank "
        f"alone. {bars(configs)} {conditions(results)}"
    )
    return Picture(caption, figure)
