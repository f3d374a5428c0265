"""Score against a cost, with the front of configs that nothing beats on both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from reports import words
from reports.costs import Cost
from reports.figures import canvas
from reports.figures.canvas import ACCENT, MUTED, Picture
from reports.figures.labels import name_points
from reports.results import Results, distinct
from reports.tables.summary import bars, conditions, metric_name


@dataclass(frozen=True)
class Point:
    name: str
    group: str
    """Points of a group share a marker."""
    cost: float
    score: float
    cost_sd: float | None = None
    score_sd: float | None = None


def pareto_picture(results: Results, cost: Cost) -> Picture | None:
    points = [
        Point(c.name, c.method, spent, score, c.sd(cost.read), c.sd(results.score))
        for c in results.finished
        if (spent := c.mean(cost.read)) and (score := c.mean(results.score)) is not None
    ]
    if not points:
        return None
    baseline = results.baseline.mean(results.score)
    band = None if baseline is None else (baseline - results.suite.margin, baseline)
    metric = metric_name(results)
    caption = (
        f"{words.capital(metric)} against {cost.title}. Filled points are on the Pareto front. "
        f"{bars([results.config(point.name) for point in points])} {conditions(results)}"
    )
    return Picture(caption, pareto_figure(points, cost, metric, band))


def front(points: Sequence[Point], higher_is_better: bool = False) -> list[Point]:
    """The points that no other matches in cost and score and beats in one; cheapest first."""
    sign = -1 if higher_is_better else 1
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: (sign * point.cost, -point.score)):
        tied = kept and (point.cost, point.score) == (kept[-1].cost, kept[-1].score)
        if not kept or tied or point.score > kept[-1].score:
            kept.append(point)
    return kept


def pareto_figure(
    points: Sequence[Point], cost: Cost, metric: str, band: tuple[float, float] | None = None
) -> Figure:
    """`band` is the range of scores within the margin of the baseline."""
    figure, axes = canvas.new_axes_for(len(points))
    xy = np.array([(point.cost / cost.unit_size, point.score) for point in points])
    sd = np.array([((p.cost_sd or 0) / cost.unit_size, p.score_sd or 0) for p in points])
    best = front(points, cost.higher_is_better)

    axes.errorbar(xy[:, 0], xy[:, 1], sd[:, 1], sd[:, 0], fmt="none", ecolor=MUTED, elinewidth=0.7)
    (line,) = axes.plot(
        *xy[[points.index(point) for point in best]].T,
        drawstyle="steps-post",
        color=ACCENT,
        lw=1.2,
        label="Pareto front",
    )
    handles: list[Artist] = [*_draw_markers(axes, points, xy, best), line]
    if band:
        handles.append(canvas.margin_band(axes, band))
    _set_axes(axes, xy[:, 0], cost, metric)
    canvas.legend_above(axes, handles)
    name_points(axes, xy, [point.name for point in points])
    return figure


def _draw_markers(
    axes: Axes, points: Sequence[Point], xy: np.ndarray, best: list[Point]
) -> list[Line2D]:
    """Returns a legend's entry for each group."""
    handles = []
    for number, group in enumerate(distinct(point.group for point in points)):
        marker = canvas.MARKERS[number % len(canvas.MARKERS)]
        members = [index for index, point in enumerate(points) if point.group == group]
        faces = [ACCENT if points[index] in best else "white" for index in members]
        x, y = xy[members].T
        axes.scatter(x, y, marker=marker, s=32, c=faces, edgecolors=ACCENT, zorder=4)
        handles.append(Line2D([], [], marker=marker, ls="", c=ACCENT, mfc="white", label=group))
    return handles


def _set_axes(axes: Axes, spent: np.ndarray, cost: Cost, metric: str) -> None:
    logarithmic = spent.max() > 8 * spent.min()
    axes.margins(0.12)
    if logarithmic:
        room = (spent.max() / spent.min()) ** 0.1
        axes.set_xscale("log")
        axes.set_xlim(spent.min() / room, spent.max() * room)
        canvas.plain_log_ticks(axes.xaxis, *axes.get_xlim())
    else:
        # From zero, so that a difference of 1% does not look like a large one.
        axes.set_xlim(0, max(axes.get_xlim()[1], 1.15 * spent.max()))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(canvas.plain_number))
    unit = ", ".join(filter(None, [cost.unit, "log scale" if logarithmic else ""]))
    axes.set_xlabel(words.capital(cost.title) + (f" ({unit})" if unit else ""))
    axes.set_ylabel(canvas.short(f"Test {metric}"))
    axes.grid()
