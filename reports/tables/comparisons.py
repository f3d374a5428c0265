"""The verdict's evidence: each config against the baseline."""

from typing import Any

import pandas as pd

from reports import costs, words
from reports.results import Results
from reports.stats.intervals import Estimate
from reports.tables.summary import conditions, metric_name
from reports.tables.table import Column, Table
from reports.verdict.compare import Comparison


def comparisons_table(results: Results, comparisons: list[Comparison]) -> Table | None:
    if not comparisons:
        return None
    weighed = costs.for_verdict(results)

    def row(found: Comparison) -> dict[str, Any]:
        fields = {
            "config": found.config,
            "status": found.status,
            **ends("difference", found.difference),
            "largest_loss": found.largest_loss,
            "seed_noise_known": found.seed_noise_known,
            "seeds_needed": found.needs and found.needs.seeds,
            "test_rows_needed": found.needs and found.needs.test_rows,
        }
        for name in weighed:
            fields |= ends(f"{name}_ratio", found.ratios.get(name))
        return fields

    data = pd.DataFrame(map(row, comparisons))
    data = data.astype(dict.fromkeys(["seeds_needed", "test_rows_needed"], "Int64"))
    columns = [
        Column("config", "config"),
        Column("status", "status"),
        Column(
            "difference",
            "difference (95%\u00a0interval)",
            words.difference,
            interval=("difference_low", "difference_high"),
        ),
        *(
            Column(
                f"{name}_ratio",
                cost.title,
                words.ratio,
                interval=("time_ratio_low", "time_ratio_high") if name == "time" else None,
                spare=int(name != "time"),
                spare_interval=True,
            )
            for name, cost in weighed.items()
        ),
        Column("largest_loss", "largest loss", words.score, spare=1),
    ]
    caption = (
        f"Differences in {metric_name(results)}. {noise_covered(comparisons)} Within and worse "
        f"mean shown to lose less, or more, than {results.suite.margin:g}, corrected for "
        f"{words.counted(len(comparisons), 'comparison')}. Costs are multiples of the baseline's. "
        f"{conditions(results)}"
    )
    title = f"Against the baseline, {results.baseline.name}"
    return Table("comparisons", title, data, columns, caption.strip())


def noise_covered(comparisons: list[Comparison]) -> str:
    narrow = [found.config for found in comparisons if not found.seed_noise_known]
    if len(narrow) == len(comparisons):
        return "With one seed, the intervals cover noise from test rows alone, and are too narrow."
    but = f", but for {words.listed(narrow)} (one seed) from test rows alone" if narrow else ""
    return f"The intervals cover noise from test rows and seeds{but}."


def ends(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    parts = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), parts, strict=True))
