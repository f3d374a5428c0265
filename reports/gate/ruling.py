"""The gate's decision on one config."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

import numpy as np

from harness.store.changes import changes
from harness.store.records import Trial
from reports import words
from reports.gate.baseline_file import BaselineConfig
from reports.gate.change import LEAST_SEEDS, MOST_SEEDS, Change
from reports.gate.facts import facts_of
from reports.gate.limits import COSTS, CostCheck, check_cost, spent_by
from reports.gate.rows import SharedRows
from reports.results import Config, Results
from reports.stats.intervals import Estimate

Status = Literal["identical", "pass", "undecided", "regression", "failed", "missing"]
PASSING: tuple[Status, ...] = ("identical", "pass")


@dataclass(frozen=True)
class Ruling:
    config: str
    status: Status
    reason: str
    seeds: int = 0
    baseline_score: float | None = None
    score: float | None = None
    change: Estimate | None = None
    seeds_needed: int | None = None
    baseline_seeds_needed: int | None = None
    costs: Mapping[str, CostCheck] = field(default_factory=dict)
    changed: tuple[str, ...] = ()
    """The settings and library versions that differ from the baseline's."""
    wants_more: bool = False
    """The gate should train another seed, if it may."""


def missing(name: str) -> Ruling:
    reason = (
        "The baseline has this config, and the run has no trial of it. If it is gone for good, "
        "write a new baseline; otherwise choose the configs to gate with --only."
    )
    return Ruling(name, "missing", reason)


def rule(
    before: BaselineConfig,
    results: Results,
    rows: SharedRows,
    tolerance: float,
    limits: Mapping[str, float | None],
) -> Ruling:
    config = next((c for c in results.configs if c.name == before.name), None)
    if config is None or not (trials := config.ok + config.failed):
        return missing(before.name)
    if config.failed:
        ruling = Ruling(config.name, "failed", _why_failed(config.failed[0]), len(trials))
    else:
        old = {trial.seed: rows.of_baseline(trial.predicted) for trial in before.trials}
        new = {
            trial.seed: rows.of_run(predicted)
            for trial, predicted in zip(config.ok, results.predicted(config), strict=True)
        }
        deterministic = before.deterministic, config.deterministic
        old_scores, new_scores = ([*map(rows.score, side.values())] for side in (old, new))
        identical = _if_identical(config.name, old, new, all(deterministic), rows)
        ruling = identical or _on_scores(
            config.name, old_scores, new_scores, tolerance, deterministic
        )
        ruling = _with_costs(ruling, before, config, limits)
    return replace(ruling, changed=tuple(changes(before.facts, facts_of(trials[0]))))


def _on_scores(
    name: str,
    before: list[float],
    after: list[float],
    tolerance: float,
    deterministic: tuple[bool, bool],
) -> Ruling:
    change = Change.between(before, after, deterministic)
    decision, found = change.decide(tolerance), change.estimate()
    stated = f"The score changed by {words.difference(found.value)}"
    if change.exact:
        found = Estimate(found.value)
    elif found.low is not None and found.high is not None:
        stated += f" ({words.difference(found.low)} to {words.difference(found.high)})"
    ruling = Ruling(
        name,
        decision,
        f"{stated}, and the tolerance is {tolerance:g}.",
        len(after),
        fmean(before),
        fmean(after),
        found,
        wants_more=change.lacks_seeds or (decision == "undecided" and not deterministic[1]),
    )
    return _with_needs(ruling, change, tolerance) if decision == "undecided" else ruling


def _why_failed(trial: Trial) -> str:
    failure = trial.failure
    cause = f" {failure.message.rstrip('.')}. {failure.remedy}" if failure else ""
    return f"Seed {trial.seed} failed.{cause}"


def _if_identical(
    name: str,
    old: dict[int, np.ndarray],
    new: dict[int, np.ndarray],
    deterministic: bool,
    rows: SharedRows,
) -> Ruling | None:
    """One seed can agree by luck, as when both sides collapse on it, so it takes several."""
    if deterministic:
        pairs, enough = [(next(iter(old.values())), each) for each in new.values()], 1
    else:
        pairs = [(old[seed], new[seed]) for seed in new if seed in old]
        enough = min(len(old), LEAST_SEEDS)
    if len(pairs) < enough or not all(np.array_equal(*pair) for pair in pairs):
        return None
    score = fmean(rows.score(predicted) for predicted, _ in pairs)
    return Ruling(
        name,
        "identical",
        "The predictions are the baseline's.",
        len(pairs),
        score,
        score,
        Estimate(0.0),
        wants_more=not deterministic and len(pairs) < len(old),
    )


def _with_needs(ruling: Ruling, change: Change, tolerance: float) -> Ruling:
    needed: tuple[int | None, int | None]
    if change.estimate().low is None:
        side = "in a new baseline" if change.seeds_after is None else "in the run"
        advice = f"One seed leaves the seed noise unknown: it takes {LEAST_SEEDS} or more {side}."
        needed = (LEAST_SEEDS, None) if change.seeds_after is None else (None, LEAST_SEEDS)
    elif (settled := change.settled(tolerance)) is None:
        advice = f"The loss is so near it that {MOST_SEEDS:,} seeds would not settle it."
        needed = None, None
    elif settled.seeds_before == change.seeds_before:
        advice = f"If that holds, {settled.seeds_after} seeds would settle it."
        needed = None, settled.seeds_after
    else:
        in_run = f", and {settled.seeds_after} in the run," if settled.seeds_after else ""
        seeds = f"{settled.seeds_before} seeds in a new baseline{in_run}"
        advice = f"If that holds, {seeds} would settle it."
        needed = settled.seeds_before, settled.seeds_after
    return replace(
        ruling,
        reason=f"{ruling.reason} {advice}",
        baseline_seeds_needed=needed[0],
        seeds_needed=needed[1],
    )


def _with_costs(
    ruling: Ruling, before: BaselineConfig, config: Config, limits: Mapping[str, float | None]
) -> Ruling:
    old, new = [trial.spent for trial in before.trials], [spent_by(trial) for trial in config.ok]
    checks = {cost: check_cost(cost, old, new, limits.get(cost)) for cost in COSTS}
    decisions = {ruling.status, *(check.decision for check in checks.values())}
    worse: tuple[Status, ...] = ("regression", "undecided")
    status = next((each for each in worse if each in decisions), ruling.status)
    reasons = [check.reason for check in checks.values() if check.decision and check.reason]
    # More seeds cannot rescue a config that one of its measures has already condemned.
    wishes: list[tuple[str | None, bool]] = [(ruling.status, ruling.wants_more)]
    wishes += [(check.decision, check.wants_more) for check in checks.values()]
    return replace(
        ruling,
        status=status,
        reason=" ".join([*reasons, ruling.reason]),
        costs=checks,
        wants_more=any(w for _, w in wishes) and ("regression", False) not in wishes,
    )
