"""From a run folder to its report folder."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.store.folder import RunFolder
from reports.results import Results
from reports.tables.formats import render, write_table
from reports.tables.steps import steps_table
from reports.tables.summary import summary_table
from reports.tables.table import Table


@dataclass(frozen=True, eq=False)
class Report:
    path: Path
    """The report folder."""
    tables: dict[str, Table]

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"].data

    def table(self, format: str = "md") -> str:
        """The main table as md, csv, latex or json."""
        return render(self.tables["summary"], format)


def write_summary(folder: RunFolder) -> pd.DataFrame:
    """Write report/summary.* alone, quickly enough to call between trials."""
    table = summary_table(Results(folder))
    write_table(table, folder.report_dir)
    return table.data


def build_report(folder: RunFolder) -> Report:
    from reports.figures import canvas
    from reports.figures.pareto import pareto_pictures

    results = Results(folder)
    tables = [table for table in (summary_table(results), steps_table(results)) if table]
    for table in tables:
        write_table(table, folder.report_dir)
    with canvas.styled():
        for picture in pareto_pictures(results):
            canvas.save(picture, folder.report_dir / "figures")
    return Report(folder.report_dir, {table.name: table for table in tables})
