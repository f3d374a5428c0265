"""What a report relies on beyond the records' schema. A run folder may be someone else's."""

from collections.abc import Iterator, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype, is_string_dtype

from harness.errors import InputError
from harness.metrics import METRICS
from harness.store.records import Audit, Run, Trial

SPLITS = {"train", "validation", "test"}

# Any time, size or count lies between these, and so no ratio or sum of them overflows.
_LEAST, _MOST = 1e-12, 1e18


def require(holds: object, path: Path, fault: str) -> None:
    if not holds:
        raise InputError(
            f"{path} is damaged or was edited: {fault}. "
            "Restore it from a copy, or run the suite again with another --out."
        )


def check_run(run: Run, path: Path) -> None:
    names = [config.name for config in run.configs]
    require(names, path, "it has no config")
    require(len(set(names)) == len(names), path, "two configs have one name")
    distinct_labels = len(set(run.labels)) == len(run.labels) > 1
    require(distinct_labels, path, "it needs two or more labels, each listed once")
    for label in run.suite.metric_labels or []:
        require(label in run.labels, path, f"metric_labels has the unknown label {label!r}")


def check_trial(trial: Trial, key: str, run: Run, path: Path) -> None:
    require(trial.key == key, path, f"it is the record of another trial, {trial.key}")
    if trial.status == "failed":
        return
    require(trial.labels == run.labels, path, "its labels are not those of run.json")
    for metric in METRICS:
        require(metric in trial.test_scores, path, f"it has no test score for {metric}")
    for epoch in trial.epochs:
        complete = epoch.steps and run.suite.metric in epoch.scores
        require(complete, path, f"epoch {epoch.epoch} has no steps or no {run.suite.metric}")
    require(set(trial.details.truncated_share) <= SPLITS, path, "it names an unknown split")
    _check_numbers(trial.model_dump(exclude={"settings"}), path)


def check_audit(audit: Audit, path: Path) -> None:
    require(set(audit.splits) == SPLITS, path, "its splits are not train, validation and test")
    for name, split in audit.splits.items():
        require(split.rows and split.lengths, path, f"its {name} split is empty")
    _check_numbers(audit.model_dump(), path)


def _check_numbers(record: dict[str, Any], path: Path) -> None:
    for place, number in _numbers(record):
        match place:
            case ("epochs", _, "loss"):
                possible = isfinite(number)
            case ("epochs", _, "scores", _) | ("validation_scores" | "test_scores", _):
                possible = abs(number) <= 1 + _LEAST
            case _:
                possible = number == 0 or _LEAST < number < _MOST
        require(possible, path, f"{'.'.join(place)} cannot be {number}")


def _numbers(value: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(part, (*place, str(key)))
    elif isinstance(value, int | float):
        yield place, value


def only_test(rows: pd.DataFrame, texts: Sequence[str], path: Path) -> pd.DataFrame:
    """The test split of a table with `id` and these text columns, none with an empty cell."""
    for name in ("split", "id", *texts):
        kind, fits = ("numbers", is_integer_dtype) if name == "id" else ("texts", is_string_dtype)
        sound = name in rows and fits(rows[name]) and rows[name].notna().all()
        require(sound, path, f"it needs a column '{name}' of {kind}, with no empty cell")
    rows = rows[rows["split"] == "test"].reset_index(drop=True)
    require(len(rows), path, "it has no test row")
    return rows


def class_numbers(names: pd.Series, labels: list[str], path: Path) -> np.ndarray:
    codes, seen = pd.factorize(names)
    for name in seen:
        require(name in labels, path, f"the label {name!r} is not among those of run.json")
    return np.array([labels.index(name) for name in seen], np.int32)[codes]


def readings(rows: pd.DataFrame, columns: Sequence[str], path: Path) -> np.ndarray:
    """These columns as numbers, with NaN for an empty cell."""
    for name in columns:
        require(name in rows, path, f"it has no column {name!r}")
        numeric = is_numeric_dtype(rows[name]) or rows[name].isna().all()
        require(numeric, path, f"its column {name!r} must hold finite numbers")
    values = rows[list(columns)].astype(float).to_numpy()
    require(not (np.abs(values) > _MOST).any(), path, "it must hold finite numbers")
    return values
