"""The cheapest config by one cost, and the best guess at a still cheaper one."""

from dataclasses import dataclass
from statistics import fmean

from reports import costs
from reports.costs import Cost
from reports.results import Config, Results, trained
from reports.stats.intervals import ratio
from reports.verdict.compare import Comparison, comparable, readings


@dataclass(frozen=True)
class Choice:
    cost: str
    """Its column in summary.csv."""
    cheapest: str | None
    """Of the baseline and the configs that are shown to be within the margin."""
    ties: list[str]
    """Others of those, whose cost cannot be told apart from the cheapest's."""
    best_guess: str | None
    """The cheapest of those whose estimate is within the margin, shown or not."""
    contender: str | None
    """The undecided config, clearly cheaper than `cheapest`, that is most worth settling."""


def choose(results: Results, comparisons: list[Comparison], cost: Cost) -> Choice:
    by_name = {comparison.config: comparison for comparison in comparisons}

    def spent(config: Config) -> float:
        return 0 if needs_no_gpu(config, cost) else fmean(readings(config, cost))

    def ties(one: Config, other: Config) -> bool:
        if not spent(one) or not spent(other):
            return spent(one) == spent(other)
        return ratio(readings(one, cost), readings(other, cost)).may_be(1)

    def saves(one: Config, other: Config) -> bool:
        return spent(one) < spent(other) and not ties(one, other)

    def status(config: Config) -> str:
        return "within" if config is results.baseline else by_name[config.name].status

    def looks_within(config: Config) -> bool:
        return not config.failed and by_name[config.name].difference.value > -results.suite.margin

    priced = [c for c in results.finished if comparable(results, c, cost) or needs_no_gpu(c, cost)]
    priced.sort(key=lambda config: (spent(config), config is not results.baseline))
    shown = [config for config in priced if status(config) == "within"]
    if results.baseline in shown:
        # A saving that may be noise is no reason to leave the baseline.
        cheapest = next(c for c in shown if c is results.baseline or saves(c, results.baseline))
        shown.sort(key=lambda config: config is not cheapest)
    cheaper = [config for config in priced if not shown or saves(config, shown[0])]
    undecided = [config for config in cheaper if status(config) == "undecided"]
    hopeful = list(filter(looks_within, undecided))
    closest = sorted(undecided, key=lambda config: -by_name[config.name].difference.value)
    return Choice(
        cost.column,
        cheapest=_first_name(shown),
        ties=[config.name for config in shown[1:] if ties(config, shown[0])],
        best_guess=_first_name(hopeful + shown),
        contender=_first_name(hopeful + closest),
    )


def needs_no_gpu(config: Config, cost: Cost) -> bool:
    on_cpu = all(trained(trial) and trial.hardware.device == "cpu" for trial in config.ok)
    return cost is costs.GPU_MEMORY and on_cpu


def _first_name(configs: list[Config]) -> str | None:
    return configs[0].name if configs else None
