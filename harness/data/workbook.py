"""Spreadsheets: xlsx, xls and ods."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from harness.data.header import find_header, table_below
from harness.data.names import quoted
from harness.data.split_names import split_called
from harness.data.table import Table, cell_text, cells_of
from harness.errors import InputError, suggest
from harness.suite.schema import Column


def read_workbook(path: Path, sheet: str | None, wanted: Sequence[Column]) -> dict[str, Table]:
    """By sheet name: the one sheet with the data, or one sheet a split."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{path.name} has no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}"
            )
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"{path.name} is no readable workbook ({error}). Save it again.") from None

    def table(name: str) -> Table:
        title = f"{path.name} (sheet '{name}')" if len(book.sheet_names) > 1 else path.name
        rows = sheets[name].to_python(skip_empty_area=False)
        cells, kept = cells_of(title, ([*map(cell_text, row)] for row in rows))
        return table_below(title, cells, kept, find_header(cells, wanted))

    by_size = sorted(sheets, key=lambda name: -sheets[name].height * sheets[name].width)
    tables = {by_size[0]: table(by_size[0])}
    for name in by_size[1:]:
        with suppress(InputError):  # a sheet without rows
            tables[name] = table(name)
    splits = {name: tables[name] for name in tables if split_called(name)}
    if len(splits) > 1 and "train" in map(split_called, splits):
        if unused := [name for name in tables if name not in splits]:
            train = next(splits[name] for name in splits if split_called(name) == "train")
            train.notes.append(f"Not used as a split: {quoted(unused)}.")
        return splits
    fitting = [name for name in tables if wanted and all(map(tables[name].has, wanted))]
    if len(fitting) > 1:
        raise InputError(
            f"{path.name} has these columns on the sheets {quoted(fitting)}. "
            "Choose one with data.sheet, or save it as a file of its own."
        )
    chosen = (fitting or by_size)[0]
    unread = [f"{path.name}: only the sheet '{chosen}' was read."] if len(tables) > 1 else []
    return {chosen: replace(tables[chosen], notes=unread + tables[chosen].notes)}
