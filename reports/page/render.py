"""Fill a page's template."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reports.errors.analysis import Analysis
from reports.figures.gallery import SavedFigure
from reports.page.browser import browser_data
from reports.results import Results
from reports.tables.table import Table
from reports.verdict.decide import Verdict

_HERE = Path(__file__).parent
_MOST_TABLE_ROWS = 1000


def render_page(
    results: Results,
    verdict: Verdict,
    tables: dict[str, Table],
    figures: dict[str, SavedFigure],
    analysis: Analysis | None,
) -> str:
    browser = browser_data(analysis) if analysis else None
    return fill("page.html", tables, figures, suite=results.suite, verdict=verdict, browser=browser)


def fill(
    template: str, tables: dict[str, Table], figures: dict[str, SavedFigure], **values: Any
) -> str:
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (_HERE / "page.js").read_text(encoding="utf-8")
    return environment.get_template(template).render(
        **values,
        tables={name: _table(table) for name, table in tables.items()},
        figures={
            name: {"png": b64encode(figure.png.read_bytes()).decode(), "caption": figure.caption}
            for name, figure in figures.items()
        },
        style=Markup((_HERE / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _table(table: Table) -> dict[str, Any]:
    columns = table.shown
    rows = [
        [
            (column, column.cell(row), "" if pd.isna(row[column.key]) else row[column.key])
            for column in columns
        ]
        for row in table.data.head(_MOST_TABLE_ROWS).to_dict("records")
    ]
    return {"table": table, "columns": columns, "rows": rows}
