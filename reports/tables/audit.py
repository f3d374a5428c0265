"""What the data looks like, and what in it could mislead."""

from collections.abc import Iterator

import pandas as pd

from harness.store.records import Audit
from reports import words
from reports.results import Results
from reports.tables.table import Column, Table

_NOTABLE_SHIFT = 0.05


def splits_table(audit: Audit) -> Table:
    fields = {"rows", "source_rows", "duplicates", "also_in_train"}
    data = pd.DataFrame(
        {"split": name, **split.model_dump(include=fields)} for name, split in audit.splits.items()
    ).astype({"also_in_train": "Int64"})
    columns = [
        Column("split", "split"),
        Column("rows", "rows", words.whole),
        Column("source_rows", "before sampling", words.whole),
        Column("duplicates", "duplicates", words.whole),
        Column("also_in_train", "also in train", words.whole),
    ]
    caption = (
        "A duplicate repeats the normalised text of an earlier row of its split. Texts that carry "
        f"conflicting labels: {audit.conflicting_texts:,}."
    )
    notes = list(audit.notes)
    if leaked := audit.splits["test"].also_in_train:
        share = words.share(leaked / audit.splits["test"].rows)
        notes.append(f"Test rows whose text is also in train: {leaked:,} ({share}).")
    return Table("splits", "Splits", data, columns, caption, notes)


def classes_table(audit: Audit, labels: list[str]) -> Table:
    data = pd.DataFrame({"label": labels})
    columns = [Column("label", "label")]
    for name, split in audit.splits.items():
        data[f"{name}_rows"] = [split.class_counts.get(label, 0) for label in labels]
        data[f"{name}_share"] = data[f"{name}_rows"] / split.rows
        columns.append(Column(f"{name}_rows", f"{name} rows", words.whole))
        columns.append(Column(f"{name}_share", f"{name} share", words.share))
    data["shift"] = data["test_share"] - data["train_share"]
    columns.append(Column("shift", "shift", words.points))
    caption = "The shift is a class's share of test less its share of train, in percentage points."
    return Table("classes", "Class shares", data, columns, caption, list(_class_notes(data)))


def _class_notes(data: pd.DataFrame) -> Iterator[str]:
    largest = data.loc[data["shift"].abs().idxmax()]
    if abs(largest["shift"]) >= _NOTABLE_SHIFT:
        yield (
            f"The classes shift: {largest['label']} is {words.share(largest['train_share'])} of "
            f"train and {words.share(largest['test_share'])} of test."
        )
    for split in ("train", "test"):
        if absent := data["label"][data[f"{split}_rows"] == 0].tolist():
            yield f"The {split} split has no row of {words.listed(absent)}."


def lengths_table(audit: Audit) -> Table:
    data = pd.DataFrame(
        {"split": name, "label": label, **lengths.model_dump()}
        for name, split in audit.splits.items()
        for label, lengths in split.lengths.items()
    )
    columns = [
        Column("split", "split"),
        Column("label", "label"),
        Column("mean", "mean", "{:.1f}".format),
        Column("median", "median", words.whole),
        Column("p95", "95th percentile", words.whole),
        Column("longest", "longest", words.whole),
    ]
    return Table("lengths", "Lengths by class", data, columns, "In words.")


def truncation_table(results: Results) -> Table | None:
    rows = [
        {"config": config.name, "max_length": config.count_setting("max_length"), **shares}
        for config in results.finished
        if (shares := config.ok[0].details.truncated_share)
    ]
    if not rows:
        return None
    data = pd.DataFrame(rows).astype({"max_length": "Int64"})
    columns = [
        Column("config", "config"),
        Column("max_length", "max_length", words.whole),
        *(Column(split, split, words.share) for split in data.columns[2:]),
    ]
    caption = "The share of each split's rows that have more tokens than max_length."
    return Table("truncation", "Texts cut short", data, columns, caption)
