"""CSV and TSV. Rows are never joined or shifted in silence."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, product
from statistics import mode
from typing import TYPE_CHECKING, TextIO

import clevercsv
import pandas as pd

from harness.data.header import find_header, table_below
from harness.data.labels import looks_like_ids
from harness.data.limits import check_limit, limit
from harness.data.names import fold
from harness.data.table import Table, cells_of, is_filled
from harness.errors import InputError
from harness.suite.schema import Column, DataSpec

if TYPE_CHECKING:
    from _csv import Reader

_SAMPLE_CHARACTERS = 50_000
_NO_QUOTES = "If quotation marks are part of the texts in this file, set data.quotes = false."


@dataclass
class _Layout:
    """How the rows that are not empty lay in the file."""

    lines: list[int] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    rows_of_several_lines: int = 0
    suspects: dict[tuple[int, int], tuple[list[str], list[str]]] = field(default_factory=dict)
    """By line numbers: a row's first and last line as cells, where each has enough for a row."""


def read_delimited(name: str, file: TextIO, spec: DataSpec, wanted: Sequence[Column]) -> Table:
    separator, quotes = _dialect(name, file, spec)
    _refuse_too_many_rows(name, file, separator, quotes)
    layout = _Layout()
    cells, kept = cells_of(name, _rows(name, _reader(file, separator, quotes), separator, layout))
    header_at = find_header(cells, wanted)
    _refuse_shifted_cells(name, cells, separator, layout, header_at)
    if spec.quotes is None:
        _refuse_joined_rows(name, cells, layout)
    return table_below(name, cells, kept, header_at)


def _dialect(name: str, file: TextIO, spec: DataSpec) -> tuple[str, bool]:
    """The separator, and whether quotation marks enclose cells."""
    if spec.separator and spec.quotes is not None:
        return spec.separator, spec.quotes
    candidates = [spec.separator] if spec.separator else [",", "\t", ";", "|"]
    found = clevercsv.Detector().detect(_sample(file), candidates, method="consistency")
    if found is None:
        raise InputError(
            f"{name}: more than one way to read its cells fits. Set data.separator and data.quotes."
        )
    separator = spec.separator or found.delimiter or "\t"  # one column, such as unlabelled texts
    # CSV has one rule for quotes. TSV has two: spreadsheets quote cells, and scripts do not.
    quotes = separator != "\t" or found.quotechar == '"'
    return separator, quotes if spec.quotes is None else spec.quotes


def _sample(file: TextIO) -> str:
    """The first lines, then lines with quotation marks, however late the first of those comes."""
    sample, size = [], 0
    for line in chain(islice(file, 100), (line for line in file if '"' in line)):
        # Only the punctuation tells, and this way long texts leave room for many lines.
        sample.append(re.sub(r'[^,;|\t"\n]+', "x", line)[:_SAMPLE_CHARACTERS])
        size += len(sample[-1])
        if size > _SAMPLE_CHARACTERS or len(sample) == 500:
            break
    return "".join(sample) or "x"


def _reader(file: TextIO, separator: str, quotes: bool) -> "Reader":
    file.seek(0)
    csv.field_size_limit(limit("characters"))
    return csv.reader(
        file,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=separator != "\t",
        strict=True,
    )


def _refuse_too_many_rows(name: str, file: TextIO, separator: str, quotes: bool) -> None:
    """Counting rows is far quicker than keeping them until the limit is passed."""
    file.seek(0)
    if sum(1 for _ in file) > limit("rows"):
        with suppress(csv.Error):  # reading the rows explains it
            rows = islice(filter(any, _reader(file, separator, quotes)), limit("rows") + 2)
            check_limit(name, sum(1 for _ in rows) - 1, "rows")


def _rows(name: str, reader: "Reader", separator: str, layout: _Layout) -> Iterator[list[str]]:
    line = 1
    try:
        for row in reader:
            if reader.line_num > line:
                layout.rows_of_several_lines += 1
                literal = separator.join(row).split("\n")
                first, last = literal[0].split(separator), literal[-1].split(separator)
                if min(len(first), len(last)) >= len(row):
                    layout.suspects[line, reader.line_num] = first, last
            if is_filled(row):
                layout.lines.append(line)
                layout.widths.append(len(row))
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            check_limit(f"A cell on line {line:,} of {name}", limit("characters") + 1, "characters")
        raise InputError(
            f"{name}, line {line:,}: a cell opens with a quotation mark and does not end with one. "
            f"Close it, and double any marks inside it. {_NO_QUOTES}"
        ) from None


def _refuse_shifted_cells(
    name: str, cells: pd.DataFrame, separator: str, layout: _Layout, header_at: int | None
) -> None:
    if header_at is None:
        first, width, measure = 0, mode(layout.widths), "most lines have"
    else:
        first, width, measure = header_at, layout.widths[header_at], "the header has"
    wider = (cells.iloc[first:, width:] != "").any(axis=1)
    # A spare separator at the end is harmless, unless it may be an empty last cell that moved.
    if cells.shape[1] > width == mode(layout.widths) and (cells[width - 1][first:] == "").any():
        wider |= pd.Series(layout.widths)[first:] > width
    if wider.any():
        row = wider.idxmax()
        raise InputError(
            f"{name}, line {layout.lines[row]:,} has {layout.widths[row]} cells where {measure} "
            f"{width}. If a text holds {separator!r}, put the text in quotation marks."
        )


def _refuse_joined_rows(name: str, cells: pd.DataFrame, layout: _Layout) -> None:
    """Two stray quotes make one cell of the rows between them. Their labels give them away."""
    width = mode(layout.widths)
    # Among many texts of several lines, some end a line with ", fun" by chance.
    exact = layout.rows_of_several_lines > 20
    spelling = str if exact else fold
    suspects = {
        lines: rows
        for lines, rows in layout.suspects.items()
        if all(len(row) == width if exact else len(row) >= width for row in rows)
    }
    for index in range(width) if suspects and width > 1 else []:
        values = cells[index].unique()
        if looks_like_ids(len(values), len(cells)):
            continue
        labels = set(map(spelling, values)) - {""}
        # Texts may hold separators, so a label's place is counted from either end.
        for ((start, end), rows), place in product(suspects.items(), (index, index - width)):
            if all(spelling(row[place]) in labels for row in rows):
                raise InputError(
                    f"{name}: quotation marks join lines {start:,} to {end:,} "
                    f"into one row, but each looks like a row of its own. {_NO_QUOTES} "
                    "If it is one row, set data.quotes = true."
                )
