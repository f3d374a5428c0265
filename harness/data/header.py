"""Where the header is in a sheet or delimited file, which may have a title above it, or none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.data.names import fold, quoted
from harness.data.table import Table
from harness.errors import InputError
from harness.suite.plural import counted
from harness.suite.schema import Column

_TOP_ROWS = 50


def find_header(cells: pd.DataFrame, wanted: Sequence[Column]) -> int | None:
    """The first row with the wanted names. Numbers alone mean that there is no header."""
    names = {fold(column) for column in wanted if isinstance(column, str)}
    if wanted and not names:
        return None
    for at, row in enumerate(cells.head(_TOP_ROWS).to_numpy()):
        if names and names <= set(map(fold, row)):
            return at
    return _likely_header(cells)


def table_below(name: str, cells: pd.DataFrame, kept: np.ndarray, at: int | None) -> Table:
    if at is None:
        return Table(name, cells, None, kept=kept)
    header = [cell.strip() for cell in cells.iloc[at]]
    body = cells.iloc[at + 1 :]
    notes = []
    if at:
        notes.append(f"{name}: skipped {counted(at, 'row')} above the header.")
    if len(repeats := _repeats(header, body)):
        notes.append(f"{name}: skipped {counted(len(repeats), 'repeat')} of the header.")
        body = body.drop(repeats)
    if body.empty:
        raise InputError(f"{name} has no rows below {quoted(header)}. Save it again with its rows.")
    last_named = max(index for index, cell in enumerate(header) if cell)
    if spilt := (body.iloc[:, last_named + 1 :] != "").any(axis=1).sum():
        notes.append(
            f"{name}: cells to the right of the named columns were not read, "
            f"in {counted(spilt, 'row')}."
        )
    places = kept.nonzero()[0]
    kept = np.delete(kept, places[repeats])[places[at] + 1 :]
    return Table(name, body.reset_index(drop=True), header, notes=notes, kept=kept)


def _repeats(header: list[str], body: pd.DataFrame) -> pd.Index:
    """The rows that spell the header again, as where files were joined."""
    for index, name in enumerate(header):
        # Behind a byte-order mark, a quoted name keeps its quotation marks.
        spelt = body[index].str.strip(' \t"\ufeff').str.lower()
        body = body[spelt == name.strip('"').lower()]
    return body.index


def _likely_header(cells: pd.DataFrame) -> int | None:
    """Labels recur and names do not, so a header is above the first row with a recurring value."""
    sample = cells.head(10_000).apply(lambda column: column.str.strip().str.lower())
    distinct = sample.drop_duplicates()  # joined files repeat their header
    top = sample.head(_TOP_ROWS)
    counts = top.apply(lambda column: column.map(distinct[column.name].value_counts()))
    data = ((counts >= 3) & (top != "")).any(axis=1)
    above = cells.head(int(data.argmax()) if data.any() else 1).to_numpy().tolist()
    filled = [[cell for cell in row if cell.strip()] for row in above]
    # One cell alone is a title. Of the others, the fullest row wins, and then the tersest.
    rows = [at for at, row in enumerate(filled) if len(row) >= min(2, cells.shape[1])]
    return min(rows, key=lambda at: (-len(filled[at]), len("".join(filled[at]))), default=None)
