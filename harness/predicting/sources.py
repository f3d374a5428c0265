"""What the user gave `predict` to read, and how they said to read it."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeAlias

import pandas as pd

from harness.errors import InputError
from harness.predicting.texts import ROLES, Columns, Texts, from_file, from_frame, from_list
from harness.suite.overrides import Override
from harness.suite.schema import Column, DataSpec
from harness.suite.starter_settings import data_settings
from harness.suite.validation import validate

Source: TypeAlias = str | Path | pd.DataFrame | Iterable[str] | Iterable[tuple[str, str]]
STANDARD_INPUT = "-"

_FILE_KEYS = ("data.sheet", "data.encoding", "data.separator", "data.quotes")


def text_columns(data: DataSpec) -> list[Column]:
    return [column for role, column in data.columns.items() if role in ROLES]


def choose_columns(trained_on: DataSpec, asked: Sequence[Column], id: Column | None) -> Columns:
    trained = text_columns(trained_on)
    if asked and len(asked) != len(trained):
        raise InputError(
            "This model was trained on pairs. Give --column twice."
            if len(trained) == 2
            else "This model was trained on single texts. Give --column once."
        )
    texts = [_column(column) for column in asked] or trained
    return Columns(texts, None if id is None else _column(id), bool(asked) or id is not None)


def read_texts(source: Source, columns: Columns, lines: bool, overrides: Sequence[str]) -> Texts:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, columns)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable | Path):
        raise InputError(
            f"Cannot read texts from a {type(source).__name__}. Give a path, a DataFrame or a list."
        )
    if not isinstance(source, str | Path):
        if columns.named:
            raise InputError("--column and --id apply to a table. Leave them out.")
        texts = from_list(source, len(columns.texts))
        if isinstance(source, pd.Series):
            texts.rows.index = source.index
        return texts
    if lines and columns.named:
        raise InputError("With --lines there are no columns. Leave out --column and --id.")
    spec = _file_spec(overrides)
    if source == STANDARD_INPUT:
        return _from_stream("stdin", sys.stdin.buffer, spec, columns, lines)
    path = Path(source)
    try:
        if path.is_file():
            return from_file(path, spec, columns, lines)
        with path.open("rb") as pipe:
            return _from_stream(path.name, pipe, spec, columns, lines)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({getattr(error, 'strerror', error)}). Give one file, or a text "
            "itself with --text."
        ) from None


def _from_stream(
    name: str, stream: BinaryIO, spec: DataSpec, columns: Columns, lines: bool
) -> Texts:
    """The readers go through a file more than once, and tell its format by its name."""
    with TemporaryDirectory(prefix="finetune-bench-") as scratch:
        start = stream.read(64)
        is_json = start.lstrip(b"\xef\xbb\xbf \r\n[").startswith(b'{"')
        path = Path(scratch) / (f"{name}.jsonl" if is_json and not lines else name)
        with path.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(stream, file)
        return from_file(path, spec, columns, lines)


def _file_spec(overrides: Sequence[str]) -> DataSpec:
    """Not the suite's: that the training data was in cp1251 says nothing of this file."""
    for change in map(Override.parse, overrides):
        if change.pattern or change.key not in _FILE_KEYS:
            raise InputError(f"--set {change.written}: predict takes {', '.join(_FILE_KEYS)}.")
    return validate(DataSpec, {"source": "", **data_settings(overrides)}, "--set")


def _column(column: Column) -> Column:
    if isinstance(column, str) and not column.isdecimal():
        return column
    if int(column) < 1:
        raise InputError(f"There is no column {column}: columns are counted from 1.")
    return int(column)
