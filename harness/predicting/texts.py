"""The texts to label, from a file, a DataFrame or a list, as training would have read them."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.decode import open_text
from harness.data.files import DATA_SUFFIXES, format_of, read_file
from harness.data.limits import check_limit
from harness.data.names import fold, quoted
from harness.data.records import table_of
from harness.data.table import LAST_ITEM, Table, cell_text
from harness.errors import InputError
from harness.suite.plural import counted
from harness.suite.schema import Column, DataSpec

ROLES = ("text", "pair")

_DELIMITED = {".csv", ".tsv", ".tab"}
# In prose a space follows these marks.
_SEPARATORS = [re.compile(pattern) for pattern in (r"\t", r",(?! |$)", r";(?! |$)", r"\|")]


@dataclass(frozen=True)
class Texts:
    rows: pd.DataFrame
    """id, text, and pair for a text pair. One row for each of the input's, in its order."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Columns:
    """Where a table has what is needed."""

    texts: Sequence[Column]
    id: Column | None = None
    named: bool = False
    """The user named a column, and so the input is a table."""


def from_list(items: Iterable[object], width: int, name: str = "The list") -> Texts:
    """Each item is a text, or two of them where `width` is 2."""
    rows = [item if isinstance(item, tuple | list) else [item] for item in items]
    if not rows:
        raise InputError(f"{name} is empty. Give at least one text.")
    if any(len(row) != width for row in rows):
        raise InputError(
            "This model was trained on pairs, and needs two texts a row. Give a table with a "
            "column for each, or a --pair for each --text."
            if width == 2
            else "This model was trained on single texts. Give one text a row, and no pair."
        )
    cells = pd.DataFrame([[_cell(value) for value in row] for row in rows], dtype=str)
    return _select(Table(name, cells, None), Columns(range(1, width + 1)))


def from_frame(frame: pd.DataFrame, columns: Columns) -> Texts:
    """The ids keep their type, and the rows their index."""
    if frame.empty:
        raise InputError("The DataFrame is empty. Give at least one text.")
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError("The DataFrame has two columns of one name. Rename one.")
    wanted = {
        fold(column).removesuffix(LAST_ITEM) for column in [*columns.texts, columns.id or "id"]
    }
    needed = [name for name in frame if fold(name) in wanted]
    # Turning every column into text would take longer than most models do.
    if not any(map(str.isdecimal, wanted)) and wanted <= {*map(fold, needed), "id"}:
        frame = frame[needed]
    names = frame.columns.tolist()
    # A first cell that is never empty, so that no row is left out.
    records = (
        {"\0": "x"} | dict(zip(names, map(_plain, row), strict=True))
        for row in frame.itertuples(index=False, name=None)
    )
    padded = table_of("The DataFrame", records)
    header = (padded.header or [])[1:]
    table = Table(padded.name, padded.cells.iloc[:, 1:].rename(columns=lambda n: n - 1), header)
    texts = _select(table, columns)
    texts.rows.index = frame.index
    if (at := _id_index(table, columns)) is not None and header[at] in frame:
        texts.rows["id"] = frame[header[at]].array
    return texts


def from_file(path: Path, spec: DataSpec, columns: Columns, lines: bool = False) -> Texts:
    """`spec` says only how the file was saved: its sheet, encoding, separator and quotes."""
    kind = format_of(path)
    if lines or kind not in DATA_SUFFIXES - _DELIMITED - {".txt"}:
        found, notes = _lines(path, spec)
        top = list(filter(None, map(str.strip, found[:200])))
        if lines or not (kind in _DELIMITED or columns.named or _is_table(path.name, top, columns)):
            check_limit(path.name, len(found), "rows")
            texts = from_list(found, len(columns.texts), path.name)
            return Texts(texts.rows, notes + texts.notes)
        headers = (cells for cells in map(_names_in, top) if _has_names(cells, columns))
        if not spec.separator and len(next(headers, ())) == 1:
            # Below a header of one name, a comma is part of the text.
            spec = spec.model_copy(update={"separator": "\x1f" if kind == ".csv" else "\t"})
    wanted = [*columns.texts, *([columns.id] if columns.id else [])]
    tables = read_file(path, spec, wanted)
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has the sheets {quoted(tables)}. Choose one with data.sheet."
        )
    return _select(next(iter(tables.values())), columns)


def _lines(path: Path, spec: DataSpec) -> tuple[list[str], list[str]]:
    try:
        file, notes = open_text(path, spec.encoding)
        file.reconfigure(newline="")
        text = file.read()
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Save it again as UTF-8, or set data.encoding."
        ) from None
    # Not splitlines: a text can hold U+2028, a form feed or a lone CR.
    end = "\n" if "\n" in text else "\r"
    return text.removesuffix(end).split(end) if text else [], notes


def _is_table(name: str, top: list[str], columns: Columns) -> bool:
    """By its header. Lines that only look like rows would give ids and labels to the model."""
    if top and _has_names(_names_in(top[0]), columns):
        return True
    for separator in _SEPARATORS:
        if sum(bool(separator.search(line)) for line in top) >= max(2, 0.8 * len(top)):
            raise InputError(
                f"{name} looks like a table, and begins with {quoted(top[:1])}. Give the text's "
                "--column by name or number, or --lines if each line is one text."
            )
    return False


def _names_in(line: str) -> list[str]:
    return [fold(cell.strip('" ')) for cell in re.split(r"[,\t;|]", line)]


def _has_names(names: list[str], columns: Columns) -> bool:
    return all(isinstance(column, str) and fold(column) in names for column in columns.texts)


def _select(table: Table, columns: Columns) -> Texts:
    for column in columns.texts:
        if not table.has(column):
            raise InputError(
                f"{table.name} has no column {column!r}. {table.describe_columns()} "
                f"Choose with --column{' FIRST --column SECOND' if len(columns.texts) == 2 else ''}"
                f"{', or give --lines for one text a line' if table.cells.shape[1] == 1 else ''}."
            )
    rows = pd.DataFrame(dict(zip(ROLES, map(table.column, columns.texts), strict=False)))
    for role in rows:
        lengths = rows[role].str.len()
        check_limit(f"{table.name}: row {lengths.argmax() + 1:,}", lengths.max(), "characters")
    at = _id_index(table, columns)
    # An empty row of a table with ids is only a gap. Without ids, a row's place is all it has.
    if at is None and table.kept is not None:
        rows = rows.set_axis(table.kept.nonzero()[0]).reindex(range(len(table.kept)), fill_value="")
    rows.insert(0, "id", range(len(rows)) if at is None else table.cells[at])
    notes = list(table.notes)
    if (empty := rows["text"] == "").any():
        notes.append(
            f"{table.name} has {counted(empty.sum(), 'row')} without a text (the first is row "
            f"{empty.argmax() + 1:,}). Such a row gets the model's answer to an empty text."
        )
    return Texts(rows, notes)


def _id_index(table: Table, columns: Columns) -> int | None:
    return table.index(columns.id or "id") if columns.id or table.has("id") else None


def _plain(value: Any) -> object:
    """A DataFrame's cell as JSON would have it."""
    if pd.api.types.is_list_like(value) and not isinstance(value, dict):
        return list(value)
    return None if value is pd.NA or value is pd.NaT else value


def _cell(value: object) -> str:
    if isinstance(value, dict | bytes):
        raise InputError(f"A text cannot be of type {type(value).__name__}. Give strings.")
    return cell_text(_plain(value))
