"""The verdict as a whole, as verdict.json holds it."""

import json
from dataclasses import asdict, dataclass

from reports import costs
from reports.results import Results
from reports.verdict.choose import Choice, choose
from reports.verdict.compare import Comparison, compare
from reports.verdict.flags import Flag, flags
from reports.verdict.sentences import sentences


@dataclass(frozen=True)
class Verdict:
    headline: str
    details: list[str]
    flags: list[Flag]
    metric: str
    margin: float
    baseline: str
    choices: dict[str, Choice]
    """By time, memory and size. Empty where there is nothing to compare."""
    comparisons: list[Comparison]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def decide(results: Results) -> Verdict:
    comparisons = compare(results)
    weighed = costs.for_verdict(results) if comparisons else {}
    choices = {name: choose(results, comparisons, cost) for name, cost in weighed.items()}
    headline, *details = sentences(results, comparisons, choices)
    return Verdict(
        headline,
        details,
        list(flags(results, comparisons)),
        results.suite.metric,
        results.suite.margin,
        results.baseline.name,
        choices,
        comparisons,
    )
