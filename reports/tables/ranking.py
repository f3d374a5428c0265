"""Configs ranked on every metric, and tested against each other."""

import pandas as pd

from harness.metrics import METRICS
from reports import words
from reports.results import Results
from reports.stats.significance import friedman, pairwise_mcnemar
from reports.tables.table import Column, Table

ONE_MODEL = (
    "Each config is its best seed on validation, so the test is of these models' accuracy and "
    "leaves seed noise out."
)


def ranks_table(results: Results, summary: pd.DataFrame) -> Table | None:
    if len(results.finished) < 2:
        return None
    scores = summary[summary["seeds_ok"] > 0].set_index("config")[list(METRICS)]
    # Rounded, because equal means can differ in their last bit.
    ranks = scores.round(12).rank(ascending=False)
    data = ranks.assign(mean_rank=ranks.mean(axis=1)).sort_values("mean_rank", kind="stable")
    columns = [
        Column("config", "config"),
        *(Column(metric, words.METRIC_NAMES[metric], "{:g}".format) for metric in METRICS),
        Column("mean_rank", "mean rank", "{:.1f}".format),
    ]
    caption = "Rank 1 has the best mean on test; ties share the mean of their ranks."
    if test := friedman(results.chosen_predicted(results.finished) == results.truth):
        caption += (
            f" Friedman test, with test rows as blocks: chi-square {test.statistic:.2f} on "
            f"{test.degrees_of_freedom} degrees of freedom, p {words.p_value(test.p, '= ')}. "
            f"{ONE_MODEL}"
        )
        data = data.assign(friedman_statistic=test.statistic, friedman_p=test.p)
    return Table("ranks", "Ranks by metric", data.reset_index(), columns, caption)


def mcnemar_table(results: Results) -> Table | None:
    if len(results.finished) < 2:
        return None
    right = results.chosen_predicted(results.finished) == results.truth
    data = pairwise_mcnemar(right, [config.name for config in results.finished])
    columns = [
        Column("first", "first"),
        Column("second", "second"),
        Column("only_first_right", "only first right", words.whole),
        Column("only_second_right", "only second right", words.whole),
        Column("p", "p", words.p_value),
        Column("p_holm", "corrected p", words.p_value),
    ]
    caption = (
        f"Exact tests with Holm's correction for {words.counted(len(data), 'pair')}. {ONE_MODEL}"
    )
    return Table("mcnemar", "McNemar tests", data, columns, caption)
