import csv
import html
import io
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from reports.tables.formats import csv_text
from reports.tables.latex import latex, latex_text
from reports.tables.summary import summary_table
from reports.terminal import show
from reports.words import one_line
from tests.reports.synthetic import HOSTILE, Row, grid

SHOWN = [one_line(text) for text in HOSTILE]


def compile_latex(directory, body, packages="booktabs"):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    preamble = (
        r"\documentclass{article}\usepackage[margin=1in]{geometry}\usepackage{" + packages + "}"
    )
    (directory / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def every_table(report):
    return "\n\\clearpage\n".join(path.read_text() for path in report.path.rglob("*.tex"))


def test_markdown(hostile_report):
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(hostile_report.table("md"))
    first_cells = re.findall(r"<tr>\n<td[^>]*>(.*?)</td>", rendered)
    assert not any("<" in cell for cell in first_cells)
    assert [html.unescape(cell) for cell in first_cells] == SHOWN


def test_no_csv_cell_is_a_formula(hostile_report):
    cells = set()
    for path in hostile_report.path.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_csv_guards_formulas_and_leaves_numbers():
    texts = ["@SUM(A1)", "+A1", "-2+3", " =1", "\t=1", "a\r=1", "-1", "plain"]
    rows = list(csv.reader(io.StringIO(csv_text(pd.DataFrame({"=h": texts, "n": -0.5})))))
    expected = ["'=h", "'@SUM(A1)", "'+A1", "'-2+3", "' =1", "'\t=1", "a\n=1", "-1", "plain"]
    assert [row[0] for row in rows] == expected
    assert rows[1][1] == "-0.5"


def test_json_keeps_names_exactly(hostile_report):
    assert [row["config"] for row in json.loads(hostile_report.table("json"))] == HOSTILE


def test_latex_compiles(hostile_report, tmp_path):
    assert latex_text("_ % & \\") == r"\_ \% \& \textbackslash{}"
    assert "Output written" in compile_latex(tmp_path, every_table(hostile_report))


def test_latex_tables_fit_the_page(report, tmp_path):
    assert "Overfull" not in compile_latex(tmp_path, every_table(report))


def test_latex_takes_any_script_and_with_graphicx_any_width(results_of, tmp_path):
    rows = [*grid(45), Row("😀 正面 très хорошо " + "x" * 40)]
    table = latex(summary_table(results_of(rows, seeds=[1], size=20, gpu=True)))
    assert "Overfull" not in compile_latex(tmp_path, table, "booktabs,graphicx")


def test_terminal(hostile_report):
    console = Console(file=io.StringIO(), width=200)
    show(hostile_report, console)
    text = console.file.getvalue()
    assert "\x1b" not in text
    for name in SHOWN:
        assert re.search(f"^{re.escape(name)}  ", text, re.MULTILINE)


def test_figures(hostile_report):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    for figure in ("pareto_time", "confusion", "mcnemar", "differences", "validation", "rank"):
        path = hostile_report.path / "figures" / f"{figure}.pdf"
        assert r"$\nope{$ $x$" in subprocess.check_output(["pdftotext", path, "-"], text=True)
