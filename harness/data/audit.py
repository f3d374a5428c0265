"""What a reader of the results should know about the data."""

import numpy as np
import pandas as pd

from harness.data.examples import SPLITS, Dataset
from harness.store.records import Audit, Lengths, SplitAudit


def audit(dataset: Dataset) -> Audit:
    rows = dataset.rows
    facts = rows[["split", "label"]].assign(key=dataset.keys, words=_word_counts(rows))
    parts = {split: facts[facts["split"] == split] for split in SPLITS}
    notes = list(dataset.notes)
    if shared := int(parts["test"]["key"].isin(parts["validation"]["key"]).sum()):
        notes.append(f"Test rows whose text is also in validation: {shared:,}.")
    labelled = facts[["key", "label"]].drop_duplicates()["key"]
    return Audit(
        splits={split: _audit_split(dataset, split, parts) for split in SPLITS},
        conflicting_texts=labelled[labelled.duplicated()].nunique(),
        notes=notes,
    )


def _word_counts(rows: pd.DataFrame) -> np.ndarray:
    """The two texts of a pair count together, as a model reads them."""
    columns = [rows[name] for name in ("text", "pair") if name in rows]
    return np.sum([[len(text.split()) for text in column] for column in columns], axis=0)


def _audit_split(dataset: Dataset, split: str, parts: dict[str, pd.DataFrame]) -> SplitAudit:
    part = parts[split]
    counts = np.bincount(part["label"], minlength=len(dataset.labels))
    return SplitAudit(
        rows=len(part),
        source_rows=dataset.source_rows[split],
        class_counts=dict(zip(dataset.labels, counts.tolist(), strict=True)),
        lengths={
            dataset.labels[label]: _lengths(words.to_numpy())
            for label, words in part.groupby("label")["words"]
        },
        duplicates=int(part["key"].duplicated().sum()),
        also_in_train=(
            None if split == "train" else int(part["key"].isin(parts["train"]["key"]).sum())
        ),
    )


def _lengths(words: np.ndarray) -> Lengths:
    median, p95 = np.percentile(words, [50, 95])
    return Lengths(mean=words.mean(), median=median, p95=p95, longest=int(words.max()))
