"""A run folder from someone else gives a report or an InputError, and nothing else."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from harness.errors import InputError
from harness.store.folder import RunFolder, digest
from reports.build import build_report
from tests.reports.synthetic import Row, write_run

TRIAL = f"trials/{digest(['lora', 1])}"
NAN = float("nan")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    rows = [Row("full", method="full"), Row("lora", settings={"rank": 4})]
    return write_run(tmp_path_factory.mktemp("sound"), rows, seeds=(1, 2), size=60, floor=True).path


@pytest.fixture
def run(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "run")


@pytest.fixture(autouse=True)
def unsaved_figures(monkeypatch):
    """They are drawn, but saving them would take most of the time."""

    def save(figure, directory, name):
        directory.mkdir(exist_ok=True)
        (directory / f"{name}.png").touch()
        return directory / f"{name}.png"

    monkeypatch.setattr("reports.figures.canvas.save", save)


def edit(path, place, value):
    record = part = json.loads(path.read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in parents:
        part = part[key]
    part[last] = value
    path.write_text(json.dumps(record))


def assert_refused(run, path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        build_report(RunFolder(run))
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize(
    ("file", "place", "value", "cause"),
    [
        ("run.json", "configs", [], "no config"),
        ("run.json", "configs.1.name", "full", "one name"),
        ("run.json", "labels", ["neutral"], "two or more labels"),
        ("run.json", "suite.metric_labels", ["irony"], "unknown label 'irony'"),
        ("run.json", "suite.rules", "../rules.toml", "suite.rules"),
        ("run.json", "data", "../..", "data: String should match"),
        (f"{TRIAL}/trial.json", "key", digest(["full", 1]), "another trial"),
        (f"{TRIAL}/trial.json", "labels.0", "irony", "labels are not"),
        (f"{TRIAL}/trial.json", "test_scores", {}, "no test score"),
        (f"{TRIAL}/trial.json", "test_scores.mcc", NAN, "test_scores.mcc cannot be nan"),
        (f"{TRIAL}/trial.json", "times.fit_s", float("inf"), "times.fit_s cannot be inf"),
        (f"{TRIAL}/trial.json", "times.fit_s", -1, "cannot be -1"),
        (f"{TRIAL}/trial.json", "times.fit_s", 1e-320, "cannot be"),
        (f"{TRIAL}/trial.json", "model_bytes", 10**30, "model_bytes cannot be"),
        (f"{TRIAL}/trial.json", "epochs.2.steps", 0, "epoch 3 has no steps"),
        (f"{TRIAL}/trial.json", "epochs.0.scores", {}, "no macro_f1"),
        (f"{TRIAL}/trial.json", "epochs.0.loss", NAN, "loss cannot be nan"),
        (f"{TRIAL}/trial.json", "details.truncated_share.config", 0.1, "unknown split"),
        ("data/*/audit.json", "splits", {}, "splits are not"),
        ("data/*/audit.json", "splits.test.rows", 0, "test split is empty"),
        ("data/*/audit.json", "splits.test.lengths.neutral.mean", NAN, "cannot be nan"),
    ],
)
def test_odd_records_are_refused(run, file, place, value, cause):
    (path,) = run.glob(file)
    edit(path, place, value)
    assert_refused(run, path, cause)


PREDICTIONS, EXAMPLES = f"{TRIAL}/predictions.parquet", "data/*/examples.parquet"


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (PREDICTIONS, lambda rows: rows[:-1], "not for this run's test rows"),
        (PREDICTIONS, lambda rows: rows.drop(columns="split"), "column 'split'"),
        (PREDICTIONS, lambda rows: rows.assign(predicted="irony"), "label 'irony'"),
        (PREDICTIONS, lambda rows: rows.assign(predicted=1), "column 'predicted'"),
        (PREDICTIONS, lambda rows: rows.assign(predicted=rows["predicted"].shift()), "empty cell"),
        (PREDICTIONS, lambda rows: rows.assign(predicted="neutral"), "trial.json says"),
        (PREDICTIONS, lambda rows: rows.assign(score_neutral=NAN), "finite numbers"),
        (PREDICTIONS, lambda rows: rows.assign(score_neutral="high"), "finite numbers"),
        (EXAMPLES, lambda rows: rows[:1], "no test row"),
        (EXAMPLES, lambda rows: rows.assign(label="irony"), "label 'irony'"),
        (EXAMPLES, lambda rows: rows.assign(text=[[1]] * len(rows)), "column 'text'"),
        (EXAMPLES, lambda rows: rows.assign(pair=None), "column 'pair'"),
        (EXAMPLES, lambda rows: rows.assign(id=b"1"), "column 'id'"),
        (f"{TRIAL}/samples.parquet", lambda rows: rows.drop(columns="host_bytes"), "no column"),
        (f"{TRIAL}/samples.parquet", lambda rows: rows.assign(elapsed_s=np.inf), "finite numbers"),
    ],
)
def test_odd_tables_are_refused(run, file, change, cause):
    (path,) = run.glob(file)
    change(pd.read_parquet(path)).to_parquet(path)
    assert_refused(run, path, cause)


@pytest.mark.parametrize(
    "file", [PREDICTIONS, EXAMPLES, f"{TRIAL}/samples.parquet", "data/*/audit.json"]
)
def test_a_missing_file_is_named(run, file):
    (path,) = run.glob(file)
    path.unlink()
    assert_refused(run, path, "is missing")


def test_what_a_report_does_not_need_may_be_odd(run):
    edit(run / "run.json", "configs.0.settings", {"rank": -3, "max_length": "all", "model": [1]})
    edit(run / "run.json", "configs.1.name", "../../lora")
    (path,) = run.glob(EXAMPLES)
    pd.read_parquet(path).assign(cause=1).astype({"label": "category"}).to_parquet(path)
    report = build_report(RunFolder(run))
    assert report.summary["config"].tolist() == ["full", "../../lora"]
    assert list(run.parent.iterdir()) == [run]


@pytest.mark.parametrize("name", ["report", "report/figures"])
def test_a_link_cannot_lead_a_write_out_of_the_folder(run, name):
    outside = run.parent / "outside"
    outside.mkdir()
    (run / name).parent.mkdir(exist_ok=True)
    (run / name).symlink_to(outside)
    assert_refused(run, run / name, "leaves the run folder")
    assert not list(outside.iterdir())


def test_a_report_that_cannot_be_written_says_so(run):
    (run / "report").touch()
    assert_refused(run, run / "report", "Cannot write the report")


def test_odd_rules_are_refused(run):
    (run / "rules.toml").write_text("[[rule]]\nname = 'a'\npatterns = ['a{99999999999999}']")
    for rules in (run, "a\0b", run / "rules.toml"):
        with pytest.raises(InputError, match="The rules file"):
            build_report(RunFolder(run), rules=rules)
