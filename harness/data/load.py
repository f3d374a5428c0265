"""From a suite's [data] table to labelled rows in three splits."""

from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.copies import text_keys
from harness.data.examples import SPLITS, Dataset
from harness.data.split import assign, sample
from harness.errors import InputError
from harness.suite.schema import DataSpec


def load_dataset(spec: DataSpec) -> Dataset:
    rows, labels = _read(spec)
    rows = pd.concat([rows[rows["split"] == split] for split in SPLITS])
    rows["position"] = rows.groupby("split").cumcount()
    parts = {split: rows[rows["split"] == split] for split in SPLITS}
    source_rows = {split: len(part) for split, part in parts.items()}
    for split, part in parts.items():
        if part.empty:
            raise InputError(f"{spec.source} has no {split} rows. Add some.")
        if size := getattr(spec, f"max_{split}"):
            parts[split] = part.iloc[sample(part["label"].to_numpy(), size)]
    columns = [c for c in ("split", "id", "position", "text", "pair", "label") if c in rows]
    rows = pd.concat(parts.values(), ignore_index=True)[columns]
    digest = blake2b(repr((labels, rows.to_numpy().tolist())).encode(), digest_size=8)
    return Dataset(rows, labels, source_rows, digest.hexdigest(), [])


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def _read(spec: DataSpec) -> tuple[pd.DataFrame, list[str]]:
    path = Path(spec.source)
    if (path / "mapping.txt").is_file():
        labels = [line.split("\t")[1] for line in _lines(path / "mapping.txt")]
        parts = [
            pd.DataFrame(
                {
                    "split": split,
                    "text": [text.strip() for text in _lines(path / f"{name}_text.txt")],
                    "label": [int(n) for n in _lines(path / f"{name}_labels.txt")],
                }
            ).reset_index(names="id")
            for split, name in zip(SPLITS, ("train", "val", "test"), strict=True)
        ]
        return pd.concat(parts), labels
    if not path.is_file():
        raise InputError(f"Cannot read {spec.source}. Give a file or folder with --data PATH.")
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    texts = [spec.text] if isinstance(spec.text, str) else spec.text
    wanted = dict(zip(("text", "pair"), texts, strict=False)) | {"label": spec.label}
    if isinstance(spec.split, str) or "split" in cells:
        wanted["split"] = spec.split if isinstance(spec.split, str) else "split"
    for name in wanted.values():
        if name not in cells:
            raise InputError(f"{path} has no column '{name}'. It has: {', '.join(cells)}.")
    rows = pd.DataFrame({role: cells[name] for role, name in wanted.items()})
    rows["label"], names = pd.factorize(rows["label"], sort=True)
    if "split" not in rows:
        shares = spec.split if isinstance(spec.split, tuple) else (0.8, 0.1, 0.1)
        made = assign(rows["label"].to_numpy(), text_keys(rows), np.full(len(rows), -1), shares)
        rows["split"] = np.array(SPLITS)[made]
    return rows.reset_index(names="id"), list(names)
