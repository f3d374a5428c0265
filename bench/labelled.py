"""What `predict` returns, as a file or as text."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from harness.errors import InputError
from harness.store.folder import flush, written_whole
from reports.tables.formats import csv_text


def _json_lines(rows: pd.DataFrame) -> str:
    # A float32 would be written with the digits of its float64: 0.10000000149011612.
    short = rows.apply(lambda c: c.astype(str).astype(float) if c.dtype == "float32" else c)
    records = short.astype(object).where(short.notna(), None).to_dict("records")
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in records)


def _answers(rows: pd.DataFrame) -> str:
    """For a program that grades by id, so nothing is put before an id."""
    return rows[["id", "predicted"]].to_csv(header=False, index=False, lineterminator="\n")


AS_TEXT: dict[str, Callable[[pd.DataFrame], str]] = {
    "csv": csv_text,
    "tsv": lambda rows: csv_text(rows, "\t"),
    "jsonl": _json_lines,
    "txt": _answers,
}


def check_destination(out: Path, source: Path | int | None) -> None:
    """Before the slow part. `source` is the input's path or file descriptor."""
    if _format(out) not in (*AS_TEXT, "parquet"):
        raise InputError(
            f"Cannot tell a format from the name {out}. End it with .csv, .tsv, .jsonl or "
            ".parquet, or with .txt for lines of id,LABEL."
        )
    with suppress(OSError):  # one of them does not exist
        if source is not None and os.path.samestat(os.stat(source), out.resolve().stat()):
            raise InputError(f"--out {out} would replace the input. Give another name.")
    parent = next(folder for folder in out.absolute().parents if os.path.exists(folder))
    if os.path.isdir(out) or not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"Cannot write a file at {out}. Give another --out.")


def write_rows(rows: pd.DataFrame, out: Path) -> None:
    try:
        with written_whole(out) as draft:
            if _format(out) == "parquet":
                rows.to_parquet(draft, index=False)
            else:
                draft.write_bytes(AS_TEXT[_format(out)](rows).encode())
            flush(draft)
    except OSError as error:
        raise InputError(
            f"Cannot write {out} ({error}). Mend that, or give another --out."
        ) from None


def _format(out: Path) -> str:
    return out.suffix.lower().removeprefix(".")
