"""What `tune` tried and what that cost. Test scores are left out, so that no one picks by them."""

import pandas as pd

from reports import words
from reports.results import Results, Tried
from reports.tables.summary import metric_name
from reports.tables.table import Column, Table


def search_table(results: Results) -> Table | None:
    rows = [
        {
            "config": config.name,
            "candidate": words.settings(tried.values),
            "validation_score": tried.score(results.suite.metric),
            "fit_s": tried.trial.times.fit_s if tried.trial else None,
            "outcome": _outcome(tried),
        }
        for config in results.configs
        for tried in config.search
    ]
    if not rows:
        return None
    data = pd.DataFrame(rows).astype({"validation_score": float, "fit_s": float})
    columns = [
        Column("config", "config"),
        Column("candidate", "candidate"),
        Column("validation_score", f"validation {metric_name(results)}", words.score),
        Column("fit_s", "fit time", words.seconds),
        Column("outcome", "outcome"),
    ]
    spent = [f"{words.seconds(c.search_s)} for {c.name}" for c in results.configs if c.search_s]
    caption = "Candidates train on the first seed, and the best on validation is picked."
    if spent:
        caption += (
            f" Their fit times add up to {words.listed(spent, most=30)}. "
            "The verdict compares the cost of one fit, without the search."
        )
    return Table("search", "Search", data, columns, caption)


def _outcome(tried: Tried) -> str | None:
    if tried.trial is None:
        return "not run"
    return "failed" if tried.trial.failure else "picked" if tried.picked else None
