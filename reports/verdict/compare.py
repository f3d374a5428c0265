"""Each config against the baseline: its score's difference and status, and its cost ratios."""

from dataclasses import dataclass

from reports import costs
from reports.costs import Cost
from reports.results import Config, Results
from reports.stats.difference import Difference, Predictions, differences
from reports.stats.intervals import Estimate, ratio
from reports.stats.margin import Needs, Status, corrected_tail, judge, needs


@dataclass(frozen=True)
class Comparison:
    config: str
    status: Status
    difference: Estimate
    """Its score less the baseline's."""
    seed_noise_known: bool
    """If not, the interval and the bound cover the choice of test rows alone."""
    largest_loss: float
    """Any larger loss is ruled out, corrected for the number of configs. Negative: a gain."""
    seeds_failed: int
    needs: Needs | None
    ratios: dict[str, Estimate]
    """Its time, memory and size over the baseline's, where they can be compared."""


def compare(results: Results) -> list[Comparison]:
    baseline = results.baseline
    others = [config for config in results.finished if config is not baseline]
    if not baseline.ok or not others:
        return []

    def predictions(config: Config) -> Predictions:
        predicted = results.predicted(config)
        return Predictions(
            predicted[:1] if config.deterministic else predicted, config.deterministic
        )

    found = differences(
        results.truth,
        predictions(baseline),
        [predictions(config) for config in others],
        len(results.labels),
        results.suite.metric,
        results.suite.metric_classes(results.labels),
    )
    tail = corrected_tail(len(others))
    return [_comparison(results, *pair, tail) for pair in zip(others, found, strict=True)]


def _comparison(results: Results, config: Config, found: Difference, tail: float) -> Comparison:
    margin = results.suite.margin
    status = judge(found, margin, tail)
    more_data_helps = status == "undecided" and found.seed_noise_known
    return Comparison(
        config.name,
        # The seeds that survive flatter a config whose other seeds fail.
        "undecided" if status == "within" and config.failed else status,
        found.estimate,
        found.seed_noise_known,
        found.half_width(tail) - found.value,
        len(config.failed),
        needs(found, margin, tail, len(results.truth)) if more_data_helps else None,
        {
            name: ratio(readings(config, cost), readings(results.baseline, cost))
            for name, cost in costs.for_verdict(results).items()
            if comparable(results, config, cost) and comparable(results, results.baseline, cost)
        },
    )


def readings(config: Config, cost: Cost) -> list[float]:
    return [value for value in config.values(cost.read) if value > 0]


def comparable(results: Results, config: Config, cost: Cost) -> bool:
    return bool(readings(config, cost)) and (cost is costs.SIZE or not off_engine(results, config))


def off_engine(results: Results, config: Config) -> bool:
    """Another method on another engine: nothing tells which of the two made a cost differ."""
    reference = engine_reference(results)
    return bool(
        reference
        and config.engine not in (None, reference.engine)
        and config.method != reference.method
    )


def engine_reference(results: Results) -> Config | None:
    """The baseline, or where that has no engine the first config that has one."""
    return next((config for config in (results.baseline, *results.finished) if config.engine), None)
