import json
import os
import re
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from tests.commands import command

ROWS = pd.DataFrame(
    {
        "id": ["007", "1234567890123456789", "-x"],
        "text": ["=1+1", 'a,\t"b"\nc', "\x1b[2J[red]é\x9b"],
    }
)
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
    "tsv": lambda path: pd.read_csv(path, sep="\t", dtype={"id": str}),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_bytes().splitlines())),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("ending", READERS)
def test_a_file_holds_what_was_returned_and_no_formula(trained, tmp_path, ending):
    rows = bench.predict(trained, "bayes", ROWS, out=tmp_path / "new" / f"a.{ending}")
    if ending in ("csv", "tsv"):
        rows = rows.replace({"=1+1": "'=1+1", "-x": "'-x"})
    written = READERS[ending](tmp_path / "new" / f"a.{ending}")
    pd.testing.assert_frame_equal(written, rows, check_dtype=False)


def test_the_sarcasm_test_set_gives_an_answer_file(trained_on_pairs, shared_data, tmp_path):
    out = tmp_path / "answer.txt"
    bench.predict(trained_on_pairs, "bayes", shared_data / "sarcasm" / "test.jsonl", out=out)
    ids, labels = zip(*(line.split(",") for line in out.read_text().splitlines()), strict=True)
    assert list(ids) == [f"twitter_{number}" for number in range(1, 1801)]
    assert set(labels) == {"negative", "neutral", "positive"}


def test_the_input_is_never_replaced(trained, tmp_path):
    (source := tmp_path / "a.txt").write_text("good\n")
    (tmp_path / "link.txt").symlink_to(source)
    for out in (source, tmp_path / "link.txt", tmp_path / "absent" / ".." / "a.txt"):
        with pytest.raises(bench.InputError, match="would replace the input"):
            bench.predict(trained, "svm", source, out=out)
    with source.open() as stdin:
        done = command("predict", trained, "svm", "-", "--out", source, stdin=stdin)
    assert (done.returncode, source.read_text()) == (2, "good\n")


def test_a_bad_destination_is_refused_first_and_a_failed_write_loses_nothing(
    trained, tmp_path, monkeypatch
):
    (out := tmp_path / "a.csv").write_text("earlier")
    for bad, message in [("a.xlsx", "Cannot tell a format"), ("a.csv/b.csv", "Cannot write")]:
        with pytest.raises(bench.InputError, match=message):
            bench.predict("no run", "svm", ["a"], out=tmp_path / bad)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(bench.InputError, match="No space left"):
        bench.predict(trained, "svm", ["a"], out=out)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "earlier")


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl"])
def test_printed_rows_hold_no_code_that_a_terminal_obeys(trained, format):
    arguments = ["predict", str(trained), "svm", "--text", ROWS["text"][2], "--format", format]
    printed = CliRunner().invoke(app, arguments).stdout
    assert r"\u001b[2J[red]é\u009b" in printed
    assert not re.search("[\x1b\x9b]", printed)


def test_a_terminal_gets_a_short_table(trained, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "200")
    texts = [f"--text={text}" for text in [ROWS["text"][2], *["fine"] * 59]]
    app(["predict", str(trained), "svm", *texts], standalone_mode=False)
    printed, notes = capsys.readouterr()
    assert " [2J[red]é" in printed and "\x1b[2J" not in printed
    assert printed.count("fine") == 49
    assert "not probabilities" in printed
    assert "first 50 of 60 rows" in notes


def test_the_command_pipes_csv_and_an_svm_imports_no_torch(trained):
    done = command("predict", trained, "svm", "--text", "I love it", env={"PYTHONVERBOSE": "1"})
    assert done.stdout.startswith("id,text,predicted,score_negative,")
    assert done.stdout.splitlines()[1].startswith("0,I love it,positive,")
    imported = set(re.findall(r"(?m)^import '(\w+)", done.stderr))
    assert "pandas" in imported
    assert not imported & {"torch", "transformers", "gradio", "matplotlib"}
