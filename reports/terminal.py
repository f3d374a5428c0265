"""A report in the terminal. Every string goes through `Text`, so none is read as markup."""

from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from reports.build import Report
from reports.tables.table import Column, Table
from reports.words import one_line

_GAP = 2


def show(report: Report, console: Console) -> None:
    verdict = report.verdict
    flags = [flag.text for flag in verdict.flags]
    show_text(verdict.headline, console, "bold")
    for detail in verdict.details:
        show_text(detail, console)
    show_notes(flags, console)
    console.print()
    for name in ("summary", "comparisons", "search", "steps"):
        if table := report.tables.get(name):
            unsaid = [note for note in table.notes if note not in flags]
            show_table(replace(table, notes=unsaid), console)
    console.print(Text(one_line(f"Full report: {report.page}")), soft_wrap=True)


def show_table(table: Table, console: Console) -> None:
    columns = table.shown
    if _width(table, columns) > console.width:
        columns = [replace(c, interval=None) if c.spare_interval else c for c in columns]
    while _width(table, columns) > console.width and any(column.spare for column in columns):
        columns.remove(max(reversed(columns), key=lambda column: column.spare))
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    for column in columns:
        grid.add_column(
            Text(_heading(column)),
            justify="left" if column.is_text else "right",
            overflow="fold",
            no_wrap=not column.is_text,
        )
    for row in table.cells(columns):
        grid.add_row(*(Text(one_line(cell)) for cell in row))
    show_text(table.title, console, "bold")
    _print(grid, console)
    show_text(table.caption, console, "dim")
    show_notes(table.notes, console)
    console.print()


def show_text(text: str, console: Console, style: str = "") -> None:
    _print(Text(one_line(text), style=style), console)


def show_notes(notes: Sequence[str], console: Console) -> None:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(style="yellow")
    grid.add_column(overflow="fold")
    for note in notes:
        grid.add_row("!", Text(one_line(note)))
    _print(grid, console)


def _print(content: RenderableType, console: Console) -> None:
    """Without the spaces that rich pads lines with, which litter piped output."""
    for segments in console.render_lines(content, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _heading(column: Column) -> str:
    return "\n".join(one_line(column.heading).rsplit(" ", 1))


def _width(table: Table, columns: list[Column]) -> int:
    widths = [
        max(map(cell_len, [*_heading(column).split("\n"), *cells]))
        for column, *cells in zip(columns, *table.cells(columns), strict=True)
    ]
    return sum(widths) + _GAP * (len(columns) - 1)
