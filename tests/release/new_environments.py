"""`make install-check`: each way to install, with its dependencies, in a new environment.

It takes minutes and downloads MiniLM, so its name keeps it out of `make test`.
"""

import json
import sys

import pytest

from tests.release.installing import (
    UNGUARDED,
    add_packages,
    assert_finished,
    build_wheel,
    call,
    copy_project,
    options,
)
from tests.sample import ROOT

SMALL = ["seeds=[1]", "epochs=1", "data.max_train=160"]

NOTEBOOK = """
import sys
import nbformat
from nbclient import NotebookClient

notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sys.argv[1:])))
nbformat.write(NotebookClient(notebook).execute(), "executed.ipynb")
"""

TYPED = """
import bench

reveal_type(bench.run("quickstart").report.verdict.headline)
bench.run("quickstart", threads="two")
bench.rnu("quickstart")
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    """The wheel is of the working tree; git gives the last commit."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        project = build_wheel(copy_project(folder / "source"), folder / "dist")
    else:
        project = f"git+{ROOT.as_uri()}"
    call(sys.executable, "-m", "venv", folder / "environment")
    programs = folder / "environment" / "bin"
    call(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", project)
    return programs


@pytest.fixture
def home(tmp_path):
    return add_packages(tmp_path, "harness", "reports", "suites")


def test_the_quick_start(programs, home):
    call(programs / "bench", "run", "quickstart", *options(SMALL), cwd=home)
    assert_finished(home / "runs" / "quickstart", ["full", "lora-r4", "lora-r16", "svm"])


def test_an_unguarded_script(programs, home):
    (home / "script.py").write_text(UNGUARDED.format(settings=SMALL))
    assert call(programs / "python", "script.py", cwd=home).stdout.count("started") == 1
    assert_finished(home / "api", ["lora-r4", "svm"])


def test_a_notebook(programs, home):
    call(programs / "pip", "install", "--no-compile", "nbclient", "ipykernel")
    cells = [UNGUARDED.format(settings=SMALL), "result.summary"]
    call(programs / "python", "-c", NOTEBOOK, *cells, cwd=home)
    assert_finished(home / "api", ["lora-r4", "svm"])

    run, summary = json.loads((home / "executed.ipynb").read_text())["cells"]
    texts = (output.get("text") or output["data"]["text/plain"] for output in run["outputs"])
    shown = "".join(map("".join, texts))
    assert shown.count("Trials: 2 to run") == 1
    assert "[2/2] " in shown
    assert not any(noise in shown for noise in ("\x1b", "\r", "Warning")), shown
    assert "<table" in "".join(summary["outputs"][0]["data"]["text/html"])


def test_mypy_sees_the_types(programs, tmp_path):
    (tmp_path / "mine.py").write_text(TYPED)
    mypy = [sys.executable, "-m", "mypy", "--python-executable", programs / "python"]
    said = call(*mypy, "mine.py", cwd=tmp_path, check=False).stdout
    assert 'Revealed type is "str"' in said.replace("builtins.", "")
    assert 'mine.py:5: error: No overload variant of "run"' in said  # threads as a string
    assert said.count("error:") == 2
    assert 'Module has no attribute "rnu"' in said
