"""The main table broken down: by class, and by epoch."""

from statistics import fmean, stdev

import numpy as np
import pandas as pd

from harness.metrics import confusion, margins, per_class
from reports import words
from reports.results import Config, Results
from reports.tables.summary import conditions, metric_name, over_seeds
from reports.tables.table import Column, Table


def confusions(results: Results, config: Config) -> np.ndarray:
    """Counts as (seed, true class, predicted class)."""
    classes = len(results.labels)
    return np.stack([confusion(results.truth, row, classes) for row in results.predicted(config)])


def per_class_table(results: Results) -> Table | None:
    if not results.finished:
        return None
    data = pd.concat([_per_class(results, c) for c in results.finished], ignore_index=True)
    columns = [
        Column("config", "config"),
        Column("label", "label"),
        Column("test_rows", "test rows", words.whole),
        Column("precision", "precision", words.score, sd="precision_sd"),
        Column("recall", "recall", words.score, sd="recall_sd"),
        Column("f1", "F1", words.score, sd="f1_sd"),
    ]
    caption = (
        f"{over_seeds(results)}, on test. A class that is never predicted has a "
        "precision of 0; one that the test set lacks has no scores."
    )
    return Table("per_class", "Scores by class", data, columns, caption)


def _per_class(results: Results, config: Config) -> pd.DataFrame:
    hits, true, predicted = margins(confusions(results, config))
    data = pd.DataFrame({"config": config.name, "label": results.labels, "test_rows": true[0]})
    for name, values in per_class(hits, true, predicted).items():
        by_seed = pd.DataFrame(np.where(true > 0, values, np.nan))
        data[name], data[f"{name}_sd"] = by_seed.mean(), by_seed.std()
    return data


def epochs_table(results: Results) -> Table | None:
    rows = []
    for config in results.finished:
        for index in range(max(len(trial.epochs) for trial in config.ok)):
            epochs = [trial.epochs[index] for trial in config.ok if index < len(trial.epochs)]
            row = {"config": config.name, "epoch": index + 1, "seeds": len(epochs)}
            for name, values in {
                "train_s": [epoch.train_s for epoch in epochs],
                "validation_s": [epoch.validation_s for epoch in epochs],
                "loss": [epoch.loss for epoch in epochs if epoch.loss is not None],
                "validation_score": [epoch.scores[results.suite.metric] for epoch in epochs],
            }.items():
                row[name] = fmean(values) if values else None
                row[f"{name}_sd"] = stdev(values) if len(values) > 1 else None
            rows.append(row)
    if not rows:
        return None
    columns = [
        Column("config", "config"),
        Column("epoch", "epoch", words.whole),
        Column("seeds", "seeds", words.whole),
        Column("train_s", "training time", words.seconds, sd="train_s_sd", relative_sd=True),
        Column("validation_s", "validation time", words.seconds),
        Column("loss", "training loss", words.score),
        Column(
            "validation_score",
            f"validation {metric_name(results)}",
            words.score,
            sd="validation_score_sd",
        ),
    ]
    caption = (
        f"{over_seeds(results)}. A row covers the seeds that reached it. {conditions(results)}"
    )
    return Table("epochs", "Each epoch", pd.DataFrame(rows), columns, caption)
