"""The wheel, on this environment's dependencies. `make install-check` installs those too."""

import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import bench
from tests.release.installing import (
    PACKAGES,
    UNGUARDED,
    add_packages,
    assert_finished,
    build_wheel,
    call,
    copy_project,
    project_files,
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return copy_project(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    return build_wheel(source, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    call(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel)
    # Python reads no .pth file in a folder that one names, so the checkout stays out of reach.
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in PACKAGES:
        found = call(python, "-P", "-c", f"import {name}; print({name}.__file__)").stdout
        assert Path(found).is_relative_to(packages)
    return python.parent


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_it_holds_the_packages_files_and_nothing_else(wheel):
    info = f"finetune_bench-{bench.__version__}.dist-info/"
    names = set(contents(wheel))
    expected = {name for name in project_files() if name.split("/")[0] in PACKAGES}
    assert {name for name in names if not name.startswith(info)} == expected
    assert {"bench/py.typed", "suites/sample/posts.csv", f"{info}licenses/LICENSE"} <= names


def test_the_sdist_builds_the_same_wheel(source, wheel, tmp_path):
    assert contents(build_wheel(source, tmp_path, through_sdist=True)) == contents(wheel)


def test_the_command_runs_beside_the_users_packages(programs, tmp_path):
    add_packages(tmp_path, "harness", "reports", "suites")
    (tmp_path / "harness" / "errors.py").touch()
    arguments = ["run", "quickstart", "--only", "svm", "--set", "seeds=[1]"]
    call(programs / "bench", *arguments, cwd=tmp_path, env={"PYTHONPATH": "."})
    assert_finished(tmp_path / "runs" / "quickstart", ["svm"])


def test_an_unguarded_script_runs_once_beside_the_users_packages(programs, tiny_model, tmp_path):
    add_packages(tmp_path, "harness", "reports", "suites")
    settings = [f"model={tiny_model()}", "seeds=[1]", "epochs=1", "data.max_train=64"]
    (tmp_path / "script.py").write_text(UNGUARDED.format(settings=settings))
    done = call(programs / "python", "script.py", cwd=tmp_path)
    assert done.stdout.count("started") == 1
    assert_finished(tmp_path / "api", ["lora-r4", "svm"])
