"""From a run folder to its report folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from harness.store.folder import RunFolder
from harness.suite.overrides import as_list
from reports.files import rewriting
from reports.results import Results
from reports.tables.formats import render, write_table
from reports.tables.summary import summary_table
from reports.tables.table import Table

if TYPE_CHECKING:
    from reports.verdict.decide import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    path: Path
    """The report folder."""
    verdict: "Verdict"
    tables: dict[str, Table]
    """By the stem of their files. Each has its numbers in `.data`."""
    errors: pd.DataFrame | None
    """The test rows that all analysed configs get wrong. None if no config was analysed."""

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"].data

    @property
    def page(self) -> Path:
        return self.path / "index.html"

    def table(self, format: str = "md") -> str:
        """The main table as md, csv, latex or json."""
        return render(self.tables["summary"], format)

    def __repr__(self) -> str:
        return f"<Report {self.path}: {self.verdict.headline}>"


def write_summary(folder: RunFolder, results: Results | None = None) -> pd.DataFrame:
    """Write report/summary.* alone, quickly enough to call between trials.

    The rest of an earlier report is removed, because it is of other trials.
    """
    table = summary_table(results or Results(folder))
    with rewriting(folder.report_dir):
        write_table(table, folder.report_dir)
    return table.data


class Summary:
    """The summary of a run in progress. It reads each finished trial once."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._results: Results | None = None

    def rewrite(self) -> None:
        self._results = Results(self._folder, self._results)
        write_summary(self._folder, self._results)


def build_report(
    folder: RunFolder, *, error_configs: Sequence[str] = (), rules: str | Path | None = None
) -> Report:
    """Write the whole report.

    `error_configs` are names or globs of the configs whose errors are analysed (by default all),
    and `rules` is a file that replaces the built-in rules for the causes of errors.
    """
    results = Results(folder)
    # matplotlib and scipy take seconds to import, which `write_summary` must not pay.
    from reports.contents import write_contents

    return Report(folder.report_dir, *write_contents(results, as_list(error_configs), rules))
