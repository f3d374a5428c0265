"""One file, sheet or hub split as cells of text, whatever its format was."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from harness.data.limits import check_limit
from harness.data.names import fold, quoted
from harness.errors import InputError
from harness.suite.schema import Column

_BATCH_ROWS = 20_000
LAST_ITEM = "[-1]"
"""After the name of a column of lists, it names a column of their last items."""


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame
    """Rows and columns are numbered from 0. A missing value is "", and no row is empty."""
    header: list[str] | None
    class_names: dict[int, list[str]] = field(default_factory=dict)
    """By column: its classes in order, where the source declares them."""
    lists: set[int] = field(default_factory=set)
    """The columns in which some cell was a list of several values."""
    notes: list[str] = field(default_factory=list)
    kept: np.ndarray | None = None
    """For each of the source's rows below the header, whether `cells` has it. None for all."""

    def has(self, column: Column) -> bool:
        return bool(self._matches(column))

    def index(self, column: Column) -> int:
        matches = self._matches(column)
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns '{column}'. Rename one.")
        if not matches:
            if self.has(whole := str(column).removesuffix(LAST_ITEM)):
                raise InputError(
                    f"{self.name}: the column {whole!r} holds no lists, so {column!r} has no last "
                    f"item to take. Write {whole!r}, or give JSON or Parquet with a list in it."
                )
            raise InputError(f"{self.name} has no column {column!r}. {self.describe_columns()}")
        return matches[0]

    def column(self, column: Column) -> pd.Series:
        """The cells, free of what depends on where the file was saved."""
        cells = self.cells[self.index(column)]
        for saved, meant in (("\r\n", "\n"), ("\0", ""), ("\N{NO-BREAK SPACE}", " ")):
            cells = cells.str.replace(saved, meant)
        return cells.str.strip().str.normalize("NFC")

    def describe_columns(self) -> str:
        if self.header is not None:
            return f"Its columns are {quoted(filter(None, self.header))}."
        return (
            "It has no header, so give columns by number, from 1. "
            f"Its first row is {quoted(self.cells.iloc[0])}."
        )

    def _matches(self, column: Column) -> list[int]:
        if isinstance(column, int):
            return [column - 1] if column <= self.cells.shape[1] else []
        names = list(enumerate(self.header or []))
        exact = [index for index, name in names if name == column]
        return exact or [index for index, name in names if fold(name) == fold(column)]


def is_filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def cells_of(name: str, rows: Iterable[Sequence[str]]) -> tuple[pd.DataFrame, np.ndarray]:
    """`Table.cells` and `Table.kept`, from rows of any length."""
    kept = bytearray()

    def filled_rows() -> Iterator[Sequence[str]]:
        end = 0  # blank lines at the end are no rows
        for row in rows:
            kept.append(is_filled(row))
            end = len(kept) if row else end
            if kept[-1]:
                yield row
        del kept[end:]

    filled = filled_rows()
    batches, count = [], 0
    # Batches keep few Python strings alive at once.
    while batch := list(islice(filled, _BATCH_ROWS)):
        count += len(batch)
        check_limit(name, count - 1, "rows")  # one may be the header
        check_limit(name, max(map(len, batch)), "columns")
        batches.append(pd.DataFrame(dict(enumerate(zip_longest(*batch, fillvalue=""))), dtype=str))
    if not batches:
        raise InputError(f"{name} is empty. Save it again with its rows.")
    return pd.concat(batches, ignore_index=True).fillna(""), np.array(kept, dtype=bool)


def cell_text(value: Any) -> str:
    """A typed value as a spreadsheet shows it. A list becomes one item a line."""
    if isinstance(value, str):
        # Half an emoji, left where a JSON string was cut, is not valid in any encoding.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return "\n".join(map(cell_text, value))
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
