"""One data file, in the format that its name says."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from harness.data.table import Table
from harness.errors import InputError
from harness.suite.schema import Column, DataSpec

_JSON = {".json", ".jsonl", ".ndjson"}
_WORKBOOK = {".xlsx", ".xlsm", ".xls", ".ods"}
DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".parquet", *_JSON, *_WORKBOOK}


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_file(path: Path, spec: DataSpec, wanted: Sequence[Column]) -> dict[str, Table]:
    """By name. Only a workbook can give more than one table."""
    try:
        if format_of(path) in _WORKBOOK:
            from harness.data.workbook import read_workbook

            return read_workbook(path, spec.sheet, wanted)
        return {path.name: _read_table(path, spec, wanted)}
    except UnicodeError as error:
        raise InputError(
            f"{path.name} cannot be decoded ({error}). Save it as UTF-8, or set data.encoding."
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException, RecursionError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Check the file, or save it again."
        ) from None


def _read_table(path: Path, spec: DataSpec, wanted: Sequence[Column]) -> Table:
    from harness.data import decode, delimited, records

    if format_of(path) == ".parquet":
        return records.read_parquet(path)
    file, notes = decode.open_text(path, spec.encoding)
    with file:
        if format_of(path) in _JSON:
            return replace(records.read_json(path.name, file), notes=notes)
        table = delimited.read_delimited(path.name, file, spec, wanted)
    return replace(table, notes=notes + table.notes)
