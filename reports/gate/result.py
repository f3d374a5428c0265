"""The gate's decision on a whole run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.suite.schema import Study
from reports import words
from reports.gate.baseline_file import Baseline
from reports.gate.limits import COSTS
from reports.gate.rows import Data, RowCounts, SharedRows
from reports.gate.ruling import PASSING, Ruling, rule
from reports.results import Results
from reports.tables.comparisons import ends
from reports.tables.summary import conditions, metric_name
from reports.tables.table import Column, Table

_OUTCOMES = {
    "regression": "regressed",
    "failed": "had a failed trial",
    "missing": "did not run",
    "undecided": "could not be decided",
}
_SCORES = ["baseline_score", "score"]
_NEEDS = ["seeds_needed", "baseline_seeds_needed"]


@dataclass(frozen=True, eq=False, repr=False)
class GateResult:
    """True if every config passed."""

    suite: str
    tolerance: float
    rulings: list[Ruling]
    rows: RowCounts | None = None
    """None if nothing ran."""
    metric: str = "score"
    conditions: str = ""
    notes: Sequence[str] = ()
    path: Path | None = None
    """The run folder, unless it was a temporary one."""

    @property
    def objections(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.status not in PASSING]

    @property
    def passed(self) -> bool:
        return not self.objections

    @property
    def status(self) -> str:
        """passed, failed or undecided."""
        statuses = {ruling.status for ruling in self.objections}
        return "failed" if statuses - {"undecided"} else "undecided" if statuses else "passed"

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "undecided": 3}[self.status]

    @property
    def headline(self) -> str:
        if all(ruling.status == "identical" for ruling in self.rulings):
            return "Gate passed: the predictions are identical to the baseline's."
        if self.passed:
            return f"Gate passed: every config loses less than {self.tolerance:g} {self.metric}."
        parts = [
            f"{words.listed(names)} {outcome}"
            for status, outcome in _OUTCOMES.items()
            if (names := [ruling.config for ruling in self.rulings if ruling.status == status])
        ]
        return f"Gate {self.status}: {'; '.join(parts)}."

    @property
    def reasons(self) -> list[str]:
        return [f"{ruling.config}: {ruling.reason}" for ruling in self.objections]

    @property
    def summary(self) -> pd.DataFrame:
        """A row a config."""
        return pd.DataFrame(map(_row, self.rulings)).astype(dict.fromkeys(_NEEDS, "Int64"))

    @property
    def table(self) -> Table:
        columns = [
            Column("config", "config"),
            Column("status", "status"),
            Column("seeds", "seeds", words.count),
            Column("baseline_score", "baseline", words.score, spare=2),
            Column("score", "now", words.score),
            Column(
                "change",
                "change (95%\u00a0interval)",
                words.difference,
                interval=("change_low", "change_high"),
            ),
            *(Column(f"{cost}_ratio", cost, words.ratio, spare=1) for cost in COSTS),
        ]
        data = self.summary
        has_ratios = any(data[f"{cost}_ratio"].notna().any() for cost in COSTS)
        caption = [
            f"Mean {self.metric} over seeds; the tolerance is {self.tolerance:g}.",
            str(self.rows or ""),
            "Time and memory are multiples of the baseline's." if has_ratios else "",
            self.conditions,
        ]
        title = f"{self.suite} against its baseline"
        return Table("gate", title, data, columns, " ".join(filter(None, caption)), self.notes)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        """One line with the gist first, because pytest shortens a long one."""
        return words.one_line(f"<{' '.join([self.headline, *self.reasons])}>")

    def __str__(self) -> str:
        lines = [self.headline, *self.reasons, str(self.rows or ""), *self.notes]
        return "\n".join(map(words.one_line, filter(None, lines)))


def judge(
    baseline: Baseline,
    results: Results,
    tolerance: float | None = None,
    limits: Mapping[str, float | None] | None = None,
    ungated: Sequence[str] = (),
) -> GateResult:
    """`ungated` names the suite's configs that the baseline lacks."""
    tolerance = tolerance or results.suite.margin
    rows = SharedRows(baseline.data, Data.of(results), results.suite)
    rulings = [rule(config, results, rows, tolerance, limits or {}) for config in baseline.configs]
    return GateResult(
        results.suite.name,
        tolerance,
        rulings,
        rows.counts,
        metric_name(results),
        conditions(results),
        [*_remarks(rulings), *_notes(baseline, results.suite, ungated)],
        results.folder.path,
    )


def _row(ruling: Ruling) -> dict[str, Any]:
    row = {key: getattr(ruling, key) for key in ("config", "status", "seeds", *_SCORES)}
    row |= ends("change", ruling.change)
    for cost in COSTS:
        row |= ends(f"{cost}_ratio", ruling.costs[cost].ratio if ruling.costs else None)
    return row | {key: getattr(ruling, key) for key in (*_NEEDS, "reason")}


def _remarks(rulings: list[Ruling]) -> Iterator[str]:
    """Each once, with the configs that it holds for."""
    holders = defaultdict(list)
    for ruling in rulings:
        texts = [check.reason for check in ruling.costs.values() if not check.decision]
        if ruling.changed:
            texts.append(f"Changed since the baseline: {', '.join(ruling.changed)}.")
        for text in filter(None, texts):
            holders[text].append(ruling.config)
    return (f"{words.listed(names)}: {text}" for text, names in holders.items())


def _notes(baseline: Baseline, study: Study, ungated: Sequence[str]) -> Iterator[str]:
    if ungated:
        yield f"Not in the baseline, so not gated: {words.listed(ungated, most=30)}."
    if (baseline.metric, baseline.metric_labels) != (study.metric, study.metric_labels):
        yield (
            "The metric has changed since the baseline. Both sides are scored by the new one, "
            "but the baseline's epochs were picked by the old."
        )
