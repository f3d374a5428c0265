"""Score against time, and against money, over all devices."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean, stdev

from reports import costs, words
from reports.devices.align import Alignment, Entry
from reports.devices.prices import Prices
from reports.devices.tables import conditions, money
from reports.figures.canvas import Picture
from reports.figures.pareto import Point, pareto_figure
from reports.tables.summary import metric_name

_MONEY = replace(costs.TRIAL_TIME, column="trial_cost", title="trial cost", unit="")
_LONGEST_IN_LEGEND = 24


def painters(alignment: Alignment, prices: Prices) -> dict[str, Callable[[], Picture | None]]:
    return {
        "pareto_time": lambda: _picture(
            alignment, costs.TIME, lambda entry: entry.config.values(costs.TIME.read)
        ),
        "pareto_cost": lambda: _picture(alignment, _MONEY, lambda entry: money(entry, prices)),
    }


def _picture(
    alignment: Alignment, cost: costs.Cost, spent: Callable[[Entry], list[float]]
) -> Picture | None:
    drawn = [(g.name, entry) for g in alignment.groups for entry in g.finished if spent(entry)]
    if not drawn:
        return None
    # A legend cuts long names, and two processors' names may differ in the part that is cut.
    fit = all(len(entry.place) <= _LONGEST_IN_LEGEND for _, entry in drawn)
    places = {entry.place: entry.place if fit else entry.run for _, entry in drawn}
    points = [
        Point(
            name,
            places[entry.place],
            fmean(spent(entry)),
            fmean(entry.config.values(entry.results.score)),
            stdev(spent(entry)) if len(spent(entry)) > 1 else None,
            entry.config.sd(entry.results.score),
        )
        for name, entry in drawn
    ]
    metric = metric_name(alignment.first)
    key = "".join(f"{label}: {place}. " for place, label in places.items() if label != place)
    caption = (
        f"{words.capital(metric)} against {cost.title}, over all devices. Filled points are on "
        f"the Pareto front. Bars are one standard deviation over seeds. {key}"
        f"{conditions(alignment)}"
    )
    return Picture(caption, pareto_figure(points, cost, metric))
