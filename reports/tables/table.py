"""One table: plain numbers for programs, and the same rows as text for people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reports import words

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    key: str
    """The column of the table's data that it shows and sorts by."""
    heading: str
    show: Callable[[Any], str] = str
    sd: str | None = None
    """The data's column with its standard deviation, shown as `± sd`."""
    relative_sd: bool = False
    """Show the standard deviation as a percentage, which needs no second unit."""
    interval: tuple[str, str] | None = None
    """The data's columns with the ends of its interval, shown as `(low to high)`."""
    spare: int = 0
    """A terminal that is too narrow leaves out the highest first, and never a column with 0."""
    spare_interval: bool = False
    """Such a terminal leaves out its interval before any column."""

    @property
    def is_text(self) -> bool:
        return self.show is str

    def cell(self, row: Row) -> str:
        if pd.isna(row[self.key]):
            return words.NOT_MEASURED
        text = self.show(row[self.key])
        if self.sd and pd.notna(row[self.sd]):
            sd, mean = row[self.sd], row[self.key]
            text += f" ± {sd / mean:.0%}" if self.relative_sd and mean else f" ± {self.show(sd)}"
        if self.interval and pd.notna(row[self.interval[0]]):
            low, high = (self.show(row[end]) for end in self.interval)
            text += f" ({low} to {high})"
        return text


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The stem of its files."""
    title: str
    data: pd.DataFrame
    """What CSV and JSON hold."""
    columns: Sequence[Column]
    """What Markdown, LaTeX, the terminal and the page show."""
    caption: str = ""
    notes: Sequence[str] = ()

    @property
    def shown(self) -> list[Column]:
        """The columns in which something was measured."""
        return [column for column in self.columns if self.data[column.key].notna().any()]

    def cells(self, columns: Sequence[Column]) -> list[list[str]]:
        return [[column.cell(row) for column in columns] for row in self.data.to_dict("records")]
