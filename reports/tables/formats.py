"""A table as Markdown, CSV, LaTeX or JSON. In each, a user's text stays text."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from harness.errors import InputError, suggest
from harness.store.folder import written_whole
from reports.tables.table import Table

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_START = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "_%&#${}"}
    # Braced, so that the row before does not take them as an argument of its `\\`.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\texttt{\char18}",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
)
_LATEX_ROWS_A_PAGE = 40


def one_line(text: str) -> str:
    """Without line breaks or control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX_ESCAPES))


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


def latex(table: Table) -> str:
    """Floats that need booktabs and nothing else; a long table takes several."""
    columns = table.shown
    cells = table.cells(columns)
    alignment = "".join("l" if column.is_text else "r" for column in columns)
    pages = []
    for start in range(0, len(cells), _LATEX_ROWS_A_PAGE):
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.caption}"
        last = start + _LATEX_ROWS_A_PAGE >= len(cells)
        lines = [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(_latex_heading(column.heading, column.is_text) for column in columns)
            + r" \\",
            r"\midrule",
            *map(_latex_row, cells[start : start + _LATEX_ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par\smallskip\raggedright {latex_text(note)}" for note in table.notes if last),
            r"\end{table*}",
        ]
        pages.append("\n".join(lines) + "\n")
    return "% Needs \\usepackage{booktabs}\n" + "\\clearpage\n".join(pages)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def _latex_heading(heading: str, is_text: bool) -> str:
    """On two lines, so that a heading does not widen its column."""
    lines = r"\\".join(map(latex_text, heading.rsplit(" ", 1)))
    return rf"\shortstack[{'l' if is_text else 'r'}]{{{lines}}}"


def csv_text(data: pd.DataFrame) -> str:
    """A text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value

    safe = data.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(inert)
    # The writer leaves a lone \r unquoted, and a spreadsheet would start a row there.
    safe = safe.rename(columns=inert).replace("\r\n?", "\n", regex=True)
    return safe.to_csv(index=False, lineterminator="\n")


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
