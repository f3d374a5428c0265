"""Limits on time and memory, as multiples of the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.store.records import Trial
from reports import costs, words
from reports.gate.baseline_file import Spent
from reports.gate.change import LEAST_SEEDS, Decision
from reports.results import device_name, distinct
from reports.stats.intervals import Estimate, ratio

COSTS = {"time": "fit_s", "memory": "memory_bytes"}


@dataclass(frozen=True)
class CostCheck:
    ratio: Estimate | None
    """None where the two sides cannot be compared."""
    decision: Decision | None = None
    """None where there is no limit, or it was not judged."""
    reason: str = ""
    wants_more: bool = False


def spent_by(trial: Trial) -> Spent:
    memory = costs.GPU_MEMORY if trial.hardware.device == "cuda" else costs.HOST_MEMORY
    return Spent(
        hardware=trial.hardware,
        fit_s=costs.TIME.read(trial) or None,
        memory_bytes=memory.read(trial) or None,
        memory_source=trial.usage.memory_source,
        disturbed=bool(trial.usage.disturbed),
    )


def check_cost(
    cost: str, before: Sequence[Spent], after: Sequence[Spent], limit: float | None
) -> CostCheck:
    """By the rule for scores: within the limit if surely so, over it if surely more than 1."""
    old, new = ([v for s in side if (v := getattr(s, COSTS[cost]))] for side in (before, after))
    obstacle = _obstacle(cost, before, after) if old and new else "it was not measured"
    if obstacle:
        return CostCheck(
            None, None, f"The {cost} limit is not judged: {obstacle}." if limit else ""
        )
    found = ratio(new, old)
    if limit is None:
        return CostCheck(found)
    low, high = found.low or found.value, found.high or found.value
    few = len(new) < LEAST_SEEDS
    if high <= limit:
        return CostCheck(found, "pass", wants_more=few)
    stated = f"{words.capital(cost)} is {words.ratio(found.value)} the baseline's"
    stated += f" ({words.ratio(low)} to {words.ratio(high)})" if found.low else ""
    stated += f", and the limit is {words.ratio(limit)}."
    if any(trial.disturbed for trial in after) and cost == "time":
        advice = "Other work disturbed the timing; run it on a quiet machine."
        return CostCheck(found, "undecided", f"{stated} {advice}", few or found.value <= limit)
    if found.value > limit and low > min(limit, 1):
        return CostCheck(found, "regression", stated, few)
    return CostCheck(found, "undecided", f"{stated} It varies too much to tell.", wants_more=True)


def _obstacle(cost: str, before: Sequence[Spent], after: Sequence[Spent]) -> str | None:
    old, new = (distinct(device_name(s.hardware) for s in side) for side in (before, after))
    if len({*old, *new}) > 1:
        return f"the baseline ran on {' and '.join(old)}, and this run on {' and '.join(new)}"
    sources = distinct(trial.memory_source for trial in (*before, *after))
    if cost == "memory" and len(sources) > 1:
        return f"it was measured in different ways ({words.listed(sources)})"
    return None
