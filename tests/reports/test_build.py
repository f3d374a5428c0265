import io
import json
import shutil

import pytest
from rich.console import Console

from harness.errors import InputError
from harness.store.folder import RunFolder
from reports.build import build_report, write_summary
from reports.terminal import show
from tests.reports.synthetic import Row, write_run


def printed(report, width=80):
    console = Console(file=io.StringIO(), width=width)
    show(report, console)
    return console.file.getvalue()


def test_it_writes_every_promised_file(report):
    names = {path.relative_to(report.path).as_posix() for path in report.path.rglob("*")}
    assert {"index.html", "verdict.json", "errors.csv", "disagreements.csv"} <= names
    for table in ("summary", "tables/per_class", "tables/epochs", "tables/ranks"):
        assert {f"{table}.{suffix}" for suffix in ("md", "csv", "tex", "json")} <= names
    for figure in ("pareto_time", "pareto_memory", "pareto_parameters", "memory_trace"):
        assert {f"figures/{figure}.png", f"figures/{figure}.pdf"} <= names
    assert "figures/pareto_energy.png" not in names
    verdict = json.loads((report.path / "verdict.json").read_text())
    assert verdict["choices"]["time"]["cheapest"] == "lora-r4"


def test_the_terminal_leads_with_the_verdict_and_fits_80_columns(report):
    *lines, last = printed(report).splitlines()
    assert lines[0].startswith("Use lora-r4")
    assert max(map(len, lines)) <= 80
    assert not [line for line in lines if line.endswith(" ")]
    assert last.endswith("index.html")
    assert "".join(lines).count("No finding.") == 1
    (full,) = (line for line in lines if line.startswith("full  "))
    assert "125M" in full
    assert full.endswith("3.00 GiB")


def test_long_names_fold_and_numbers_stay_whole(hostile_report):
    text = printed(hostile_report)
    assert "…" not in text
    for score in hostile_report.summary["score"]:
        assert f"{score:.4f} ± " in text


def test_a_run_without_results_has_a_report_and_loses_the_old_figures(report, tmp_path):
    shutil.copytree(report.path, tmp_path / "report")
    (tmp_path / "report/figures/mine.png").touch()
    empty = build_report(write_run(tmp_path, [Row("a", failed=(1,), pending=(2, 3))]))
    assert "Lower batch_size." in " ".join(printed(empty).split())
    assert empty.errors is None
    assert [path.name for path in (empty.path / "figures").iterdir()] == ["mine.png"]
    assert not (empty.path / "errors.csv").exists()
    assert not (empty.path / "tables/ranks.md").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([Row("a", 1.0, "predictions"), Row("b", 1.0, "predictions")], {"size": 1}),
        ([Row("a", pending=(1,)), Row("b", curve=(0,))], {"truth": [0] * 9, "seeds": [1]}),
    ],
    ids=["one row, no costs, no errors", "one class, one seed, no baseline"],
)
def test_thin_runs(tmp_path, rows, options):
    thin = build_report(write_run(tmp_path, rows, **options))
    assert thin.verdict.headline.startswith("No ")
    assert "nan" not in printed(thin).lower().replace(str(tmp_path).lower(), "")


def test_bad_options_are_refused_before_anything_is_written(tmp_path):
    folder = write_run(tmp_path, [Row("full"), Row("lora")])
    with pytest.raises(InputError, match="Did you mean 'lora'"):
        build_report(folder, error_configs=["lroa"])
    with pytest.raises(InputError, match="cannot be read"):
        build_report(folder, rules=tmp_path / "none.toml")
    assert not folder.report_dir.exists()
    with pytest.raises(InputError, match="not a run folder"):
        build_report(RunFolder(tmp_path / "trials"))


def test_a_new_summary_leaves_nothing_of_an_older_report(hostile_report, tmp_path):
    shutil.copytree(hostile_report.path, tmp_path / "report")
    (tmp_path / "report/figures/mine.png").touch()
    write_summary(write_run(tmp_path, [Row("a")]))
    left = {path.name for path in (tmp_path / "report").rglob("*") if path.is_file()}
    assert left == {"mine.png", "summary.md", "summary.csv", "summary.tex", "summary.json"}
