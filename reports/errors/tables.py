"""The error analysis as tables, and as lists of test rows."""

from itertools import combinations, compress, product
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import confint_proportions_2indep

from reports import words
from reports.errors.analysis import CONFIDENT, Analysis
from reports.results import Config
from reports.tables.table import Column, Table


def overview(analysis: Analysis) -> str:
    shared = int(analysis.shared.sum())
    names = words.listed(config.name for config in analysis.configs)
    text = (
        f"Test rows that are wrong for {'each of ' if len(analysis.configs) > 1 else ''}{names}: "
        f"{shared:,} of {len(analysis.shared):,} ({words.share(analysis.shared.mean())})."
    )
    if shared and len(analysis.configs) > 1:
        same = words.share(analysis.same_label.sum() / shared)
        text += f" On {same} of them all give the same wrong label."
    if suspects := int(analysis.likely_label_error.sum()):
        text += (
            f" Likely label errors, where every seed gives the same other label and each config's "
            f"probability for it is {CONFIDENT} or more: {suspects:,}."
        )
    return text


def causes_table(analysis: Analysis) -> Table:
    data = pd.DataFrame(_cause(analysis, number) for number in range(len(analysis.causes)))
    columns = [
        Column("cause", "cause"),
        Column("errors", "shared errors", words.whole),
        Column("share", "share", words.share),
        Column("same_wrong_label", "same label", words.share),
        Column("fires_on", "fires on", words.whole),
        Column("error_rate", "error rate", words.share),
        Column("error_rate_elsewhere", "rate elsewhere", words.share),
        Column("excess", "excess (95%\u00a0interval)", words.points, interval=("low", "high")),
    ]
    caption = (
        f"{overview(analysis)} An error's cause is the first rule that fires. The last four "
        "columns set all rows on which a rule fires against the rest. The excess is in percentage "
        "points: a rule explains errors only if its whole interval is above zero. Each config is "
        "its best seed on validation."
    )
    notes = []
    if analysis.shared.any() and not (data["low"][:-1].astype(float) > 0).any():
        notes.append(
            "No rule is shown to make an error likelier. The causes say what the errors contain, "
            "and not why they happen."
        )
    return Table("causes", "Causes of shared errors", data, columns, caption, notes)


def _cause(analysis: Analysis, number: int) -> dict[str, Any]:
    def rate(part: np.ndarray, among: np.ndarray) -> float | None:
        return float(part[among].mean()) if among.any() else None

    shared, fires = analysis.shared, analysis.fired[:, number]
    errors = shared & (analysis.cause == number)
    here, elsewhere = rate(shared, fires), rate(shared, ~fires)
    excess = low = high = None
    if here is not None and elsewhere is not None:
        excess = here - elsewhere
        low, high = confint_proportions_2indep(
            shared[fires].sum(), fires.sum(), shared[~fires].sum(), (~fires).sum(), method="newcomb"
        )
    return {
        "cause": analysis.causes[number],
        "errors": int(errors.sum()),
        "share": rate(errors, shared),
        "same_wrong_label": rate(analysis.same_label, errors)
        if len(analysis.configs) > 1
        else None,
        "fires_on": int(fires.sum()),
        "error_rate": here,
        "error_rate_elsewhere": elsewhere,
        "excess": excess,
        "low": low,
        "high": high,
    }


def overlap_table(analysis: Analysis) -> Table:
    counts = ["disagreements", "config_right", "baseline_right"]
    data = pd.DataFrame(_overlap(analysis, config) for config in analysis.configs)
    data = data.reindex(columns=["config", "errors", "seed_overlap", "baseline_overlap", *counts])
    columns = [
        Column("config", "config"),
        Column("errors", "errors", words.whole),
        Column("seed_overlap", "overlap of two seeds", words.share),
        Column("baseline_overlap", "overlap with baseline", words.share),
        Column("disagreements", "always disagree", words.whole),
        Column("config_right", "config right", words.whole),
        Column("baseline_right", "baseline right", words.whole),
    ]
    caption = (
        "Overlap is the rows that two models both get wrong, over those that either does, as a "
        "mean over pairs of seeds. A config that overlaps with the baseline as much as its own "
        "seeds do errs no differently. On the rows where they always disagree, no seed of the "
        "config gives a label that a seed of the baseline gives; right means in every seed."
    )
    data = data.astype(dict.fromkeys(counts, "Int64"))
    return Table("overlap", "Overlap of errors", data, columns, caption)


def _overlap(analysis: Analysis, config: Config) -> dict[str, Any]:
    results = analysis.results
    wrong = results.predicted(config) != results.truth
    row: dict[str, Any] = {"config": config.name, "errors": float(wrong.sum(1).mean())}
    if not config.deterministic:
        row["seed_overlap"] = _mean_overlap(list(combinations(wrong, 2)))
    if config in analysis.disagreements:
        disagree = analysis.disagreements[config]
        baseline_wrong = results.predicted(results.baseline) != results.truth
        row |= {
            "baseline_overlap": _mean_overlap(list(product(wrong, baseline_wrong))),
            "disagreements": disagree.sum(),
            "config_right": (disagree & ~wrong.any(0)).sum(),
            "baseline_right": (disagree & ~baseline_wrong.any(0)).sum(),
        }
    return row


def _mean_overlap(pairs: list[tuple[np.ndarray, np.ndarray]]) -> float | None:
    count = np.count_nonzero
    shares = [count(one & other) / either for one, other in pairs if (either := count(one | other))]
    return fmean(shares) if shares else None


def shared_errors(analysis: Analysis) -> pd.DataFrame:
    """errors.csv; the likely label errors come first."""
    shared, labels = analysis.shared, np.array(analysis.results.labels, object)
    columns = {
        "cause": [analysis.causes[number] for number in analysis.cause[shared]],
        "rules_fired": [
            "; ".join(compress(analysis.causes[:-1], row)) for row in analysis.fired[shared]
        ],
        "same_wrong_label": analysis.same_label[shared],
        "likely_label_error": analysis.likely_label_error[shared],
    }
    for config, predicted in zip(analysis.configs, analysis.predicted, strict=True):
        columns[f"predicted_{config.name}"] = labels[predicted[shared]]
    rows = analysis.results.test[shared]
    rows = rows.join(pd.DataFrame(columns, index=rows.index))
    return rows.sort_values("likely_label_error", ascending=False, kind="stable")


def disagreements(analysis: Analysis) -> pd.DataFrame | None:
    """disagreements.csv: a line for each config and row, with the chosen seeds' labels."""
    if not analysis.disagreements:
        return None
    results, labels = analysis.results, np.array(analysis.results.labels, object)
    parts = []
    for config, disagree in analysis.disagreements.items():
        own, baseline = labels[results.chosen_predicted([config, results.baseline])[:, disagree]]
        parts.append(
            results.test[disagree].assign(config=config.name, predicted=own, baseline=baseline)
        )
    return pd.concat(parts)
