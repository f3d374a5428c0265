"""From a suite's [data] table to labelled rows in three splits."""

import json
from hashlib import blake2b

import numpy as np
import pandas as pd

from harness.data.copies import text_keys
from harness.data.examples import SPLITS, Dataset
from harness.data.labels import DROPPED, number_labels
from harness.data.names import fold, quoted
from harness.data.rows import read_rows
from harness.data.split import NO_SPLIT, assign, sample
from harness.errors import InputError
from harness.suite.plural import counted
from harness.suite.schema import DataSpec

DEFAULT_SHARES = (0.8, 0.1, 0.1)
_MERGE_OR_DROP = "Correct or add rows, or use data.merge_labels or data.drop_labels."


def load_dataset(spec: DataSpec) -> Dataset:
    given = read_rows(spec)
    notes = given.notes
    numbers, labels = number_labels(given.rows["label"], given.class_names, spec, notes)
    rows = given.rows.assign(label=numbers)[numbers != DROPPED]
    if "group" in rows:
        rows = rows.assign(group=_group_numbers(rows["group"]))
    parts = {split: rows[rows["split"] == split] for split in SPLITS}
    del given, rows  # a large file's rows would be held twice

    _check_train_has_every_class(parts, labels)
    parts |= _make_missing_splits(parts, labels, spec, notes)
    _check_train_has_every_class(parts, labels)
    notes += _describe_gaps(parts, labels, spec)

    columns = ["split", "id", "position", *(role for role in spec.columns if role != "group")]
    rows = pd.concat(
        [_sampled(split, parts[split], spec)[columns] for split in SPLITS], ignore_index=True
    )
    source_rows = {split: len(parts[split]) for split in SPLITS}
    return Dataset(rows, labels, source_rows, _fingerprint(rows, labels), notes)


def _group_numbers(groups: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(groups)
    return pd.factorize(pd.Series([fold(value) or None for value in values.tolist()]))[0][codes]


def _make_missing_splits(
    parts: dict[str, pd.DataFrame], labels: list[str], spec: DataSpec, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """Takes them out of train. The other given splits stay as they are."""
    made = [split for split in SPLITS if split == "train" or parts[split].empty]
    if made == ["train"]:
        return {}
    pool = parts["train"]
    classes, keys = pool["label"].to_numpy(), text_keys(pool)
    texts = pd.Series(keys).groupby(classes).nunique()
    if small := [labels[label] for label in texts.index[texts < len(made)]]:
        by_number = isinstance(spec.label, int) and labels[classes[0]] in small
        raise InputError(
            f"Too few rows to split for the {'class' if len(small) == 1 else 'classes'} "
            f"{quoted(small)}: a class needs at least {len(made)} different texts. {_MERGE_OR_DROP}"
            + (" If the first row is a header, give the columns by name." if by_number else "")
        )
    shares = spec.split if isinstance(spec.split, tuple) else DEFAULT_SHARES
    groups = pool["group"].to_numpy() if "group" in pool else np.full(len(pool), -1)
    assigned = assign(classes, keys, groups, [shares[SPLITS.index(split)] for split in made])
    new = {split: pool[assigned == index] for index, split in enumerate(made)}
    if empty := [split for split, part in new.items() if part.empty]:
        raise InputError(
            f"No row is left for {' and '.join(empty)}, because copies of a text and the rows of "
            "a group stay together. Add other texts, or give data.group a column with more values."
        )
    sizes = ", ".join(f"{len(part):,} {split}" for split, part in new.items())
    notes.append(f"Split {'the' if len(made) == 3 else 'the given train'} rows by class: {sizes}.")
    if bridges := int((assigned == NO_SPLIT).sum()):
        notes.append(
            f"Left out {counted(bridges, 'row')} whose text is in one split and whose group is "
            "in another."
        )
    return new


def _check_train_has_every_class(parts: dict[str, pd.DataFrame], labels: list[str]) -> None:
    for split, part in parts.items():
        if unseen := sorted(set(part["label"].unique()) - set(parts["train"]["label"].unique())):
            raise InputError(
                f"The {split} split has rows labelled {quoted(labels[label] for label in unseen)} "
                f"and train has none, so no model can learn that. {_MERGE_OR_DROP}"
            )


def _describe_gaps(parts: dict[str, pd.DataFrame], labels: list[str], spec: DataSpec) -> list[str]:
    notes = []
    for split, part in parts.items():
        present = set(part["label"].unique())
        if absent := [name for label, name in enumerate(labels) if label not in present]:
            notes.append(f"The {split} split has no row labelled {quoted(absent)}.")
        if split != "train" and "group" in part:
            shared = (part["group"] >= 0) & part["group"].isin(parts["train"]["group"])
            if shared.any():
                notes.append(
                    f"The {split} split has {counted(shared.sum(), 'row')} whose {spec.group!r} "
                    "is also in train."
                )
    return notes


def _sampled(split: str, part: pd.DataFrame, spec: DataSpec) -> pd.DataFrame:
    part = part.assign(split=split, position=np.arange(len(part)))
    size = getattr(spec, f"max_{split}")
    if size is None:
        return part
    if size < (classes := part["label"].nunique()):
        raise InputError(f"data.max_{split} = {size} leaves out a class. Give at least {classes}.")
    return part.iloc[sample(part["label"].to_numpy(), size)]


def _fingerprint(rows: pd.DataFrame, labels: list[str]) -> str:
    """From the values alone, so that it is the same for every format and library version."""
    digest = blake2b(json.dumps(labels).encode(), digest_size=8)
    batch = 50_000
    for start in range(0, len(rows), batch):
        digest.update(
            json.dumps([rows[name].iloc[start : start + batch].tolist() for name in rows]).encode()
        )
    return digest.hexdigest()
