"""A table as Markdown, CSV, LaTeX or JSON. In each, a user's text stays text."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from harness.errors import InputError, suggest
from harness.store.folder import written_whole
from reports.tables.latex import latex
from reports.tables.table import Table
from reports.words import one_line

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_START = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def markdown(table: Table) -> str:
    columns = table.shown
    grid = tabulate(
        [[markdown_text(cell) for cell in row] for row in table.cells(columns)],
        [markdown_text(column.heading) for column in columns],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["left" if column.is_text else "right" for column in columns],
    )
    notes = "\n".join(f"- {markdown_text(note)}" for note in table.notes)
    parts = [f"## {markdown_text(table.title)}", grid, markdown_text(table.caption), notes]
    return "\n\n".join(filter(None, parts)) + "\n"


def csv_text(data: pd.DataFrame, separator: str = ",") -> str:
    """A text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value

    safe = data.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(inert)
    # The writer leaves a lone \r unquoted, and a spreadsheet would start a row there.
    safe = safe.rename(columns=inert).replace("\r\n?", "\n", regex=True)
    return safe.to_csv(index=False, sep=separator, lineterminator="\n")


def json_text(table: Table) -> str:
    """A list of rows, with null for what was not measured."""
    rows = table.data.astype(object).where(table.data.notna(), None).to_dict("records")
    return json.dumps(rows, indent=1, ensure_ascii=False) + "\n"


FORMATS: dict[str, tuple[str, Callable[[Table], str]]] = {
    "md": (".md", markdown),
    "csv": (".csv", lambda table: csv_text(table.data)),
    "latex": (".tex", latex),
    "json": (".json", json_text),
}


def render(table: Table, format: str) -> str:
    if format not in FORMATS:
        raise InputError(f"There is no table format '{format}'. {suggest(format, FORMATS)}")
    return FORMATS[format][1](table)


def write_table(table: Table, directory: Path) -> None:
    for suffix, as_text in FORMATS.values():
        write_text(directory / f"{table.name}{suffix}", as_text(table))


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")
