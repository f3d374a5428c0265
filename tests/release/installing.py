"""Build the project, and use an installed copy as a user would."""

import os
import shutil
import subprocess
import sys

from tests.commands import trials_of
from tests.sample import ROOT

PACKAGES = ("bench", "harness", "reports", "suites")

# No `__main__` guard, and torch has started its threads: a fork would hang, a spawn would loop.
UNGUARDED = """
import torch

torch.set_num_threads(2)
torch.ones(512, 512) @ torch.ones(512, 512)
print("started")

import bench

result = bench.run("quickstart", set={settings!r}, only=["lora-r4", "svm"], out="api")
print(result.report.verdict.headline)
"""


def call(*arguments, cwd=None, env=None, check=True):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [str(argument) for argument in arguments],
        cwd=cwd,
        env=inherited | (env or {}),
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def project_files():
    listed = call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


def copy_project(folder):
    """A build writes beside its source, and would reuse what an earlier one left there."""
    for name in project_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def build_wheel(source, out, through_sdist=False):
    kind = [] if through_sdist else ["--wheel"]
    call(sys.executable, "-m", "build", "--no-isolation", *kind, "--outdir", out, source)
    (wheel,) = out.glob("*.whl")
    return wheel


def add_packages(folder, *names):
    """Packages of the user's own, which must never be run."""
    for name in names:
        (folder / name).mkdir()
        (folder / name / "__init__.py").write_text(f"raise SystemExit('ran the user\\'s {name}')")
    return folder


def options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def assert_finished(run, configs):
    trials = trials_of(run)
    for config in configs:
        assert [trial.failure for trial in trials[config]] == [None]
    assert all(config in (run / "report" / "index.html").read_text() for config in configs)
