"""Work out and write all that a full report holds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reports.errors import tables as error_tables
from reports.errors.analysis import Analysis, analyse, pick_configs
from reports.errors.rules import read_rules
from reports.figures.gallery import painters, write_figures
from reports.files import rewriting, table_home
from reports.page.render import render_page
from reports.results import Results
from reports.tables import audit
from reports.tables.comparisons import comparisons_table
from reports.tables.details import epochs_table, per_class_table
from reports.tables.formats import csv_text, write_table, write_text
from reports.tables.ranking import mcnemar_table, ranks_table
from reports.tables.search import search_table
from reports.tables.steps import steps_table
from reports.tables.summary import summary_table
from reports.tables.table import Table
from reports.verdict.decide import Verdict, decide

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles texts that are not ASCII


def write_contents(
    results: Results, error_configs: Sequence[str], rules_file: str | Path | None
) -> tuple[Verdict, dict[str, Table], pd.DataFrame | None]:
    """Returns the verdict, the tables and the shared errors."""
    rules, picked = read_rules(rules_file), pick_configs(results, error_configs)
    analysis = analyse(results, picked, rules) if picked else None
    verdict = decide(results)
    every_table = _tables(results, verdict, analysis)
    tables = {name: table for name, table in every_table.items() if table}
    errors = error_tables.shared_errors(analysis) if analysis else None
    disagreements = error_tables.disagreements(analysis) if analysis else None
    to_paint = painters(results, verdict.comparisons, every_table["mcnemar"])

    directory = results.folder.report_dir
    with rewriting(directory):
        write_text(directory / "verdict.json", verdict.to_json())
        for name, table in tables.items():
            write_table(table, table_home(directory, name))
        for name, rows in (("errors.csv", errors), ("disagreements.csv", disagreements)):
            if rows is not None:
                write_text(directory / name, _BYTE_ORDER_MARK + csv_text(rows))
        figures = write_figures(to_paint, directory / "figures")
        page = render_page(results, verdict, tables, figures, analysis)
        write_text(directory / "index.html", page)
    return verdict, tables, errors


def _tables(
    results: Results, verdict: Verdict, analysis: Analysis | None
) -> dict[str, Table | None]:
    summary = summary_table(results)
    data = results.audit
    return {
        "summary": summary,
        "steps": steps_table(results),
        "search": search_table(results),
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
