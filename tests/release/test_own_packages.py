"""A user's folders and packages with the names of ours."""

import sys

import pytest

import bench
from tests.release.installing import PACKAGES, add_packages, call
from tests.sample import ROOT

FIND_OURS = "import bench, harness.errors, reports.stats; print(reports.stats.__file__)"


def python(folder, *arguments, check=True):
    return call(sys.executable, *arguments, cwd=folder, env={"PYTHONPATH": str(ROOT)}, check=check)


def test_plain_folders_hide_nothing(tmp_path):
    for name in PACKAGES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "stats.py").touch()
    assert python(tmp_path, "-c", FIND_OURS).stdout.startswith(str(ROOT))


def test_a_package_or_script_that_is_not_in_use_hides_nothing(tmp_path):
    add_packages(tmp_path, "harness")
    (tmp_path / "reports.py").write_text(FIND_OURS)
    assert python(tmp_path, "reports.py").stdout.startswith(str(ROOT))


def test_the_module_form_of_the_command_ignores_the_working_directory(tmp_path):
    add_packages(tmp_path, "harness", "reports", "typer")
    (tmp_path / "harness" / "errors.py").touch()
    done = python(tmp_path, "-m", "bench", "--version")
    assert done.stdout == f"finetune-bench {bench.__version__}\n"


def test_a_users_module_keeps_its_working_directory(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "__init__.py").write_text("import bench, neighbour")
    (tmp_path / "mine" / "__main__.py").touch()
    (tmp_path / "neighbour.py").write_text("print('found')")
    assert python(tmp_path, "-m", "mine", "bench").stdout == "found\n"


@pytest.mark.parametrize("name", ["harness", "reports"])
@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("mine", "import {0}, bench"),
        ("mine", "import bench, {0}.mine"),
        ("mine", "import bench; from {0} import VALUE"),
        ("mine", "import bench, {0}; {0}.VALUE"),
        ("errors", "import bench"),
    ],
)
def test_a_use_of_both_names_the_cause_and_the_remedy(tmp_path, name, module, code):
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text("VALUE = 1")
    (tmp_path / name / f"{module}.py").touch()
    done = python(tmp_path, "-c", code.format(name), check=False)
    assert f"cannot share a process with {tmp_path / name}. Rename yours" in done.stderr
