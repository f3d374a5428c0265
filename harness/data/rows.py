"""From a source's tables to rows with a text, a label as it was written, and a given split."""

from dataclasses import dataclass

import pandas as pd

from harness.data.limits import check_limit
from harness.data.names import fold, quoted
from harness.data.sources import read_source
from harness.data.split_names import choose_splits, split_called
from harness.data.table import Table
from harness.errors import InputError
from harness.suite.plural import counted
from harness.suite.schema import DataSpec


@dataclass(frozen=True)
class GivenRows:
    rows: pd.DataFrame
    """split, id, and a column of text for each of `DataSpec.columns`."""
    class_names: list[str]
    """In order, where the source declares them."""
    notes: list[str]


def read_rows(spec: DataSpec) -> GivenRows:
    tables, notes = read_source(spec, list(spec.columns.values()))
    train = tables["train"]
    parts = {"train": _select(train, spec)}
    for split, table in tables.items():
        if split == "test" and _lacks_labels(table, parts["train"], spec):
            notes.append(f"{table.name} has no labels and was not used.")
        elif split != "train":
            parts[split] = _select(table, spec)
    if len(tables) == 1:
        parts = _by_split_column(train, parts["train"], spec, notes)
    elif spec.split is not None and len(parts) == 3:
        notes.append("The data has splits of its own, so data.split was not used.")
    complete = [
        _complete(tables.get(split, train).name, part, notes).assign(split=split)
        for split, part in parts.items()
    ]
    rows = pd.concat(complete).reset_index(names="id")
    if not (rows["split"] == "train").any():
        raise InputError(
            f"{train.name} has no row to train on with both a text and a label. "
            f"Check data.text and data.label. {train.describe_columns()}"
        )
    check_limit(spec.source, len(rows), "rows")
    return GivenRows(rows, train.class_names.get(train.index(spec.label), []), notes)


def _select(table: Table, spec: DataSpec) -> pd.DataFrame:
    indices = {role: table.index(column) for role, column in spec.columns.items()}
    if indices["label"] in (indices["text"], indices.get("pair")):
        raise InputError("data.text and data.label name the same column. Give each its own.")
    if indices["label"] in table.lists:
        raise InputError(
            f"{table.name} has rows with several labels in {spec.label!r}. "
            "Choose a column with one label a row."
        )
    rows = pd.DataFrame({role: table.column(column) for role, column in spec.columns.items()})
    for role in {"text", "pair"} & set(rows):
        lengths = rows[role].str.len()
        check_limit(f"{table.name}: row {lengths.argmax() + 1:,}", lengths.max(), "characters")
    return rows


def _lacks_labels(table: Table, train: pd.DataFrame, spec: DataSpec) -> bool:
    """A competition's test set has no label column, an empty one, or one stand-in such as -1."""
    if not table.has(spec.label):
        return table.has(spec.columns["text"])
    values = set(table.column(spec.label).unique()) - {""}
    return len(values) <= 1 and not set(map(fold, values)) & set(map(fold, train["label"].unique()))


def _by_split_column(
    table: Table, rows: pd.DataFrame, spec: DataSpec, notes: list[str]
) -> dict[str, pd.DataFrame]:
    named = spec.split if isinstance(spec.split, str | int) else None
    if named is None and not table.has("split"):
        if spec.split_names:
            raise InputError("data.split_names needs splits. Name their column with data.split.")
        return {"train": rows}
    column = named or "split"
    cells = table.column(column)
    values = cells.map({value: fold(value) for value in cells.unique()})
    # A row without a text or a label, such as a total, needs no split.
    names = list(values[(rows["text"] != "") & (rows["label"] != "")].unique())
    if named is None and (spec.split or not (spec.split_names or any(map(split_called, names)))):
        reason = "data.split gives shares" if spec.split else "it holds no split names"
        notes.append(f"The column 'split' was not used, because {reason}.")
        return {"train": rows}

    chosen = choose_splits(names, spec)
    if unused := [name for name in names if name not in chosen.values()]:
        stray = values.isin(unused)
        if not spec.split_names:
            raise InputError(
                f"{table.name}: the column {column!r} holds {quoted(unused)}, first in row "
                f"{stray.argmax() + 1:,}. Write train, validation or test in every row, say what "
                "the values mean with data.split_names, or give shares as data.split."
            )
        notes.append(f"Left out {counted(stray.sum(), 'row')} of the splits {quoted(unused)}.")
    parts = {split: rows[values == name] for split, name in chosen.items()}
    parts["train"] = rows[(values == chosen["train"]) | ~values.isin(names)]
    return parts


def _complete(name: str, rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    for role in ("text", "label"):
        if (missing := rows[role] == "").any():
            notes.append(
                f"{name}: left out {counted(missing.sum(), 'row')} without a {role} "
                f"(the first is row {missing.idxmax() + 1:,})."
            )
            rows = rows[~missing]
    return rows
