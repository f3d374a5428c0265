"""Work out and write all that a full report holds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reports.errors import tables as error_tables
from reports.errors.analysis import Analysis, analyse, pick_configs
from reports.errors.rules import read_rules
from reports.figures.gallery import painters, write_figures
from reports.page.render import render_page
from reports.results import Results
from reports.tables import audit
from reports.tables.comparisons import comparisons_table
from reports.tables.details import epochs_table, per_class_table
from reports.tables.formats import FORMATS, csv_text, write_table, write_text
from reports.tables.ranking import mcnemar_table, ranks_table
from reports.tables.steps import steps_table
from reports.tables.summary import summary_table
from reports.tables.table import Table
from reports.verdict.decide import Verdict, decide

_BESIDE_THE_PAGE = ("summary", "steps")
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles texts that are not ASCII


def write_contents(
    results: Results, error_configs: Sequence[str], rules_file: str | Path | None
) -> tuple[Verdict, dict[str, Table], pd.DataFrame | None]:
    """Returns the verdict, the tables and the shared errors.

    What an earlier report wrote and this one has no data for is removed.
    """
    rules, picked = read_rules(rules_file), pick_configs(results, error_configs)
    analysis = analyse(results, picked, rules) if picked else None
    verdict = decide(results)
    every_table = _tables(results, verdict, analysis)
    tables = {name: table for name, table in every_table.items() if table}
    errors = error_tables.shared_errors(analysis) if analysis else None
    directory = results.folder.report_dir

    write_text(directory / "verdict.json", verdict.to_json())
    for name, table in every_table.items():
        home = directory if name in _BESIDE_THE_PAGE else directory / "tables"
        if table:
            write_table(table, home)
        else:
            for suffix, _ in FORMATS.values():
                (home / f"{name}{suffix}").unlink(missing_ok=True)
    _write_rows(directory / "errors.csv", errors)
    disagreements = error_tables.disagreements(analysis) if analysis else None
    _write_rows(directory / "disagreements.csv", disagreements)
    to_paint = painters(results, verdict.comparisons, every_table["mcnemar"])
    figures = write_figures(to_paint, directory / "figures")
    write_text(directory / "index.html", render_page(results, verdict, tables, figures, analysis))
    return verdict, tables, errors


def _tables(
    results: Results, verdict: Verdict, analysis: Analysis | None
) -> dict[str, Table | None]:
    summary = summary_table(results)
    data = results.folder.audit(results.run.data)
    return {
        "summary": summary,
        "steps": steps_table(results),
        "comparisons": comparisons_table(results, verdict.comparisons),
        "per_class": per_class_table(results),
        "epochs": epochs_table(results),
        "ranks": ranks_table(results, summary.data),
        "mcnemar": mcnemar_table(results),
        "splits": audit.splits_table(data),
        "classes": audit.classes_table(data, results.labels),
        "lengths": audit.lengths_table(data),
        "truncation": audit.truncation_table(results),
        "causes": error_tables.causes_table(analysis) if analysis else None,
        "overlap": error_tables.overlap_table(analysis) if analysis else None,
    }


def _write_rows(path: Path, rows: pd.DataFrame | None) -> None:
    if rows is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, _BYTE_ORDER_MARK + csv_text(rows))
